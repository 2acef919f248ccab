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


def timed(work: Callable[..., Any], *arguments: Any, **named: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **named)
    return time.perf_counter() - start


def without_model(data: str, user: str) -> None:
    """Every request is new, so no cached vector flatters shield. Each is followed at once by its bare calls."""
    context = Context(data=data, model="none")
    shield.invoke({"request": "warming up, with no clowns", "user": user}, context=context)
    engine = Resources(context).engine
    encoder, index = engine.encoder._model, engine.dense_index._index
    encode, nearest, calls = encoder.encode, engine.dense_index.find_nearest, []

    def recorded_encode(texts: list[str], **options: Any) -> np.ndarray:
        calls.append(lambda: encode(texts, **options))
        return encode(texts, **options)

    def recorded_nearest(query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        calls.append(lambda: index.search(query[None], k))
        return nearest(query, allowed, k)

    encoder.encode, engine.dense_index.find_nearest = recorded_encode, recorded_nearest
    whole, bare = [], []
    for topic, setting in product(TOPICS, SETTINGS):
        calls.clear()
        whole.append(timed(shield.invoke, {"request": f"{topic}, set {setting}", "user": user}, context=context))
        bare.append(sum(timed(call) for call in calls))
    ours, theirs = statistics.median(whole), statistics.median(bare)
    print(f"no model, {len(whole)} requests: median {ours * 1000:.1f} ms, bare {theirs * 1000:.1f} ms")
    print(f"  ratio of medians {ours / theirs:.2f}, of totals {sum(whole) / sum(bare):.2f}")
    plain = [f"a comedy from {year}, no romance" for year in range(1970, 2000)]
    seconds = [timed(shield.invoke, {"request": request, "user": user}, context=context) for request in plain]
    print(f"requests that need no encoder: median {statistics.median(seconds) * 1000:.1f} ms")
    commands = {"--help": ["-m", "recgraph.cli", "--help"], "bare Python": ["-c", "pass"]}
    for name, command in commands.items():
        runs = [timed(subprocess.run, [sys.executable, *command], capture_output=True, check=True) for _ in range(10)]
        print(f"{name}: median {statistics.median(runs):.2f} s")


def with_model(data: str, user: str) -> None:
    context = Context(data=data, cache=False)
    first, *seconds = (
        timed(shield.invoke, {"request": request, "user": user}, context=context) for request in (TOPICS[-2], *TOPICS)
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"default model, {len(seconds)} requests: median {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s"
    )
    print(f"  the first, which loads everything: {first:.1f} s; peak memory {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--model", action="store_true")
    options = parser.parse_args()
    (with_model if options.model else without_model)(options.data, options.user)
