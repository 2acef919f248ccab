from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from recgraph.eval.metrics.intervals import paired_difference
from recgraph.eval.metrics.significance import holm_adjust, paired_p_value, student_p_value


@pytest.mark.parametrize(
    ("wins", "losses", "ties"), [(1, 0, 0), (6, 0, 3), (2, 9, 50), (5, 5, 0), (70, 20, 500), (5300, 5000, 10**5)]
)
def test_hit_rates_get_the_exact_sign_test(wins, losses, ties):
    values = np.repeat([1, 0, 1], [wins, losses, ties])
    baseline = np.repeat([0, 1, 1], [wins, losses, ties])
    assert paired_p_value(values, baseline) == pytest.approx(binomtest(wins, wins + losses).pvalue, rel=1e-5)


def test_a_constant_lead_has_its_closed_form():
    # A Gamma(30) weight on a lead of 2 is below an exponential one on a loss of 20 with a chance of (20 / 22) ** 30.
    assert paired_p_value([7] * 30, [5] * 30, max_value=20) == pytest.approx(2 * (20 / 22) ** 30, rel=1e-5)


def test_graded_scores_agree_with_drawing_the_bootstrap():
    rng = np.random.default_rng(0)
    values, baseline = rng.random(25) ** 0.5, rng.random(25)
    draws = rng.dirichlet(np.ones(26), 100_000) @ np.append(values - baseline, -1)
    assert paired_p_value(values, baseline) == pytest.approx(2 * (draws <= 0).mean(), rel=0.1)


def test_the_test_agrees_with_the_paired_interval():
    rng = np.random.default_rng(1)
    for _ in range(30):
        values, baseline = rng.random(40) ** 0.5, rng.random(40)
        p_value = paired_p_value(values, baseline)
        assert 0.04 < p_value < 0.06 or (p_value < 0.05) == (paired_difference(values, baseline, 0)["low"] > 0)


def test_students_test_agrees_with_scipy():
    values = np.array([0.1, 0.4, -0.1, 0.3, 0.2])
    p_value = student_p_value(values.mean(), values.std(ddof=1) / 5**0.5, 4)
    assert p_value == pytest.approx(ttest_1samp(values, 0).pvalue)


def test_holm_is_the_closed_testing_of_bonferroni():
    p_values = [0.04, 0.001, 0.03, 0.6, 0.011, 0.011]
    subsets = [subset for size in range(1, 7) for subset in combinations(range(6), size)]
    closed = [
        max(min(1, len(subset) * min(p_values[i] for i in subset)) for subset in subsets if index in subset)
        for index in range(6)
    ]
    assert holm_adjust(p_values) == pytest.approx(closed)
