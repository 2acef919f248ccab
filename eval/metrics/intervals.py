"""95% intervals for a mean over cases, and for a paired difference."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

Estimate = dict[str, float]
"""`mean`, `low` and `high`; and for a method that ran with several seeds, `sd`, the standard deviation over them."""

BOOTSTRAP_SAMPLES = 4000
_TAIL_SAMPLES = BOOTSTRAP_SAMPLES // 40
"""2.5% at each end."""
_MAX_DISTINCT_VALUES = 24


def bootstrap_interval(values: ArrayLike, seed: int, bounds: tuple[float, float] | None = None) -> Estimate:
    """Return the mean of at least one value, with a Bayesian bootstrap interval.

    `low` is drawn with one more case at the least value that a case can have, and `high` with one at the greatest
    (Gaffke's bound). So 20 hits in 20 cases is no certainty, and hit rates get the Clopper-Pearson interval.
    `bounds` are those two values: 0 and 1, or -1 and 1 if a value is negative. They stretch to hold the values.
    """
    distinct, counts = np.unique(np.asarray(values, dtype=np.float64), return_counts=True)
    if not len(distinct) or not np.isfinite(distinct).all():
        raise ValueError("An interval needs at least one value, and only finite ones.")
    mean = float(np.clip((distinct * counts).sum() / counts.sum(), distinct[0], distinct[-1]))
    if not bounds:
        bounds = (-1.0, 1.0) if distinct[0] < 0 else (0.0, 1.0)
    min_value = min(bounds[0], distinct[0])
    max_value = max(bounds[1], distinct[-1])

    # Equal values share one gamma weight, so the work doesn't grow with the cases or depend on their order.
    distinct, counts, lost_squares = _pool_values(distinct, counts)
    extra_weights, weights, noise = _draw_weights(tuple(counts.tolist()), abs(seed))
    sums = (weights * distinct[:, None]).sum(axis=0)
    if lost_squares:
        sums += np.sqrt(lost_squares) * noise
    total_weights = weights.sum(axis=0) + extra_weights
    low = np.sort((sums + extra_weights * min_value) / total_weights)[_TAIL_SAMPLES]
    high = np.sort((sums + extra_weights * max_value) / total_weights)[-_TAIL_SAMPLES - 1]
    return {"mean": mean, "low": float(np.clip(low, min_value, mean)), "high": float(np.clip(high, mean, max_value))}


def paired_difference(values: ArrayLike, baseline: ArrayLike, seed: int, max_value: float = 1.0) -> Estimate:
    """Return the interval of `values - baseline`, case by case, for a score between 0 and `max_value`.

    For hit rates it excludes 0 when the exact sign test does.
    """
    return bootstrap_interval(np.subtract(values, baseline, dtype=np.float64), seed, (-max_value, max_value))


@lru_cache(maxsize=8)  # metrics such as hit rate, recall and precision have the same counts
def _draw_weights(counts: tuple[float, ...], seed: int) -> tuple[NDArray, NDArray, NDArray]:
    """Return, for each sample, the weight of one more case, that of each distinct value, and normal noise."""
    rng = np.random.default_rng(seed)
    extra_weights = rng.standard_exponential(BOOTSTRAP_SAMPLES)
    weights = rng.standard_gamma(np.array(counts)[:, None], (len(counts), BOOTSTRAP_SAMPLES))
    return extra_weights, weights, rng.standard_normal(BOOTSTRAP_SAMPLES)


def _pool_values(distinct: NDArray, counts: NDArray) -> tuple[NDArray, NDArray, float]:
    """Merge neighbouring values into their means, with the sum of squares that this takes out of the spread."""
    if len(distinct) <= _MAX_DISTINCT_VALUES:
        return distinct, counts, 0.0
    bins = ((distinct - distinct[0]) / (distinct[-1] - distinct[0]) * (_MAX_DISTINCT_VALUES - 1)).round()
    pools = np.unique(bins, return_inverse=True)[1]
    sizes = np.bincount(pools, counts)
    means = np.bincount(pools, distinct * counts) / sizes
    return means, sizes, float((counts * (distinct - means[pools]) ** 2).sum())
