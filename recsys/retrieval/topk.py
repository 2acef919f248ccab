"""Top-k selection among the allowed rows."""

import numpy as np

_STRIDE = 53


def top_k_rows(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """The k allowed rows that score highest. Ties go to the earlier row, whatever k is."""
    rows = np.flatnonzero(allowed) if len(allowed) < _STRIDE * 1000 else _contenders(scores[: len(allowed)], allowed, k)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


def _contenders(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """Few rows, among which are the best k: none of those scores less than the kth best of a sample."""
    sample = scores[::_STRIDE][allowed[::_STRIDE]]
    if len(sample) < k:
        return np.flatnonzero(allowed)
    bound = np.partition(sample, -k)[-k]
    rows = np.flatnonzero(allowed & (scores > bound))
    return rows if len(rows) >= k else np.union1d(rows, np.flatnonzero(allowed & (scores == bound))[:k])
