"""What evaluating a ranker of one's own costs beyond the ranker: `recgraph eval next-item` on all of MovieLens 1M.

python benchmarks/ranker_speed.py [DATA/ml-1m]

The target is at most twice the time of the ranker's `score` calls, plus ten seconds. The whole command is timed, from
its start to its reports, in a new home. So the first ranker also pays for reading and splitting the data.
"""

import argparse
import atexit
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from real_data import find_ml_1m

ALLOWANCE_SECONDS = 10
FACTORS = 64
TIMES_VARIABLE = "RANKER_SPEED_TIMES"
seconds = {"fit": 0.0, "score": 0.0}


def timed(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any) -> Any:
        started = time.perf_counter()
        result = method(*arguments)
        seconds[method.__name__] += time.perf_counter() - started
        return result

    return call


class ArrayRanker:
    """It returns an array, and costs about as much as matrix factorisation does to score."""

    @timed
    def fit(self, interactions: pl.DataFrame, items: pl.DataFrame) -> None:
        self.rows = {item: row for row, item in enumerate(items["id"])}
        self.vectors = np.random.default_rng(0).standard_normal((len(items), FACTORS), np.float32)

    @timed
    def score(self, history: list[str]) -> np.ndarray:
        return self.vectors @ self.vectors[[self.rows[item] for item in history]].sum(axis=0)


class DictionaryRanker:
    """The worst case: its own calls cost nothing, and it returns a dictionary of every item."""

    @timed
    def fit(self, interactions: pl.DataFrame, items: pl.DataFrame) -> None:
        self.counts = dict(interactions["item"].value_counts().iter_rows())

    @timed
    def score(self, history: list[str]) -> dict[str, int]:
        return self.counts


def measure(ranker: str, data: str, home: Path) -> None:
    times_file = home / "times.json"
    environment = os.environ | {"RECGRAPH_HOME": str(home), TIMES_VARIABLE: str(times_file)}
    command = [sys.executable, "-m", "recgraph.cli", "eval", "next-item", "--data", data, "--json"]
    command += ["--methods", f"{Path(__file__).stem}:{ranker}"]
    cpu_before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    started = time.perf_counter()
    output = subprocess.run(command, cwd=Path(__file__).parent, env=environment, stdout=subprocess.PIPE, check=True)
    total = time.perf_counter() - started
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
    own = json.loads(times_file.read_text())
    case_count = json.loads(output.stdout)["protocol"]["scored_cases"]
    limit = 2 * own["score"] + ALLOWANCE_SECONDS
    print(
        f"{ranker}: {case_count:,} cases in {total:.1f} s ({cpu:.1f} s of CPU), of which score took {own['score']:.1f} "
        f"s and fit {own['fit']:.1f} s. The limit is {limit:.1f} s: {'met' if total <= limit else 'missed'}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", default=find_ml_1m(), help="MovieLens 1M's folder")
    data = parser.parse_args().data
    if Path(data).exists():
        data = str(Path(data).resolve())
    with TemporaryDirectory() as home:
        for ranker in (ArrayRanker, DictionaryRanker):
            measure(ranker.__name__, data, Path(home))


if __name__ == "__main__":
    main()
elif TIMES_VARIABLE in os.environ:  # the command that is being timed has imported its ranker
    atexit.register(lambda: Path(os.environ[TIMES_VARIABLE]).write_text(json.dumps(seconds)))
