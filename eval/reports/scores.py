"""Each method's scores on one metric, over its seeds, and the estimates and tests that follow from them."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..metrics.intervals import Estimate, bootstrap_interval, paired_difference
from ..metrics.seeds import SeedError, add_seed_spread, list_seed_errors, widen_interval, widen_p_value
from ..metrics.significance import paired_p_value
from .columns import MethodColumns
from .jackknife import Jackknife
from .subsets import CaseSubset

SeedColumns = Mapping[int | None, MethodColumns]
"""A method's rows with each of its seeds. The only key is None if it ran without one."""
SeedPooledMetrics = Mapping[int | None, Mapping[str, Jackknife]]
"""Likewise, its metrics that are not means over cases."""


class CaseScores:
    """One method's score on each case. `by_seed` has them for each seed, with NaN where a case lacks the metric."""

    def __init__(self, by_seed: Mapping[int | None, NDArray]) -> None:
        self._by_seed = by_seed
        table = np.array(list(by_seed.values()))
        seed_counts = np.isfinite(table).sum(axis=0)
        self.is_known: NDArray = seed_counts > 0
        self.values: NDArray = np.nansum(table, axis=0) / seed_counts.clip(min=1)
        """Each case's mean over the seeds. It means nothing unless `is_known`."""

    def compute_seed_means(self, cases: NDArray) -> dict[int | None, float]:
        """Return each seed's mean over the cases in a mask, for the seeds that have a score on any."""
        known = {seed: values[cases & np.isfinite(values)] for seed, values in self._by_seed.items()}
        # Sorted, so that seeds with the same scores have the very same mean.
        return {seed: float(np.sort(values).mean()) for seed, values in known.items() if len(values)}

    def estimate(self, seed: int, max_score: float) -> Estimate:
        """Return the mean with its interval. Some case must have a score."""
        values = self.values[self.is_known]
        estimate = bootstrap_interval(values, seed, (0.0, max_score))
        bounds = (min(0.0, float(values.min())), max_score)
        return add_seed_spread(estimate, self.compute_seed_means(self.is_known), bounds)


class _Pair(NamedTuple):
    """Two methods' scores on the cases that both have."""

    values: NDArray
    other_values: NDArray
    max_difference: float
    """By how much they could differ on one more case."""
    seed_errors: list[SeedError]


class MetricScores:
    """Every method's scores on one metric.

    Args:
        metric: Its name.
        methods: Each label's rows.
        pooled: Each label's metrics that are not means over cases.
        subset: The cases to score, or None for all that are selected.
    """

    def __init__(
        self,
        metric: str,
        methods: Mapping[str, SeedColumns],
        pooled: Mapping[str, SeedPooledMetrics],
        subset: CaseSubset | None = None,
    ) -> None:
        self._metric = metric
        self._methods = methods
        self._pooled = {}
        for label, by_seed in pooled.items():
            if measures := {seed: metrics[metric] for seed, metrics in by_seed.items() if metric in metrics}:
                self._pooled[label] = measures
        self._scores = {
            label: CaseScores({seed: _read_scores(columns, metric, subset) for seed, columns in by_seed.items()})
            for label, by_seed in methods.items()
        }

    def count_cases(self, label: str) -> int:
        """Return how many cases have a score of the method's. None has for a metric that is no mean over cases."""
        return int(self._scores[label].is_known.sum())

    def compute_seed_means(self, label: str) -> dict[int | None, float]:
        """Return the method's figure with each seed."""
        if label in self._pooled:
            return {seed: measure.value for seed, measure in self._pooled[label].items()}
        scores = self._scores[label]
        return scores.compute_seed_means(scores.is_known)

    def estimate(self, label: str, seed: int) -> Estimate | None:
        """Return the method's figure with its interval, or None if it lacks the metric."""
        if label in self._pooled:
            measure = self._average_pooled(label)
            return add_seed_spread(measure.estimate(), self.compute_seed_means(label), (0.0, measure.max_value))
        scores = self._scores[label]
        if not scores.is_known.any():
            return None
        return scores.estimate(seed, self._estimate_max_score(label, scores.values[scores.is_known]))

    def test(self, label: str, other: str) -> dict[str, Any] | None:
        """Return the paired test of two methods, or None if no case has the metric for both."""
        if label in self._pooled and other in self._pooled:
            measure = self._average_pooled(label)
            other_measure = self._average_pooled(other)
            difference = measure.value - other_measure.value
            p_value = widen_p_value(measure.p_value(other_measure), difference, self._list_pooled_errors(label, other))
        elif pair := self._pair(label, other):
            difference = float((pair.values - pair.other_values).mean())
            p_value = paired_p_value(pair.values, pair.other_values, pair.max_difference)
            p_value = widen_p_value(p_value, difference, pair.seed_errors)
        else:
            return None
        return {"method": label, "versus": other, "difference": difference, "p": p_value}

    def estimate_difference(self, label: str, other: str, seed: int) -> Estimate | None:
        """Return the paired difference with its interval, or None if no case has the metric for both."""
        if label in self._pooled and other in self._pooled:
            measure = self._average_pooled(label)
            difference = measure.difference(self._average_pooled(other))
            bounds = (-measure.max_value, measure.max_value)
            return widen_interval(difference, self._list_pooled_errors(label, other), bounds)
        if pair := self._pair(label, other):
            difference = paired_difference(pair.values, pair.other_values, seed, pair.max_difference)
            return widen_interval(difference, pair.seed_errors, (-pair.max_difference, pair.max_difference))
        return None

    def _pair(self, label: str, other: str) -> _Pair | None:
        scores = self._scores[label]
        other_scores = self._scores[other]
        is_paired = scores.is_known & other_scores.is_known
        if not is_paired.any():
            return None
        values = scores.values[is_paired]
        other_values = other_scores.values[is_paired]
        max_score = max(self._estimate_max_score(label, values), self._estimate_max_score(other, other_values))
        min_score = float(min(0.0, values.min(), other_values.min()))
        errors = list_seed_errors(scores.compute_seed_means(is_paired), other_scores.compute_seed_means(is_paired))
        return _Pair(values, other_values, max_score - min_score, errors)

    def _estimate_max_score(self, label: str, values: NDArray) -> float:
        return max(columns.estimate_max_score(self._metric, values) for columns in self._methods[label].values())

    def _average_pooled(self, label: str) -> Jackknife:
        """Return the mean over the seeds of a metric that is no mean over cases."""
        measures = list(self._pooled[label].values())
        return Jackknife(
            value=fmean(measure.value for measure in measures),
            replicates=np.mean([measure.replicates for measure in measures], axis=0),
            min_margin=max(measure.min_margin for measure in measures),
            max_value=max(measure.max_value for measure in measures),
        )

    def _list_pooled_errors(self, label: str, other: str) -> list[SeedError]:
        return list_seed_errors(self.compute_seed_means(label), self.compute_seed_means(other))


def _read_scores(columns: MethodColumns, metric: str, subset: CaseSubset | None) -> NDArray:
    values = columns.selected_column(columns.metrics, metric)
    if subset is None:
        return values
    if subset.slice_name and len(subset.partial_positions):
        on_part = columns.selected_column(columns.slice_metrics[subset.slice_name], metric)
        values[subset.partial_positions] = on_part[subset.partial_positions]
    return values[subset.positions]
