"""How widely a method's lists spread over the catalogue: coverage and the Gini coefficient.

Neither is a mean over cases, and a resample repeats cases, so it always covers less than the run did. The intervals
are therefore jackknife ones, centred on the estimate. They describe another run with as many cases.
"""

import numpy as np
from numpy.typing import NDArray

from .jackknife import JACKKNIFE_BLOCKS, Jackknife


def compute_exposure_metrics(shown: NDArray, k: int, catalog_size: int) -> dict[str, Jackknife]:
    """Return `coverage@k`, and `gini@k` if any item was shown.

    `shown` has a row of item numbers for each case, in a shuffled order; -1 is no item.
    """
    numbered_count = int(shown.max()) + 1
    catalog_size = max(catalog_size, numbered_count)

    def count_items(lists: NDArray) -> NDArray:
        top_k = lists[:, :k]
        return np.bincount(top_k[top_k >= 0], minlength=numbered_count)

    blocks = np.array_split(shown, min(JACKKNIFE_BLOCKS, len(shown)))
    counts = sum((count_items(block) for block in blocks), np.zeros(numbered_count, np.int64))
    coverage, gini = compute_coverage_and_gini(counts, catalog_size)
    replicates = np.array([compute_coverage_and_gini(counts - count_items(block), catalog_size) for block in blocks])

    # The least margin is how far one more list, of the k least shown items, would move the value.
    measures = {f"coverage@{k}": Jackknife(coverage, replicates[:, 0], min(k / catalog_size, 1.0))}
    if counts.any():
        never_shown = np.zeros(min(k, catalog_size - numbered_count), counts.dtype)
        next_counts = np.sort(np.concatenate([counts, never_shown]))
        next_counts[:k] += 1
        _, next_gini = compute_coverage_and_gini(next_counts, catalog_size)
        measures[f"gini@{k}"] = Jackknife(gini, replicates[:, 1], abs(gini - next_gini))
    return measures


def compute_coverage_and_gini(counts: NDArray, catalog_size: int) -> tuple[float, float]:
    """Return coverage and Gini from how often items were shown. Gini is NaN if none was.

    Gini = sum((2i - n - 1) x_i) / (n sum(x)), over all n items in rising order of their counts x.
    """
    counts = np.sort(counts[counts > 0])
    if not len(counts):
        return 0.0, np.nan
    ranks = np.arange(catalog_size - len(counts) + 1, catalog_size + 1)
    gini = ((2 * ranks - catalog_size - 1) * counts).sum() / (catalog_size * counts.sum())
    return len(counts) / catalog_size, float(gini)
