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

from real_data import find_ml_1m

SIMULATORS = ("agent4rec", "recagent", "suber", "lusim")


def measure(data: str, simulator: str, recommender: str, users: int) -> tuple[float, float]:
    """Run `recgraph simulate` in a new process, and return its seconds and peak megabytes."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "recgraph.cli", "simulate", "--simulator", simulator]
        command += ["--recommender", recommender, "--users", str(users), "--pages", "5", "-k", "4"]
        command += ["--data", data, "--model", "none", "--out", out]
        log_path = Path(out, ".log")
        started = time.perf_counter()
        with log_path.open("w") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        assert not status, log_path.read_text()
        summary = json.loads(Path(out, "summary.json").read_text())
        assert summary["protocol"]["users"] == users
        assert not summary["results"][recommender]["failures"]
    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return seconds, usage.ru_maxrss / units_per_megabyte


def save_with_copied_users(data: str, min_users: int, folder: Path) -> None:
    """Save the data in the folder, with each user repeated under other names until there are enough."""
    import polars as pl

    from recgraph.graphs import Context
    from recgraph.graphs.runtime.resources import Resources
    from recgraph.recsys.catalog.interactions import Interactions
    from recgraph.recsys.data.storage import save_dataset

    dataset = Resources(Context(data=data)).engine.dataset
    events = dataset.interactions
    copy_count = math.ceil(min_users / len(events.users))
    copies = [events.source_frame.with_columns(pl.col("user") + f"-{copy}") for copy in range(copy_count)]
    interactions = Interactions(pl.concat(copies), events.item_count)
    save_dataset(replace(dataset, interactions=interactions), folder)


def report_simulators(data: str, users: int) -> None:
    """Print each simulator's time and memory against SASRec."""
    measure(data, "lusim", "sasrec", 1)  # to train SASRec
    for simulator in SIMULATORS:
        seconds, peak = measure(data, simulator, "sasrec", users)
        print(f"{simulator} on sasrec, {users:,} users: {seconds:.1f} s, {peak:,.0f} MB", flush=True)


def report_scaling(data: str, users: int) -> None:
    """Print how time and memory grow from one user to `users`, and to ten times as many."""
    many_users = 10 * users
    with TemporaryDirectory() as folder:
        save_with_copied_users(data, many_users, Path(folder))
        measure(folder, "agent4rec", "popular", 1)  # to warm up
        results = {count: measure(folder, "agent4rec", "popular", count) for count in (1, users, many_users)}
    for count, (seconds, peak) in results.items():
        print(f"agent4rec on popular, {count:,} of the copied users: {seconds:.1f} s, {peak:,.0f} MB")
    startup_seconds, few_seconds, many_seconds = (seconds for seconds, _ in results.values())
    ratio = (many_seconds - startup_seconds) / (few_seconds - startup_seconds)
    print(f"Ten times the users take {ratio:.1f} times as long, the start apart.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--users", type=int, default=1000)
    args = parser.parse_args()
    if args.users < 2:
        parser.error("--users must be at least 2, since a run with one user measures the start.")
    data = args.data or find_ml_1m()
    report_simulators(data, args.users)
    report_scaling(data, args.users)


if __name__ == "__main__":
    main()
