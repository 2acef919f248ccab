import numpy as np
import pytest
from scipy import stats

from recgraph.eval.metrics.seeds import SeedError, add_seed_spread, list_seed_errors, widen_interval, widen_p_value


def test_with_no_doubt_about_the_cases_the_interval_is_students():
    means = {0: 0.20, 1: 0.23, 2: 0.26}
    estimate = add_seed_spread({"mean": 0.23, "low": 0.23, "high": 0.23}, means, (0, 1))
    low, high = stats.t.interval(0.95, 2, 0.23, 0.03 / 3**0.5)
    assert estimate == pytest.approx({"mean": 0.23, "low": low, "high": high, "sd": 0.03})


def test_seeds_that_agree_change_nothing():
    estimate = {"mean": 0.2, "low": 0.1, "high": 0.4}
    assert add_seed_spread(estimate, {0: 0.2, 1: 0.2}, (0, 1)) == estimate | {"sd": 0}


def test_the_same_seeds_are_paired_and_others_are_not():
    means = {0: 1.0, 1: 3.0}
    assert list_seed_errors(means, {0: 0.0, 1: 2.0}) == []
    assert list_seed_errors(means, {5: 0.0, 6: 2.0}) == [pytest.approx((1, 1))] * 2
    assert list_seed_errors(means, {None: 0.0}) == [pytest.approx((1, 1))]


def test_the_p_value_is_five_percent_where_the_interval_just_reaches_zero():
    errors = [SeedError(0.01, 2)]
    difference = np.hypot(1.959964 * 0.02, 4.302653 * 0.01)
    over_cases = {"mean": difference, "low": difference - 1.959964 * 0.02, "high": 1}
    assert widen_interval(over_cases, errors, (-1, 1))["low"] == pytest.approx(0, abs=1e-6)
    assert widen_p_value(2 * stats.norm.sf(difference / 0.02), difference, errors) == pytest.approx(0.05, abs=1e-5)


def test_a_lead_that_the_cases_leave_beyond_doubt_gets_students_p_value():
    assert widen_p_value(0.0, 0.03, [SeedError(0.01, 2)]) == pytest.approx(2 * stats.t.sf(3, 2), rel=0.01)
