"""Top-k selection among the allowed rows."""

import numpy as np

_SAMPLE_STRIDE = 53
_MIN_ROWS_TO_SAMPLE = _SAMPLE_STRIDE * 1000


def top_k_rows(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """Return up to k rows of the mask `allowed`, highest score first.

    Ties go to the earlier row, whatever k is.
    """
    if len(allowed) < _MIN_ROWS_TO_SAMPLE:
        rows = np.flatnonzero(allowed)
    else:
        rows = _shortlist_rows(scores[: len(allowed)], allowed, k)
    if len(rows) > k:
        kth_best = np.partition(scores[rows], -k)[-k]
        rows = rows[scores[rows] >= kth_best]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


def _shortlist_rows(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """Return a few rows that include the best k, none of which is below the kth best of a sample."""
    sample = scores[::_SAMPLE_STRIDE][allowed[::_SAMPLE_STRIDE]]
    if len(sample) < k:
        return np.flatnonzero(allowed)
    threshold = np.partition(sample, -k)[-k]
    rows = np.flatnonzero(allowed & (scores > threshold))
    if len(rows) >= k:
        return rows
    tied_rows = np.flatnonzero(allowed & (scores == threshold))
    return np.union1d(rows, tied_rows[:k])
