"""How widely a method's lists spread over the catalogue: coverage and the Gini coefficient.

Neither is a mean over cases, and a resample repeats cases, so it always covers less than the run did. The intervals
are therefore jackknife ones, centred on the estimate. They describe another run with as many cases.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ..metrics.intervals import Estimate

JACKKNIFE_BLOCKS = 40


@dataclass(frozen=True)
class Jackknife:
    value: float
    replicates: NDArray
    """The value with each block of cases left out."""
    min_margin: float
    """How far one more list of the least shown items would move it, so that identical lists are no certainty."""
    max_value: float = 1.0

    def estimate(self, least: float = 0.0) -> Estimate:
        blocks = len(self.replicates)
        if blocks < 2 or np.isnan(self.replicates).any():
            return {"mean": self.value, "low": least, "high": self.max_value}
        margin = max(float(stdtrit(blocks - 1, 0.975) * np.sqrt((blocks - 1) * self.replicates.var())), self.min_margin)
        return {
            "mean": self.value,
            "low": max(self.value - margin, least),
            "high": min(self.value + margin, self.max_value),
        }

    def difference(self, baseline: "Jackknife") -> Estimate:
        step = max(self.min_margin, baseline.min_margin)
        gaps = Jackknife(self.value - baseline.value, self.replicates - baseline.replicates, step, self.max_value)
        return gaps.estimate(-self.max_value)


def compute_exposure_metrics(shown: NDArray, k: int, items: int) -> dict[str, Jackknife]:
    """`shown` has a row of item numbers for each case, in a shuffled order; -1 is no item."""
    size = int(shown.max()) + 1
    items = max(items, size)

    def counted(lists: NDArray) -> NDArray:
        return np.bincount(lists[:, :k][lists[:, :k] >= 0], minlength=size)

    blocks = np.array_split(shown, min(JACKKNIFE_BLOCKS, len(shown)))
    counts = sum((counted(block) for block in blocks), np.zeros(size, np.int64))
    coverage, gini = compute_coverage_and_gini(counts, items)
    replicates = np.array([compute_coverage_and_gini(counts - counted(block), items) for block in blocks])
    measures = {f"coverage@{k}": Jackknife(coverage, replicates[:, 0], min(k / items, 1.0))}
    if counts.any():
        widened = np.sort(np.concatenate([counts, np.zeros(min(k, items - size), counts.dtype)]))
        widened[:k] += 1
        measures[f"gini@{k}"] = Jackknife(
            gini, replicates[:, 1], abs(gini - compute_coverage_and_gini(widened, items)[1])
        )
    return measures


def compute_coverage_and_gini(counts: NDArray, items: int) -> tuple[float, float]:
    """Coverage, and Gini = sum((2i - n - 1) x_i) / (n sum(x)) over all n items in rising order of their counts x."""
    counts = np.sort(counts[counts > 0])
    if not len(counts):
        return 0.0, np.nan
    places = np.arange(items - len(counts) + 1, items + 1)
    return len(counts) / items, float(((2 * places - items - 1) * counts).sum() / (items * counts.sum()))
