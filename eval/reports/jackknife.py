"""95% intervals from the block jackknife, for measures that are not means over cases."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ..metrics.intervals import Estimate
from ..metrics.significance import student_p_value

JACKKNIFE_BLOCKS = 40


def jackknife_margin(replicates: NDArray) -> NDArray:
    """Return half the width of a 95% interval, or NaN for a single block.

    The first axis of `replicates` has the measure's value with each block left out.
    """
    degrees_of_freedom = len(replicates) - 1
    standard_error = np.sqrt(degrees_of_freedom * replicates.var(axis=0))
    return stdtrit(degrees_of_freedom, 0.975) * standard_error


@dataclass(frozen=True)
class Jackknife:
    """A measure's value over all cases, with what its interval needs."""

    value: float
    replicates: NDArray
    """The value with each block of cases left out."""
    min_margin: float
    """How far one more case could move the value, so that identical cases are no certainty."""
    max_value: float = 1.0

    def estimate(self, min_value: float = 0.0) -> Estimate:
        """Return the value with its interval, which is the whole range if there are too few cases."""
        if len(self.replicates) < 2 or np.isnan(self.replicates).any():
            return {"mean": self.value, "low": min_value, "high": self.max_value}
        margin = max(float(jackknife_margin(self.replicates)), self.min_margin)
        return {
            "mean": self.value,
            "low": max(self.value - margin, min_value),
            "high": min(self.value + margin, self.max_value),
        }

    def difference(self, baseline: "Jackknife") -> Estimate:
        """Return the paired difference from a baseline that has the same blocks of cases."""
        difference = Jackknife(
            value=self.value - baseline.value,
            replicates=self.replicates - baseline.replicates,
            min_margin=max(self.min_margin, baseline.min_margin),
            max_value=self.max_value,
        )
        return difference.estimate(-self.max_value)

    def p_value(self, baseline: "Jackknife") -> float:
        """Return the two-sided p-value of the test that the interval of `difference` inverts."""
        degrees_of_freedom = len(self.replicates) - 1
        if degrees_of_freedom < 1:
            return 1.0
        margin = float(jackknife_margin(self.replicates - baseline.replicates))
        margin = max(margin, self.min_margin, baseline.min_margin)  # a NaN that comes first is kept
        standard_error = margin / float(stdtrit(degrees_of_freedom, 0.975))
        return student_p_value(self.value - baseline.value, standard_error, degrees_of_freedom)
