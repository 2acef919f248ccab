"""Tests of differences between methods, and the correction for making many."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr

SIGNIFICANCE_LEVEL = 0.05
_BISECTIONS = 30
_STEP = 0.08
_NODES = np.arange(0, 14, _STEP)
_DECIMALS = 4
"""Differences are rounded to so many places of the greatest score, which bounds the work at any size."""


def paired_p_value(values: ArrayLike, baseline: ArrayLike, max_value: float = 1.0) -> float:
    """Return the two-sided p-value for equal means of two methods' scores on the same cases.

    It is the test that the interval of `paired_difference` inverts (Gaffke's), computed without drawing: the chance
    that a Bayesian bootstrap of the differences, with one more case that the leader loses by `max_value`, shows no
    lead. For hit rates that is the exact sign test (McNemar's). It assumes only that scores lie in [0, `max_value`].
    """
    differences = np.round(np.subtract(values, baseline, dtype=np.float64) / max_value, _DECIMALS)
    total = differences.sum()
    if not total:
        return 1.0
    leads, counts = np.unique(np.append(differences * np.sign(total), -1.0), return_counts=True)
    return min(1.0, 2 * _probability_of_no_lead(leads, counts))


def student_p_value(difference: float, standard_error: float, degrees_of_freedom: float) -> float:
    """Return the two-sided p-value of Student's t test that a difference is 0."""
    if not difference or degrees_of_freedom < 1 or not np.isfinite(standard_error):
        return 1.0
    if not standard_error:
        return 0.0
    return float(2 * stdtr(degrees_of_freedom, -abs(difference) / standard_error))


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values, in the order given. They hold however the tests depend on each other."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values, dtype=np.float64)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()


def _probability_of_no_lead(leads: NDArray, counts: NDArray) -> float:
    """Return P(S <= 0), where S is the sum of each lead times a Gamma(count) weight. One lead must be negative.

    With L(z) = E[exp(-zS)] = prod (1 + z lead)^-count, it is the integral of Re(L(z) / z) / pi over z = c + it,
    t > 0. Any c in L's domain will do. At the saddle point the integrand hardly oscillates, so that the trapezoid
    rule in t = width sinh(u) is accurate far into the tail.
    """
    saddle = _find_saddle_point(leads, counts)
    curvature = (counts * (leads / (1 + saddle * leads)) ** 2).sum() + saddle**-2
    width = curvature**-0.5
    points = saddle + 1j * width * np.sinh(_NODES)
    log_transform = -(counts * np.log(1 + np.outer(points, leads))).sum(axis=1)
    heights = (np.exp(log_transform) / points).real * width * np.cosh(_NODES)
    return max(0.0, float((heights.sum() - heights[0] / 2) * _STEP / np.pi))


def _find_saddle_point(leads: NDArray, counts: NDArray) -> float:
    """Return the c at which L(c) / c is least. Its logarithm is convex, so the slope has one root."""
    low = 0.0
    high = -1 / float(leads.min())
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        slope = -(counts * leads / (1 + middle * leads)).sum() - 1 / middle
        if slope < 0:
            low = middle
        else:
            high = middle
    return (low + high) / 2
