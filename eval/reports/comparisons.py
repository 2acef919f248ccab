"""The paired tests of a report, and the leader on each headline metric.

A metric's tests are one family for Holm's correction. Where a leader is named, the family has every pair of the
methods, and not only the leader's pairs: the leader is picked from the same data, so any pair could have been its.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..metrics.significance import SIGNIFICANCE_LEVEL, holm_adjust
from .scores import MetricScores

LabelPair = tuple[str, str]


def compare_methods(
    scores: MetricScores, pairs: Iterable[LabelPair], contenders: Mapping[str, float], direction: int, seed: int
) -> dict[str, Any]:
    """Return one metric's entry in the summary's `comparisons`.

    Args:
        scores: The metric's scores.
        pairs: The pairs whose differences the reports show.
        contenders: The mean of each method that may lead. With fewer than two, no leader is named.
        direction: 1 if more of the metric is better, and -1 if less.
        seed: For the intervals of the leads.
    """
    distinct_pairs: dict[frozenset[str], LabelPair] = {}
    for pair in [*pairs, *combinations(contenders, 2)]:
        distinct_pairs.setdefault(frozenset(pair), pair)
    tests = [test for pair in distinct_pairs.values() if (test := scores.test(*pair))]
    for test, adjusted in zip(tests, holm_adjust([test["p"] for test in tests]), strict=True):
        test["adjusted_p"] = adjusted
    comparison: dict[str, Any] = {"tests": tests}
    if len(contenders) < 2:
        return comparison

    leader, *others = sorted(contenders, key=lambda label: -direction * contenders[label])
    behind = [label for label in others if significant_sign(tests, leader, label) == direction]
    leads = {}
    for label in others:
        higher, lower = (leader, label) if direction > 0 else (label, leader)
        leads[label] = scores.estimate_difference(higher, lower, seed)
    return comparison | {
        "leader": leader,
        "level": [label for label in others if label not in behind],
        "behind": behind,
        "leads": {label: lead for label, lead in leads.items() if lead},
    }


def find_test(tests: Sequence[Mapping[str, Any]], label: str, other: str) -> Mapping[str, Any] | None:
    """Return the test of two methods, whichever of them it names first."""
    return next((test for test in tests if {test["method"], test["versus"]} == {label, other}), None)


def significant_sign(tests: Sequence[Mapping[str, Any]], label: str, other: str) -> int:
    """Return 1 if `label` is significantly above `other` after the correction, -1 if below, and otherwise 0."""
    test = find_test(tests, label, other)
    if not test or test["adjusted_p"] >= SIGNIFICANCE_LEVEL:
        return 0
    sign = int(np.sign(test["difference"]))
    return sign if test["method"] == label else -sign
