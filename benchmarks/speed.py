"""shield's speed on one data set, beside the bare cost of its encoder calls and FAISS searches in the same run.

python benchmarks/speed.py FOLDER --user 42            no model, and `--help`
python benchmarks/speed.py FOLDER --user 42 --model    the default model: seconds and peak memory
"""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from recgraph.graphs import Context, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.llm.registry import default_model
from recgraph.recsys.engine.base import Engine

TOPICS = (
    "a tense courtroom story",
    "a comedy about a road trip, no romance",
    "something with spaceships and robots from the 80s",
    "a thriller like The Silence of the Lambs, with a serial killer",
    "a heist that goes wrong",
    "a war film about prisoners, made before 1990",
    "something full of jokes",
    "a musical about show business",
)
SETTINGS = ("in Paris", "in winter", "at sea", "in a small town", "in the desert", "at night", "in Asia", "on a train")
STARTUP_REPEATS = 10


def time_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    """Call the function, and return the seconds that it took."""
    started = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - started


def time_request(request: str, user: str, context: Context) -> float:
    """Return the seconds that shield takes to answer."""
    return time_call(shield.invoke, {"request": request, "user": user}, context=context)


def record_bare_calls(engine: Engine) -> list[Callable[[], object]]:
    """Patch a warm engine to record its encoder calls and FAISS searches.

    Returns:
        The list that it appends to. Each entry repeats one call, with none of shield's work.
    """
    encoder: Any = engine.encoder
    dense_index: Any = engine.dense_index
    faiss_index = dense_index._index
    encode = encoder.encode
    find_nearest = dense_index.find_nearest
    calls: list[Callable[[], object]] = []

    def record_and_encode(texts: list[str]) -> np.ndarray:
        calls.append(lambda: encode(texts))
        return encode(texts)

    def record_and_find_nearest(query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        calls.append(lambda: faiss_index.search(query[None], k))
        return find_nearest(query, allowed, k)

    encoder.encode = record_and_encode
    dense_index.find_nearest = record_and_find_nearest
    return calls


def report_without_model(data: str, user: str) -> None:
    """Print shield's latency with no model, beside that of its bare calls.

    Every request is new, so no cached vector flatters shield. Its bare calls follow it at once.
    """
    context = Context(data=data, model="none")
    time_request("warming up, with no clowns", user, context)
    calls = record_bare_calls(Resources(context).engine)
    shield_seconds = []
    bare_seconds = []
    for topic, setting in product(TOPICS, SETTINGS):
        calls.clear()
        shield_seconds.append(time_request(f"{topic}, set {setting}", user, context))
        bare_seconds.append(sum(time_call(call) for call in calls))
    shield_ms = statistics.median(shield_seconds) * 1000
    bare_ms = statistics.median(bare_seconds) * 1000
    total_ratio = sum(shield_seconds) / sum(bare_seconds)
    print(f"no model, {len(shield_seconds)} requests: median {shield_ms:.1f} ms, bare {bare_ms:.1f} ms")
    print(f"  ratio of medians {shield_ms / bare_ms:.2f}, of totals {total_ratio:.2f}")

    requests = [f"a comedy from {year}, no romance" for year in range(1970, 2000)]
    seconds = [time_request(request, user, context) for request in requests]
    print(f"requests that need no encoder: median {statistics.median(seconds) * 1000:.1f} ms")


def report_startup() -> None:
    """Print the time of `recgraph --help`, beside that of starting Python."""
    commands = {
        "--help": [sys.executable, "-m", "recgraph.cli", "--help"],
        "bare Python": [sys.executable, "-c", "pass"],
    }
    for name, command in commands.items():
        seconds = []
        for _ in range(STARTUP_REPEATS):
            seconds.append(time_call(subprocess.run, command, capture_output=True, check=True))
        print(f"{name}: median {statistics.median(seconds):.2f} s")


def report_with_model(data: str, user: str) -> None:
    """Print shield's latency and peak memory with the default model."""
    context = Context(data=data, model=default_model(), cache=False)
    first_seconds = time_request("something full of jokes", user, context)
    seconds = [time_request(request, user, context) for request in TOPICS]
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9
    median = statistics.median(seconds)
    print(f"default model, {len(seconds)} requests: median {median:.1f} s, most {max(seconds):.1f} s")
    print(f"  the first, which loads everything: {first_seconds:.1f} s; peak memory {peak_gb:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--model", action="store_true")
    args = parser.parse_args()
    if args.model:
        report_with_model(args.data, args.user)
    else:
        report_without_model(args.data, args.user)
        report_startup()


if __name__ == "__main__":
    main()
