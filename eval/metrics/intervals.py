"""95% intervals for a mean over cases, and for a paired difference."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Estimate = dict[str, float]
"""`mean`, `low` and `high`."""

BOOTSTRAP_SAMPLES = 4000
_MOST_VALUES = 24


def bootstrap_interval(values: ArrayLike, seed: int, bounds: tuple[float, float] | None = None) -> Estimate:
    """The mean of at least one value, with a Bayesian bootstrap interval.

    `low` is drawn with one more case at the least value that a case can have, and `high` with one at the greatest
    (Gaffke's bound). So 20 hits in 20 cases is no certainty, and hit rates get the Clopper-Pearson interval.
    `bounds` are those two values: 0 and 1, or -1 and 1 if a value is negative. They stretch to hold the values.
    """
    distinct, counts = np.unique(np.asarray(values, dtype=np.float64), return_counts=True)
    if not len(distinct) or not np.isfinite(distinct).all():
        raise ValueError("An interval needs at least one value, and only finite ones.")
    cases = counts.sum()
    mean = float(np.clip((distinct * counts).sum() / cases, distinct[0], distinct[-1]))
    least, greatest = bounds or (-1.0 if distinct[0] < 0 else 0.0, 1.0)
    least, greatest = min(least, distinct[0]), max(greatest, distinct[-1])

    # Equal values share one gamma weight, so the work doesn't grow with the cases or depend on their order.
    distinct, counts, lost_squares = _pooled(distinct, counts)
    random = np.random.default_rng(abs(seed))
    extra = random.standard_exponential(BOOTSTRAP_SAMPLES)
    weights = random.standard_gamma(counts[:, None], (len(counts), BOOTSTRAP_SAMPLES))
    sums = (weights * distinct[:, None]).sum(axis=0)
    if lost_squares:
        sums += random.normal(0, np.sqrt(lost_squares), BOOTSTRAP_SAMPLES)
    totals = weights.sum(axis=0) + extra
    low = np.sort((sums + extra * least) / totals)[BOOTSTRAP_SAMPLES // 40]
    high = np.sort((sums + extra * greatest) / totals)[-BOOTSTRAP_SAMPLES // 40 - 1]
    return {"mean": mean, "low": float(np.clip(low, least, mean)), "high": float(np.clip(high, mean, greatest))}


def paired_difference(values: ArrayLike, baseline: ArrayLike, seed: int, greatest: float = 1.0) -> Estimate:
    """The interval of `values - baseline`, case by case, for a score between 0 and `greatest`.

    For hit rates it excludes 0 when the exact sign test does.
    """
    return bootstrap_interval(np.subtract(values, baseline, dtype=np.float64), seed, (-greatest, greatest))


def _pooled(distinct: NDArray, counts: NDArray) -> tuple[NDArray, NDArray, float]:
    """Merge neighbouring values into their means, with the sum of squares that this takes out of the spread."""
    if len(distinct) <= _MOST_VALUES:
        return distinct, counts, 0.0
    steps = ((distinct - distinct[0]) / (distinct[-1] - distinct[0]) * (_MOST_VALUES - 1)).round()
    pools = np.unique(steps, return_inverse=True)[1]
    sizes = np.bincount(pools, counts)
    means = np.bincount(pools, distinct * counts) / sizes
    return means, sizes, float((counts * (distinct - means[pools]) ** 2).sum())
