"""The engine of a large catalogue, in which a request can't afford a score for every item."""

import json
from collections.abc import Sequence

import numpy as np

from ...core.cache import LRUCache
from ..catalog.filters import Constraint
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows
from .base import POPULARITY_WEIGHT, Engine, select_top_k

CACHE_SIZE = 32
"""How many constraints' masks, and how many histories' item-kNN scores, are cached."""
RANK_SAMPLE_SIZE = 2000
"""About how many items a rank is estimated from, where a history is scored by text."""


class LargeEngine(Engine):
    """An engine that scores only the items that can matter.

    Item-kNN's scores are the same as in `Engine`. With any other ranker, or with external items,
    every item is still scored.
    """

    def constraint_mask(self, constraint: Constraint) -> np.ndarray:
        """Return the mask of the rows that meet a constraint.

        The latest masks are cached, since each step of a request asks for them again.
        """
        if len(self.external_items):
            return super().constraint_mask(constraint)
        cache = self._lazy("masks", lambda: LRUCache(CACHE_SIZE))
        key = json.dumps([constraint["field"], constraint["op"], constraint["value"]])
        return cache.get_or_create(key, lambda: Engine.constraint_mask(self, constraint)).copy()

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rank as `Engine.rank` does, scoring only the history's neighbours and popular items."""
        if self._must_score_all(history):
            return super().rank(history, allowed, k)
        if self._falls_back_to_text(history):
            neighbors = self.dense_index.find_nearest(self._embed_history(history), allowed, 2 * k)
        else:
            knn_rows, _ = self._item_knn_candidates(history)
            neighbors = knn_rows[allowed[knn_rows]]
        rows = np.union1d(neighbors, top_k_rows(self.popularity, allowed, k))
        return select_top_k(rows, self._score_rows(history, rows), k)

    def rank_positions(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Return the ranks of `Engine.rank_positions`, or estimates if the history is scored by text."""
        if self._must_score_all(history):
            return super().rank_positions(history, rows)
        scores = self._score_rows(history, rows)
        if self._falls_back_to_text(history):
            # The rows are counted exactly, and all other items in a sample.
            stride = len(self) // RANK_SAMPLE_SIZE + 1
            sample = np.setdiff1d(np.arange(0, len(self), stride), rows)
            sample_scores = self._score_rows(history, sample)
            return _count_at_least(scores, scores) + stride * _count_at_least(sample_scores, scores)

        # Count as if every item had only its popularity, then correct for those that item-kNN scores.
        baseline = self._cache_by_likes("floor", lambda: np.sort(POPULARITY_WEIGHT * self.popularity))
        counts = len(baseline) - baseline.searchsorted(scores)
        knn_rows, _ = self._item_knn_candidates(history)
        counts -= _count_at_least(POPULARITY_WEIGHT * self.popularity[knn_rows], scores)
        counts += _count_at_least(self._score_rows(history, knn_rows), scores)
        return counts

    def _must_score_all(self, history: Sequence[int]) -> bool:
        if len(self.external_items):
            return True
        return bool(len(history) and (self._chosen_ranker or self.ranks_sequences))

    def _falls_back_to_text(self, history: Sequence[int]) -> bool:
        """Return whether there is a history, and item-kNN knows no neighbour of it."""
        if not len(history):
            return False
        knn_rows, _ = self._item_knn_candidates(history)
        return not len(knn_rows)

    def _score_rows(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Return `next_item_scores(history)[rows]`, without scoring the other rows."""
        if self._falls_back_to_text(history):
            cosines = cosine_similarity(self.item_vectors(rows), self._embed_history(history))
            history_scores = cosines.clip(min=0)
        else:
            history_scores = self._item_knn_scores(history, rows)
        return history_scores + POPULARITY_WEIGHT * self.popularity[rows]

    def _item_knn_candidates(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        if len(self.external_items):
            return super()._item_knn_candidates(history)
        cache = self._lazy("votes", lambda: LRUCache(CACHE_SIZE))
        key = tuple(history)
        rows, scores = cache.get_or_create(key, lambda: self.item_knn.sparse_scores(history))
        return rows, scores / scores.max(initial=0)

    def _item_knn_scores(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        if len(self.external_items):
            return super()._item_knn_scores(history, rows)
        knn_rows, knn_scores = self._item_knn_candidates(history)
        positions = knn_rows.searchsorted(rows)
        # The appended entries are for rows that sort after the last candidate.
        is_candidate = np.append(knn_rows, -1)[positions] == rows
        return np.append(knn_scores, 0)[positions] * is_candidate


def _count_at_least(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, count the scores that reach it."""
    return len(scores) - np.sort(scores).searchsorted(thresholds)
