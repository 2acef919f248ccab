"""Item-based nearest-neighbour collaborative filtering."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from pydantic import Field
from scipy import sparse

from ...core.options import ModelSettings
from ...core.progress import track_progress
from ..catalog.interactions import Interactions
from ..index_store import Arrays

SHRINKAGE = 10.0
RECENCY_HALF_LIFE = 30
_LIVE_HISTORY_LENGTH = 2 * RECENCY_HALF_LIFE
"""Only so many of a history's latest items vote with their live co-likes."""
_BLOCK_SIZE = 256


class ItemKnnSettings(ModelSettings):
    """How item-kNN is fitted, and how it weighs a history."""

    title = "itemknn"

    neighbors: int = Field(default=100, ge=1, le=10_000)
    """How many neighbours each item votes for."""
    shrinkage: float = Field(default=SHRINKAGE, ge=0)
    """Added to the cosine's denominator, so that one user in common doesn't make two rare items twins."""
    half_life: float = Field(default=RECENCY_HALF_LIFE, ge=0)
    """An item of a history counts half as much after this many later ones. With 0, all count alike."""


DEFAULT_SETTINGS = ItemKnnSettings()


class ItemKnn:
    """Scores the items that are liked by the same users as the history's (Deshpande and Karypis, 2004).

    Each item of the history votes for its nearest neighbours with their shrunk cosine, and recent
    items count for more. `arrays` is what `fit` returns for the same `settings`.
    """

    def __init__(self, arrays: Arrays, settings: ItemKnnSettings = DEFAULT_SETTINGS) -> None:
        self._settings = settings
        self._neighbors = arrays["rows"]
        self._weights = arrays["weights"]
        self._item_count = len(self._neighbors)
        self._live: Interactions | None = None

    @staticmethod
    def fit(interactions: Interactions, settings: ItemKnnSettings = DEFAULT_SETTINGS) -> Arrays:
        """Find each item's nearest neighbours by the shrunk cosine of their likes.

        Returns:
            The neighbours' `rows` and `weights`, nearest first, both with the shape
            (items, neighbours). Unused places have the weight 0.
        """
        item_count = interactions.item_count
        neighbors = np.zeros((item_count, settings.neighbors), np.int32)
        weights = np.zeros((item_count, settings.neighbors), np.float32)
        if not len(interactions):
            return {"rows": neighbors, "weights": weights}

        likes_by_item = sparse.csr_array(interactions.like_matrix.T)
        norms = np.sqrt(interactions.like_counts)
        starts = range(0, item_count, _BLOCK_SIZE)
        for start in track_progress(starts, "Finding items liked together, once"):
            co_likes = likes_by_item[start : start + _BLOCK_SIZE] @ interactions.like_matrix
            for offset in range(co_likes.shape[0]):
                row = start + offset
                span = slice(co_likes.indptr[offset], co_likes.indptr[offset + 1])
                others = co_likes.indices[span]
                cosines = co_likes.data[span] / (norms[row] * norms[others] + settings.shrinkage)
                cosines *= others != row  # an item is not its own neighbour
                nearest = np.lexsort((others, -cosines))[: settings.neighbors]
                neighbors[row, : len(nearest)] = others[nearest]
                weights[row, : len(nearest)] = cosines[nearest]
        return {"rows": neighbors, "weights": weights}

    def with_live_events(self, interactions: Interactions) -> Self:
        """Return the ranker for a later state of the interactions that it was fitted on.

        A cosine is a sum over users, so the co-likes of live events add to it without a new fit.
        """
        revised = copy(self)
        revised._item_count = interactions.item_count
        revised._live = interactions
        return revised

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the score of each catalogue row, given the rows that a user liked, oldest first."""
        rows, votes = self._collect_votes(history)
        return np.bincount(rows, votes, minlength=self._item_count)

    def sparse_scores(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted rows that score above 0, and their scores."""
        rows, votes = self._collect_votes(history)
        voted_rows, positions = np.unique(rows[votes > 0], return_inverse=True)
        return voted_rows.astype(np.int64), np.bincount(positions, votes[votes > 0])

    def _collect_votes(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the neighbours of all the history's items, with repeats, and the vote for each."""
        history_rows = np.asarray(history, dtype=int)
        ages = np.arange(len(history_rows))[::-1]
        recency = 0.5 ** (ages / (self._settings.half_life or np.inf))
        neighbors, weights = self._read_neighbors(history_rows)
        rows, votes = neighbors.ravel(), (weights * recency[:, None]).ravel()
        if self._live is None or not len(history_rows):
            return rows, votes
        latest = slice(-_LIVE_HISTORY_LENGTH, None)
        partners, products = zip(*map(self._live.find_live_co_likes, history_rows[latest].tolist()), strict=True)
        counts = list(map(len, partners))
        live_rows = np.concatenate(partners)
        like_counts = self._live.like_counts
        norms = np.sqrt(like_counts[history_rows[latest]].repeat(counts) * like_counts[live_rows])
        live_votes = np.concatenate(products) / (norms + self._settings.shrinkage) * recency[latest].repeat(counts)
        return np.concatenate([rows, live_rows]), np.concatenate([votes, live_votes])

    def _read_neighbors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' fitted neighbours and their weights, which are 0 for a row that is newer than the fit."""
        is_fitted = rows < len(self._neighbors)
        fitted_rows = rows * is_fitted
        return self._neighbors[fitted_rows], self._weights[fitted_rows] * is_fitted[:, None]

    def find_closest_in_history(self, rows: Sequence[int], history: Sequence[int]) -> list[int | None]:
        """For each row, return the row of the history that has it as a neighbour with most weight.

        The entry is None if the row is a neighbour of no item in the history.
        """
        neighbors, weights = map(np.ravel, self._read_neighbors(np.asarray(history, dtype=int)))
        closest: list[int | None] = []
        for row in rows:
            positions = np.flatnonzero((neighbors == row) & (weights > 0))
            if len(positions):
                strongest = positions[weights[positions].argmax()]
                closest.append(history[strongest // self._settings.neighbors])
            else:
                closest.append(None)
        return closest
