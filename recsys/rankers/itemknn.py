"""Item-based nearest-neighbour collaborative filtering."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ...core.progress import track_progress
from ..catalog.interactions import Interactions
from ..index_store import Arrays

NEIGHBOR_COUNT = 100
SHRINKAGE = 10.0
"""Added to the cosine's denominator, so that one fan in common doesn't make two rare items twins."""
RECENCY_HALF_LIFE = 30
"""An item counts half as much after this many later ones."""


class ItemKnn:
    """Items liked by the same users as those of the history (Deshpande and Karypis, 2004)."""

    def __init__(self, neighbours: Arrays) -> None:
        self._rows, self._weights = neighbours["rows"], neighbours["weights"]

    @staticmethod
    def fit(interactions: Interactions) -> Arrays:
        size = interactions.item_count
        rows, weights = np.zeros((size, NEIGHBOR_COUNT), np.int32), np.zeros((size, NEIGHBOR_COUNT), np.float32)
        by_item, norms = sparse.csr_array(interactions.like_matrix.T), np.sqrt(interactions.like_counts)
        for start in (
            track_progress(range(0, size, 256), "Finding items liked together, once") if len(interactions) else ()
        ):
            shared = by_item[start : start + 256] @ interactions.like_matrix
            for offset in range(shared.shape[0]):
                row, own = start + offset, slice(shared.indptr[offset], shared.indptr[offset + 1])
                others = shared.indices[own]
                cosine = shared.data[own] / (norms[row] * norms[others] + SHRINKAGE) * (others != row)
                top = np.lexsort((others, -cosine))[:NEIGHBOR_COUNT]
                rows[row, : len(top)], weights[row, : len(top)] = others[top], cosine[top]
        return {"rows": rows, "weights": weights}

    def scores(self, history: Sequence[int]) -> np.ndarray:
        return np.bincount(*self._ballots(history), minlength=len(self._rows))

    def sparse_scores(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The rows that score above 0, in order, and their scores."""
        rows, votes = self._ballots(history)
        voted, places = np.unique(rows[votes > 0], return_inverse=True)
        return voted.astype(np.int64), np.bincount(places, votes[votes > 0])

    def _ballots(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        past = np.asarray(history, dtype=int)
        return self._rows[past].ravel(), (self._weights[past] * _recency(len(past))[:, None]).ravel()

    def find_closest_in_history(self, rows: Sequence[int], history: Sequence[int]) -> list[int | None]:
        """For each row, the item of the history that has it as the nearest neighbour, if any has it as one."""
        neighbours, weights = self._rows[list(history)].ravel(), self._weights[list(history)].ravel()
        ties = [np.flatnonzero((neighbours == row) & (weights > 0)) for row in rows]
        return [history[own[weights[own].argmax()] // NEIGHBOR_COUNT] if len(own) else None for own in ties]


def _recency(length: int) -> np.ndarray:
    return 0.5 ** (np.arange(length)[::-1] / RECENCY_HALF_LIFE)
