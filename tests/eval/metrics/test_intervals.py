import tracemalloc

import numpy as np
import pytest
from scipy import stats

from recgraph.eval.metrics.intervals import bootstrap_interval, paired_difference


@pytest.mark.parametrize(("hits", "cases"), [(0, 20), (20, 20), (1, 1), (0, 1), (3, 10), (50, 100), (600, 6040)])
def test_a_hit_rate_gets_the_exact_binomial_interval(hits, cases):
    exact = stats.binomtest(hits, cases).proportion_ci()
    found = bootstrap_interval([1] * hits + [0] * (cases - hits), seed=0)
    assert found["mean"] == hits / cases
    assert (found["low"], found["high"]) == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))


@pytest.mark.parametrize("outlier", [0.5, 1.0])
def test_many_distinct_values_get_the_t_interval(outlier):
    values = np.append(np.random.default_rng(0).beta(2, 30, 20_000), outlier)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = bootstrap_interval(values, seed=0)
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.1 * (high - low))


def test_rare_and_skewed_scores_are_covered_95_times_in_100():
    gains, odds = np.array([0, 1 / 3, 0.5, 1]), np.array([0.9, 0.05, 0.03, 0.02])
    samples = np.random.default_rng(0).choice(gains, (200, 20), p=odds)
    found = [bootstrap_interval(sample, seed=0) for sample in samples]
    assert np.mean([one["low"] <= gains @ odds <= one["high"] for one in found]) >= 0.95


def test_the_order_of_the_cases_changes_nothing():
    values = np.random.default_rng(0).random(500)
    assert (
        bootstrap_interval(values, seed=3)
        == bootstrap_interval(values[::-1], seed=3)
        == bootstrap_interval(sorted(values), seed=3)
    )


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (7, 0), (9, 4), (15, 3), (0, 0)])
def test_a_paired_difference_agrees_with_the_exact_sign_test(wins, losses):
    ties = [1] * 20 + [0] * 20
    found = paired_difference([1] * wins + [0] * losses + ties, [0] * wins + [1] * losses + ties, seed=0)
    assert found["mean"] == pytest.approx((wins - losses) / (wins + losses + 40))
    assert (found["low"] > 0) == (wins > 0 and stats.binomtest(wins, wins + losses).pvalue < 0.05)


def test_two_methods_that_agree_on_a_few_cases_may_still_differ():
    found = paired_difference([1, 0, 1], [1, 0, 1], seed=0)
    assert found["low"] < -0.5 and found["high"] > 0.5


def test_memory_is_a_few_copies_of_the_values():
    values = np.random.default_rng(0).random(600_000)
    tracemalloc.start()
    bootstrap_interval(values, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * values.nbytes


@pytest.mark.parametrize("values", [[], [0.5, float("nan")]])
def test_there_is_no_interval_of_nothing(values):
    with pytest.raises(ValueError, match="at least one value"):
        bootstrap_interval(values, seed=0)
