"""Intervals and tests that allow for the spread over seeds, besides the choice of cases.

A case's score is its mean over the seeds, which gives the usual interval over cases. The seeds' own means give
Student's margin t s / sqrt(S). The margins add as squares, each with its own quantile (Banerjee's rule), which errs
wide whichever source is the larger, even with two seeds.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from .intervals import Estimate
from .significance import SIGNIFICANCE_LEVEL

SeedMeans = Mapping[int | None, float]
"""A method's figure with each seed. The only key is None if it ran without `--seeds`."""

_MIN_P_VALUE = 1e-300
_BISECTIONS = 40


class SeedError(NamedTuple):
    """The standard error of a mean over seeds."""

    standard_error: float
    degrees_of_freedom: int


def list_seed_errors(means: SeedMeans, other: SeedMeans | None = None) -> list[SeedError]:
    """Return the errors that seeds put into a method's figure, or into its difference from `other`'s.

    Methods with the same seeds are compared seed by seed, as they may share what was trained.
    """
    if other is None:
        samples = [list(means.values())]
    elif means.keys() == other.keys():
        samples = [[means[seed] - other[seed] for seed in means]]
    else:
        samples = [list(means.values()), list(other.values())]
    errors = []
    for sample in samples:
        if spread := _compute_spread(sample):
            errors.append(SeedError(spread / math.sqrt(len(sample)), len(sample) - 1))
    return errors


def widen_interval(estimate: Estimate, errors: Sequence[SeedError], bounds: tuple[float, float]) -> Estimate:
    """Return a 95% interval over cases, widened by the seeds' errors as far as the `bounds` of the figure allow."""
    if not errors:
        return estimate
    mean = estimate["mean"]
    margin = _compute_seed_margin(errors, SIGNIFICANCE_LEVEL)
    low = mean - math.hypot(mean - estimate["low"], margin)
    high = mean + math.hypot(estimate["high"] - mean, margin)
    return {
        "mean": mean,
        "low": max(low, min(bounds[0], estimate["low"])),
        "high": min(high, max(bounds[1], estimate["high"])),
    }


def add_seed_spread(estimate: Estimate, means: SeedMeans, bounds: tuple[float, float]) -> Estimate:
    """Return one method's estimate with its interval widened, and with `sd`, if it ran with several seeds."""
    if len(means) < 2:
        return estimate
    return widen_interval(estimate, list_seed_errors(means), bounds) | {"sd": _compute_spread(list(means.values()))}


def widen_p_value(p_value: float, difference: float, errors: Sequence[SeedError]) -> float:
    """Return the p-value of a difference over cases and seeds, given its p-value over cases alone.

    It is the level at which the widened interval just reaches 0. The margin over cases is taken to reach 0 at
    `p_value`, and to grow with the normal quantile.
    """
    if not errors:
        return p_value
    if not difference or p_value >= 1:
        return 1.0
    p_value = max(p_value, _MIN_P_VALUE)
    case_error = abs(difference / ndtri(p_value / 2))
    low = math.log(p_value)
    high = 0.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        level = math.exp(middle)
        if math.hypot(ndtri(level / 2) * case_error, _compute_seed_margin(errors, level)) < abs(difference):
            high = middle
        else:
            low = middle
    return math.exp(high)


def _compute_spread(sample: list[float]) -> float:
    """Return the sample standard deviation, which is exactly 0 if the values are equal or there is only one."""
    return float(np.std(sample, ddof=1)) if len(set(sample)) > 1 else 0.0


def _compute_seed_margin(errors: Sequence[SeedError], level: float) -> float:
    return math.hypot(*(stdtrit(error.degrees_of_freedom, level / 2) * error.standard_error for error in errors))
