"""Warm requests in this checkout beside those in another, such as an earlier release.

    git worktree add /tmp/earlier/recgraph 2859588
    python benchmarks/warm_speed.py FOLDER /tmp/earlier/recgraph

Each checkout runs in a process of its own, and they take turns at each request. Every request is new, and the reply
cache is off. The other checkout's folder must be named `recgraph`. Both use this Python's packages.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from speed import SETTINGS, TOPICS

WORKER = """
import json, sys, time
from recgraph.graphs import Context, method
for line in sys.stdin:
    name, request, context = json.loads(line)
    started = time.perf_counter()
    method(name).invoke(request, context=Context(**context))
    print(time.perf_counter() - started, flush=True)
"""
"""It uses only the public interface, which every release has."""
WARM_UP = ("something full of jokes, with no clowns", "a spy who wants out")


def start_worker(checkout: Path | None, program: str = WORKER) -> subprocess.Popen[str]:
    """Start a process that imports recgraph from `checkout`, or with None as this one does."""
    environment = dict(os.environ)
    if checkout:
        environment["PYTHONPATH"] = str(checkout.resolve().parent)
    command = [sys.executable, "-P", "-c", program]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def time_request(worker: subprocess.Popen[str], job: list[object]) -> float:
    assert worker.stdin and worker.stdout
    print(json.dumps(job), file=worker.stdin, flush=True)
    line = worker.stdout.readline()
    if not line:
        sys.exit("A checkout failed, as shown above.")
    return float(line)


def compare(workers: list[subprocess.Popen[str]], name: str, texts: list[str], user: str, context: object) -> None:
    """Print a method's median time in each checkout, after requests that warm it up."""
    seconds = []
    for text in [*WARM_UP, *texts]:
        job = [name, {"request": text, "user": user}, context]
        seconds.append([time_request(worker, job) for worker in workers])
    ours, other = map(statistics.median, zip(*seconds[len(WARM_UP) :], strict=True))
    print(f"{name}, {len(texts)} requests: {ours:.3f} s here, {other:.3f} s there; {other / ours:.2f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--user", default="42")
    parser.add_argument("--methods", nargs="+", choices=["shield", "iagent"], default=["shield", "iagent"])
    args = parser.parse_args()
    with ExitStack() as stack:
        workers = [stack.enter_context(start_worker(checkout)) for checkout in (None, args.other)]
        if "shield" in args.methods:
            texts = [f"{topic}, set {setting}" for topic, setting in product(TOPICS, SETTINGS)]
            compare(workers, "shield", texts, args.user, {"data": args.data, "model": "none"})
        if "iagent" in args.methods:
            compare(workers, "iagent", list(TOPICS), args.user, {"data": args.data, "cache": False})


if __name__ == "__main__":
    main()
