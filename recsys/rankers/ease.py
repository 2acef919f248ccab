"""EASE (Steck, 2019): a linear item-to-item model with a closed form."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from ...core.progress import track_progress
from ..catalog.interactions import Interactions
from ..index_store import Arrays

MAX_ITEMS = 10_000
"""The weights are a dense square, so only this many of the most liked items take part: 400 MB."""
L2_PENALTIES = (10.0, 50.0, 250.0, 1250.0, 6250.0)
_JUDGES = 1000
"""How many users' latest likes choose among the penalties."""


class Ease:
    def __init__(self, fitted: Arrays, items: int) -> None:
        self._rows, self._weights, self._items = fitted["rows"], fitted["weights"], items

    def scores(self, history: Sequence[int]) -> np.ndarray:
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        known = _matrix(histories, self._items)[:, self._rows] @ self._weights
        scores = np.repeat(known.min(axis=1, keepdims=True, initial=0), self._items, axis=1)
        scores[:, self._rows] = known
        return scores


def fit(interactions: Interactions) -> Arrays:
    """The weights, with the penalty that best predicts the latest like of some users from their earlier ones."""
    rows = np.sort(
        np.argsort(-interactions.like_counts, kind="stable")[: min(MAX_ITEMS, (interactions.like_counts > 0).sum())]
    )
    likes = interactions.like_matrix[:, rows]
    columns = np.full(interactions.item_count, -1)
    columns[rows] = np.arange(len(rows))
    sequences = interactions.sequences()
    latest: list[list[int]] = [[] for _ in sequences]
    able = np.flatnonzero(likes.sum(axis=1) > 1)
    judges = np.sort(np.random.RandomState(0).permutation(able)[:_JUDGES])
    for user in judges:
        own = columns[sequences[user]]
        latest[user] = [own[np.isin(own, likes[[user]].indices)][-1]]
    earlier = likes - likes.multiply(_matrix(latest, len(rows)))
    gram, targets = (earlier.T @ earlier).toarray(), [latest[user][0] for user in judges]
    gains = [
        _gain(earlier[judges], _weights(gram, penalty), targets)
        for penalty in track_progress(L2_PENALTIES, "Fitting EASE, once")
    ]
    penalty = L2_PENALTIES[int(np.argmax(gains))]
    return {"rows": rows, "weights": _weights((likes.T @ likes).toarray(), penalty), "penalty": np.array([penalty])}


def _weights(gram: np.ndarray, penalty: float) -> np.ndarray:
    """B = I - P / diag(P), where P is the inverse of the Gram matrix plus the penalty."""
    inverse = gram.copy()
    inverse[np.diag_indices_from(inverse)] += penalty
    inverse = linalg.inv(inverse, overwrite_a=True, assume_a="pos")
    inverse /= -inverse.diagonal()
    np.fill_diagonal(inverse, 0)
    return np.ascontiguousarray(inverse)


def _gain(histories: sparse.csr_array, weights: np.ndarray, targets: list[int]) -> float:
    """The targets' discounted gain, summed, with no cut-off."""
    scores = histories @ weights
    scores[histories.nonzero()] = -np.inf
    places = (scores >= scores[np.arange(len(targets)), targets][:, None]).sum(axis=1)
    return float((1 / np.log2(places + 1)).sum())


def _matrix(histories: Sequence[Sequence[int]], items: int) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, histories)])
    columns = np.array([row for history in histories for row in history], dtype=np.int64)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(histories), items))
