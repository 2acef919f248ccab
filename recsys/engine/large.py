"""The engine of a large catalogue, in which a request can't afford a score for every item."""

import json
from collections.abc import Sequence

import numpy as np

from ...core.cache import Kept
from ..catalog.filters import Constraint
from ..rankers.itemknn import HALF_LIFE
from ..retrieval.dense import cosines
from ..retrieval.topk import best
from .base import POPULAR_SHARE, Engine, top_of

MASKS = 32
SAMPLE = 2000


class LargeEngine(Engine):
    """item-kNN's scores are the same as in a small one. SASRec, and requests with outsiders, still score every item."""

    def meets(self, constraint: Constraint) -> np.ndarray:
        """Each step of a request asks again, so the latest are kept."""
        if len(self.outsiders):
            return super().meets(constraint)
        key = json.dumps([constraint["field"], constraint["op"], constraint["value"]])
        return self._once("masks", lambda: Kept(MASKS)).get(key, lambda: Engine.meets(self, constraint)).copy()

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self._scores_all(history):
            return super().rank(history, allowed, k)
        rows, by_text = self._liked_with(history)[0], self._goes_by_text(history)
        rows = self.dense.nearest(self._centre(history), allowed, 2 * k) if by_text else rows[allowed[rows]]
        rows = np.union1d(rows, best(self.popularity, allowed, k))
        return top_of(rows, self._following(history, rows), k)

    def places(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        if self._scores_all(history):
            return super().places(history, rows)
        scores = self._following(history, rows)
        if self._goes_by_text(history):  # the others are counted in a sample
            stride = len(self) // SAMPLE + 1
            sample = np.setdiff1d(np.arange(0, len(self), stride), rows)
            return _reaching(scores, scores) + stride * _reaching(self._following(history, sample), scores)
        floor = self._once("floor", lambda: np.sort(POPULAR_SHARE * self.popularity))
        voted = self._liked_with(history)[0]
        before, after = POPULAR_SHARE * self.popularity[voted], self._following(history, voted)
        return len(floor) - floor.searchsorted(scores) - _reaching(before, scores) + _reaching(after, scores)

    def _scores_all(self, history: Sequence[int]) -> bool:
        return bool(len(self.outsiders) or (len(history) and self.rankers.sasrec))

    def _goes_by_text(self, history: Sequence[int]) -> bool:
        return bool(len(history)) and not len(self._liked_with(history)[0])

    def _centre(self, history: Sequence[int]) -> np.ndarray:
        return self.vectors(history[-HALF_LIFE:]).mean(axis=0)

    def _following(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """What `following` holds for these rows."""
        if self._goes_by_text(history):
            taste = cosines(self.vectors(rows), self._centre(history)).clip(min=0)
        else:
            taste = self._shared_fans(history, rows)
        return taste + POPULAR_SHARE * self.popularity[rows]

    def _liked_with(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        if len(self.outsiders):
            return super()._liked_with(history)
        key = tuple(history)
        rows, votes = self._once("votes", lambda: Kept(MASKS)).get(key, lambda: self.item_knn.votes(history))
        return rows, votes / votes.max(initial=0)

    def _shared_fans(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        if len(self.outsiders):
            return super()._shared_fans(history, rows)
        voted, votes = self._liked_with(history)
        at = voted.searchsorted(rows)
        return np.append(votes, 0)[at] * (np.append(voted, -1)[at] == rows)


def _reaching(scores: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """For each mark, how many of the scores reach it."""
    return len(scores) - np.sort(scores).searchsorted(marks)
