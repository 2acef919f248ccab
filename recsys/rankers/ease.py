"""EASE (Steck, 2019): a linear item-to-item model with a closed form."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy import linalg, sparse

from ...core.options import ModelSettings
from ...core.progress import track_progress
from ..catalog.interactions import Interactions
from ..index_store import Arrays

L2_PENALTIES = (10.0, 50.0, 250.0, 1250.0, 6250.0)
_MAX_VALIDATION_USERS = 1000
"""How many users' latest likes are held out to choose among the penalties."""


class EaseSettings(ModelSettings):
    """How EASE is fitted."""

    title = "ease"

    penalty: float | None = Field(default=None, gt=0)
    """The L2 penalty. With None, the fit chooses one of `L2_PENALTIES` on some users' latest likes."""
    items: int = Field(default=10_000, ge=1)
    """How many of the most liked items take part. The weights are a dense square, of 400 MB by default."""

    @property
    def penalties(self) -> tuple[float, ...]:
        """The penalties that the fit chooses from."""
        return L2_PENALTIES if self.penalty is None else (self.penalty,)


DEFAULT_SETTINGS = EaseSettings()


class Ease:
    """A fitted EASE model. Items that took no part in the fit score no higher than any that did.

    Args:
        arrays: What `fit` returns.
        item_count: The number of items in the catalogue.
    """

    def __init__(self, arrays: Arrays, item_count: int) -> None:
        self._rows = arrays["rows"]
        self._weights = arrays["weights"]
        self._item_count = item_count

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the score of each catalogue row, given the rows that a user liked."""
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the scores for several histories, with the shape (histories, items)."""
        likes = _build_history_matrix(histories, self._item_count)
        fitted_scores = likes[:, self._rows] @ self._weights
        lowest = fitted_scores.min(axis=1, keepdims=True, initial=0)
        scores = np.repeat(lowest, self._item_count, axis=1)
        scores[:, self._rows] = fitted_scores
        return scores


def fit(interactions: Interactions, settings: EaseSettings = DEFAULT_SETTINGS) -> Arrays:
    """Fit EASE on the most liked items, with the settings' L2 penalty, or else the one that validates best.

    Returns:
        `rows`, the sorted catalogue rows that take part; `weights`, the square matrix over those
        rows; and `penalty`, an array that holds the chosen penalty.
    """
    like_counts = interactions.like_counts
    fitted_count = min(settings.items, (like_counts > 0).sum())
    rows = np.sort(np.argsort(-like_counts, kind="stable")[:fitted_count])
    likes = interactions.like_matrix[:, rows]
    penalty = settings.penalty or _choose_penalty(interactions, rows, likes)
    weights = _solve_weights((likes.T @ likes).toarray(), penalty)
    return {"rows": rows, "weights": weights, "penalty": np.array([penalty])}


def _choose_penalty(interactions: Interactions, rows: np.ndarray, likes: sparse.csr_array) -> float:
    """Return the penalty that best predicts some users' latest like from their earlier ones.

    `likes` is the like matrix with only the columns of `rows`.
    """
    column_of_row = np.full(interactions.item_count, -1)
    column_of_row[rows] = np.arange(len(rows))
    eligible_users = np.flatnonzero(likes.sum(axis=1) > 1)
    shuffled_users = np.random.RandomState(0).permutation(eligible_users)
    validation_users = np.sort(shuffled_users[:_MAX_VALIDATION_USERS])

    sequences = interactions.sequences()
    held_out: list[list[int]] = [[] for _ in sequences]
    for user in validation_users:
        columns = column_of_row[sequences[user]]
        liked_columns = columns[np.isin(columns, likes[[user]].indices)]
        held_out[user] = [liked_columns[-1]]
    targets = [held_out[user][0] for user in validation_users]

    train_likes = likes - likes.multiply(_build_history_matrix(held_out, len(rows)))
    gram = (train_likes.T @ train_likes).toarray()
    histories = train_likes[validation_users]
    gains = [
        _sum_discounted_gain(histories, _solve_weights(gram, penalty), targets)
        for penalty in track_progress(L2_PENALTIES, "Fitting EASE, once")
    ]
    return L2_PENALTIES[int(np.argmax(gains))]


def _solve_weights(gram: np.ndarray, penalty: float) -> np.ndarray:
    """Return B = I - P / diag(P), where P is the inverse of the Gram matrix plus the penalty."""
    inverse = gram.copy()
    inverse[np.diag_indices_from(inverse)] += penalty
    inverse = linalg.inv(inverse, overwrite_a=True, assume_a="pos")
    inverse /= -inverse.diagonal()
    np.fill_diagonal(inverse, 0)
    return np.ascontiguousarray(inverse)


def _sum_discounted_gain(histories: sparse.csr_array, weights: np.ndarray, targets: list[int]) -> float:
    """Return the sum of 1 / log2(rank + 1) over the histories' targets, with no cut-off."""
    scores = histories @ weights
    scores[histories.nonzero()] = -np.inf
    target_scores = scores[np.arange(len(targets)), targets]
    ranks = (scores >= target_scores[:, None]).sum(axis=1)
    return float((1 / np.log2(ranks + 1)).sum())


def _build_history_matrix(histories: Sequence[Sequence[int]], item_count: int) -> sparse.csr_array:
    """Return histories by items, with a 1 for each time that a history has the item."""
    starts = np.cumsum([0, *map(len, histories)])
    columns = np.array([row for history in histories for row in history], dtype=np.int64)
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, starts), shape=(len(histories), item_count))
