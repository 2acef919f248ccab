"""How often the intervals and tests of `--seeds` are right, on simulated hits whose true rate is known.

Two methods are equally good. Each case has its own chance of a hit, and each seed moves all of a method's chances.

    python benchmarks/seed_coverage.py
"""

from itertools import product

import numpy as np

from recgraph.eval.reports.columns import MethodColumns
from recgraph.eval.reports.scores import MetricScores

TRIALS = 400
TRUE_RATE = 0.4


def build_columns(hits: np.ndarray) -> MethodColumns:
    columns = MethodColumns({}, 1, 0, {})
    columns.selected_column = lambda *_: hits
    return columns


def run_trial(rng: np.random.Generator, case_count: int, seed_count: int, seed_sd: float) -> list[bool]:
    """Return whether the mean is covered, the difference is covered, and the test errs; and the first without seeds."""
    chances = rng.uniform(TRUE_RATE - 0.2, TRUE_RATE + 0.2, case_count)
    hits = rng.random((2, seed_count, case_count)) < chances + rng.normal(0, seed_sd, (2, seed_count, 1))
    methods = {
        label: {seed: build_columns(row) for seed, row in enumerate(rows)}
        for label, rows in zip("ab", hits.astype(float), strict=True)
    }
    methods["cases alone"] = {None: build_columns(hits[0].mean(axis=0))}
    scores = MetricScores("hr@1", methods, {})
    mean = scores.estimate("a", 0)
    difference = scores.estimate_difference("a", "b", 0)
    naive = scores.estimate("cases alone", 0)
    return [
        mean["low"] <= TRUE_RATE <= mean["high"],
        difference["low"] <= 0 <= difference["high"],
        scores.test("a", "b")["p"] < 0.05,
        naive["low"] <= TRUE_RATE <= naive["high"],
    ]


def main() -> None:
    rng = np.random.default_rng(0)
    print("cases seeds seed_sd mean_covered difference_covered false_findings covered_by_cases_alone")
    for setting in product([100, 2000], [2, 3, 5], [0, 0.01, 0.05]):
        shares = np.mean([run_trial(rng, *setting) for _ in range(TRIALS)], axis=0)
        print(*setting, *(f"{share:.3f}" for share in shares))


if __name__ == "__main__":
    main()
