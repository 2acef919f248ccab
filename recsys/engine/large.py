"""The engine of a large catalogue, in which a request can't afford a score for every item."""

import json
from collections.abc import Sequence

import numpy as np

from ...core.cache import LRUCache
from ..catalog.filters import Constraint
from ..rankers.itemknn import RECENCY_HALF_LIFE
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows
from .base import POPULARITY_WEIGHT, Engine, select_top_k

CACHE_SIZE = 32
RANK_SAMPLE_SIZE = 2000


class LargeEngine(Engine):
    """item-kNN's scores are the same as in a small one. SASRec, and requests with outsiders, still score every item."""

    def constraint_mask(self, constraint: Constraint) -> np.ndarray:
        """Each step of a request asks again, so the latest are kept."""
        if len(self.external_items):
            return super().constraint_mask(constraint)
        key = json.dumps([constraint["field"], constraint["op"], constraint["value"]])
        return (
            self._lazy("masks", lambda: LRUCache(CACHE_SIZE))
            .get_or_create(key, lambda: Engine.constraint_mask(self, constraint))
            .copy()
        )

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self._scores_all(history):
            return super().rank(history, allowed, k)
        rows, by_text = self._item_knn_candidates(history)[0], self._goes_by_text(history)
        rows = self.dense_index.find_nearest(self._centre(history), allowed, 2 * k) if by_text else rows[allowed[rows]]
        rows = np.union1d(rows, top_k_rows(self.popularity, allowed, k))
        return select_top_k(rows, self._following(history, rows), k)

    def rank_positions(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        if self._scores_all(history):
            return super().rank_positions(history, rows)
        scores = self._following(history, rows)
        if self._goes_by_text(history):  # the others are counted in a sample
            stride = len(self) // RANK_SAMPLE_SIZE + 1
            sample = np.setdiff1d(np.arange(0, len(self), stride), rows)
            return _reaching(scores, scores) + stride * _reaching(self._following(history, sample), scores)
        floor = self._lazy("floor", lambda: np.sort(POPULARITY_WEIGHT * self.popularity))
        voted = self._item_knn_candidates(history)[0]
        before, after = POPULARITY_WEIGHT * self.popularity[voted], self._following(history, voted)
        return len(floor) - floor.searchsorted(scores) - _reaching(before, scores) + _reaching(after, scores)

    def _scores_all(self, history: Sequence[int]) -> bool:
        return bool(len(self.external_items) or (len(history) and self.rankers.load_or_train("sasrec")))

    def _goes_by_text(self, history: Sequence[int]) -> bool:
        return bool(len(history)) and not len(self._item_knn_candidates(history)[0])

    def _centre(self, history: Sequence[int]) -> np.ndarray:
        return self.item_vectors(history[-RECENCY_HALF_LIFE:]).mean(axis=0)

    def _following(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """What `following` holds for these rows."""
        if self._goes_by_text(history):
            taste = cosine_similarity(self.item_vectors(rows), self._centre(history)).clip(min=0)
        else:
            taste = self._item_knn_scores(history, rows)
        return taste + POPULARITY_WEIGHT * self.popularity[rows]

    def _item_knn_candidates(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        if len(self.external_items):
            return super()._item_knn_candidates(history)
        key = tuple(history)
        rows, votes = self._lazy("votes", lambda: LRUCache(CACHE_SIZE)).get_or_create(
            key, lambda: self.item_knn.sparse_scores(history)
        )
        return rows, votes / votes.max(initial=0)

    def _item_knn_scores(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        if len(self.external_items):
            return super()._item_knn_scores(history, rows)
        voted, votes = self._item_knn_candidates(history)
        at = voted.searchsorted(rows)
        return np.append(votes, 0)[at] * (np.append(voted, -1)[at] == rows)


def _reaching(scores: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each mark, how many of the scores reach it."""
    return len(scores) - np.sort(scores).searchsorted(marks)
