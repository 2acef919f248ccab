"""Whether intervals and tests over cases and seeds keep their promise, by simulation."""

import numpy as np

from recgraph.eval.reports.columns import MethodColumns
from recgraph.eval.reports.scores import MetricScores


def simulate_seeds(rng, easiness, seeds, seed_sd):
    """A method's hits. Each case has its own chance of one, and each seed moves all the chances."""
    by_seed = {}
    for seed in seeds:
        hits = rng.random(len(easiness)) < easiness + rng.normal(0, seed_sd)
        by_seed[seed] = MethodColumns({}, 1, 0, {})
        by_seed[seed].selected_column = lambda *_, hits=hits: hits.astype(float)
    return by_seed


def test_intervals_and_tests_hold_where_seeds_matter_more_than_cases():
    rng = np.random.default_rng(0)
    trials = []
    for _ in range(100):
        easiness = rng.uniform(0.2, 0.6, 2000)
        scores = MetricScores("hr@1", {label: simulate_seeds(rng, easiness, range(3), 0.05) for label in "ab"}, {})
        mean = scores.estimate("a", 0)
        difference = scores.estimate_difference("a", "b", 0)
        is_level = scores.test("a", "b")["p"] >= 0.05
        trials.append([mean["low"] <= 0.4 <= mean["high"], difference["low"] <= 0 <= difference["high"], is_level])
    assert np.mean(trials, axis=0).min() > 0.9  # over the cases alone, it is about a third
