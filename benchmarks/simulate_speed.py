"""Time and memory of simulations with no model. Each is the whole command, in a process of its own.

python benchmarks/simulate_speed.py [DATA] [--users N]

The data is MovieLens 1M unless given. A first small run trains the split's SASRec, if no earlier run has.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from real_data import ml_1m

PAGES = ("--pages", "5", "-k", "4")


def measured(data: str, simulator: str, recommender: str, users: int) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "recgraph.cli", "simulate", "--simulator", simulator, *PAGES, "--out", out]
        command += ["--recommender", recommender, "--users", str(users), "--data", data, "--model", "none"]
        started = time.perf_counter()
        with Path(out, ".log").open("w") as log:
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        seconds = time.perf_counter() - started
        assert not status, Path(out, ".log").read_text()
        summary = json.loads(Path(out, "summary.json").read_text())
        assert summary["protocol"]["users"] == users and not summary["results"][recommender]["failures"]
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def with_copied_users(data: str, users: int, folder: Path) -> str:
    """The data, with each user repeated under other names until there are enough."""
    import polars as pl

    from recgraph.graphs import Context
    from recgraph.graphs.runtime.resources import Resources
    from recgraph.recsys.catalog.interactions import Interactions
    from recgraph.recsys.data.storage import save_dataset

    dataset = Resources(Context(data=data)).engine.dataset
    events = dataset.interactions
    copies = [
        events.source_frame.with_columns(pl.col("user") + f"-{n}") for n in range(math.ceil(users / len(events.users)))
    ]
    save_dataset(replace(dataset, interactions=Interactions(pl.concat(copies), events.item_count)), folder)
    return str(folder)


def main(data: str, users: int) -> None:
    measured(data, "lusim", "sasrec", 1)
    for simulator in ("agent4rec", "recagent", "suber", "lusim"):
        seconds, peak = measured(data, simulator, "sasrec", users)
        print(f"{simulator} on sasrec, {users:,} users: {seconds:.1f} s, {peak:,.0f} MB", flush=True)
    with TemporaryDirectory() as folder:
        many = with_copied_users(data, 10 * users, Path(folder))
        measured(many, "agent4rec", "popular", 1)
        sizes = {count: measured(many, "agent4rec", "popular", count) for count in (1, users, 10 * users)}
    for count, (seconds, peak) in sizes.items():
        print(f"agent4rec on popular, {count:,} of the copied users: {seconds:.1f} s, {peak:,.0f} MB")
    start, few, more = (seconds for seconds, _ in sizes.values())
    print(f"Ten times the users take {(more - start) / (few - start):.1f} times as long, the start apart.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--users", type=int, default=1000)
    options = parser.parse_args()
    main(options.data or ml_1m(), options.users)
