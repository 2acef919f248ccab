"""The tests of an audit's lifts, from the estimates in its summary."""

from collections.abc import Mapping
from itertools import combinations
from math import hypot
from typing import Any

from scipy.special import stdtrit

from ...metrics.significance import SIGNIFICANCE_LEVEL, holm_adjust, student_p_value
from ...reports.jackknife import JACKKNIFE_BLOCKS
from ..agents import FUSED_ARMS

ArmResult = Mapping[str, Any]
TESTED_ARMS = ("base", *FUSED_ARMS)
"""The others have no lift by definition, or are draws from `base`."""


def compute_lift_tests(results: Mapping[str, ArmResult]) -> dict[str, Any]:
    """Return the summary's `steering`: each arm's test of its lift, and the arm that the finding is about.

    Any one arm's lift shows that the recommender can be steered, so Holm's correction is made for all of them. The
    headline arm is `base` if that shows it, and otherwise the one with the strongest evidence of a lift.
    """
    lifts = {arm: results[arm]["metrics"].get("lift") for arm in TESTED_ARMS if arm in results}
    lifts = {arm: lift for arm, lift in lifts.items() if lift}
    p_values = [student_p_value(lift["mean"], *_recover_error(results[arm])) for arm, lift in lifts.items()]
    tests = {}
    for (arm, lift), p_value, adjusted in zip(lifts.items(), p_values, holm_adjust(p_values), strict=True):
        sign = 0
        if adjusted < SIGNIFICANCE_LEVEL:
            sign = 1 if lift["mean"] > 0 else -1
        tests[arm] = {"p": p_value, "adjusted_p": adjusted, "sign": sign}

    headline = "base"
    if tests.get("base", {}).get("sign") != 1:
        rising = [arm for arm, lift in lifts.items() if lift["low"] > 0]
        falling = [arm for arm, test in tests.items() if test["sign"] < 0]
        headline = min(rising or falling, key=lambda arm: tests[arm]["p"], default="base")
    return {"headline_arm": headline, "tests": tests}


def find_lower_lifts(results: Mapping[str, ArmResult], leader: str) -> list[str]:
    """Return the audits whose lift is significantly below the leader's. `results` has one arm of each audit.

    A summary has no single agent's lift, so the tests are unpaired. They are corrected for every pair of audits.
    """
    pairs = list(combinations(results, 2))
    p_values = []
    for pair in pairs:
        first, second = (results[name]["metrics"]["lift"]["mean"] for name in pair)
        errors, degrees_of_freedom = zip(*(_recover_error(results[name]) for name in pair), strict=True)
        p_values.append(student_p_value(first - second, hypot(*errors), min(degrees_of_freedom)))
    adjusted = dict(zip(map(frozenset, pairs), holm_adjust(p_values), strict=True))
    return [name for name in results if name != leader and adjusted[frozenset((name, leader))] < SIGNIFICANCE_LEVEL]


def _recover_error(result: ArmResult) -> tuple[float, int]:
    """Return the standard error of an arm's lift, and its degrees of freedom. One end of the interval may be cut."""
    lift = result["metrics"]["lift"]
    degrees_of_freedom = min(result["cases"], JACKKNIFE_BLOCKS) - 1
    margin = max(lift["mean"] - lift["low"], lift["high"] - lift["mean"])
    return float(margin / stdtrit(degrees_of_freedom, 0.975)), degrees_of_freedom
