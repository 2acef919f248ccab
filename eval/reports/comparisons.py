"""The paired tests of a report, and the leader on each headline metric.

A metric's tests are one family for Holm's correction. Where a leader is named, the family has every pair of the
methods, and not only the leader's pairs: the leader is picked from the same data, so any pair could have been its.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..metrics.intervals import Estimate, paired_difference
from ..metrics.significance import SIGNIFICANCE_LEVEL, holm_adjust, paired_p_value
from .columns import MethodColumns
from .jackknife import Jackknife

LabelPair = tuple[str, str]


class MetricScores:
    """Every method's scores on one metric.

    Args:
        metric: Its name.
        methods: Each label's rows.
        pooled: Each label's metrics that are not means over cases.
    """

    def __init__(
        self, metric: str, methods: Mapping[str, MethodColumns], pooled: Mapping[str, Mapping[str, Jackknife]]
    ) -> None:
        self._metric = metric
        self._methods = methods
        self._pooled = {label: metrics[metric] for label, metrics in pooled.items() if metric in metrics}
        self._values = {label: columns.selected_column(columns.metrics, metric) for label, columns in methods.items()}

    def test(self, label: str, other: str) -> dict[str, Any] | None:
        """Return the paired test of two methods, or None if no case has the metric for both."""
        if label in self._pooled and other in self._pooled:
            difference = self._pooled[label].value - self._pooled[other].value
            p_value = self._pooled[label].p_value(self._pooled[other])
        elif paired := self._pair(label, other):
            values, other_values, max_score = paired
            difference = float((values - other_values).mean())
            p_value = paired_p_value(values, other_values, max_score)
        else:
            return None
        return {"method": label, "versus": other, "difference": difference, "p": p_value}

    def estimate_difference(self, label: str, other: str, seed: int) -> Estimate | None:
        """Return the paired difference with its interval, or None if no case has the metric for both."""
        if label in self._pooled and other in self._pooled:
            return self._pooled[label].difference(self._pooled[other])
        if paired := self._pair(label, other):
            values, other_values, max_score = paired
            return paired_difference(values, other_values, seed, max_score)
        return None

    def _pair(self, label: str, other: str) -> tuple[NDArray, NDArray, float] | None:
        """Return both methods' scores on the cases that both have, and the best that one more case could have."""
        is_paired = np.isfinite(self._values[label]) & np.isfinite(self._values[other])
        if not is_paired.any():
            return None
        values = self._values[label][is_paired]
        other_values = self._values[other][is_paired]
        max_score = max(
            self._methods[label].estimate_max_score(self._metric, values),
            self._methods[other].estimate_max_score(self._metric, other_values),
        )
        return values, other_values, max_score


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
