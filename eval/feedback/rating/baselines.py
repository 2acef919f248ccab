"""Predicting a rating with no language model: by means, and by user and item biases."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....recsys.data.dataset import Dataset
from ..split import HAS_RATING

_DAMPINGS = (1.0, 3.0, 10.0, 25.0)
"""The choices for the damping of each kind of bias: how many ratings of no bias are added to the real ones."""
_DEFAULT_DAMPING = 10.0
_ITERATIONS = 10


class BiasModel:
    """A rating is the global mean, plus a bias of the user's and one of the item's (Koren, 2008).

    The biases are fitted by alternating least squares.

    Args:
        ratings: The `user`, `row` and `rating` of each training rating. There is at least one.
        user_damping: The penalty on users' biases. With infinity there are none.
        item_damping: The same for items.
    """

    def __init__(self, ratings: pl.DataFrame, user_damping: float, item_damping: float) -> None:
        values = ratings["rating"].to_numpy()
        user_ids = ratings["user"].unique(maintain_order=True)
        users = ratings["user"].cast(pl.Enum(user_ids)).to_physical().to_numpy().astype(np.intp)
        rows = ratings["row"].to_numpy().astype(np.intp)
        self.mean = float(values.mean())
        residuals = values - self.mean
        user_biases = np.zeros(len(user_ids))
        for _ in range(_ITERATIONS):
            item_biases = _compute_damped_means(rows, residuals - user_biases[users], item_damping)
            user_biases = _compute_damped_means(users, residuals - item_biases[rows], user_damping)
        self._user_biases = dict(zip(user_ids, user_biases.tolist(), strict=True))
        self._item_biases = dict(enumerate(item_biases.tolist()))

    def predict(self, user: str, row: int) -> float:
        """Return the rating. A user or an item with no training rating has no bias."""
        return self.mean + self._user_biases.get(user, 0.0) + self._item_biases.get(row, 0.0)


BASELINES: Mapping[str, tuple[float, float] | None] = {
    "biases": None,
    "mean": (np.inf, np.inf),
    "user-mean": (0.0, np.inf),
    "item-mean": (np.inf, 0.0),
}
"""Each baseline's dampings of users and of items, or None if they are tuned."""


def fit_baseline(name: str, training: Dataset) -> BiasModel:
    """Fit one of `BASELINES` on the training ratings."""
    frame = training.interactions.frame.filter(HAS_RATING).sort(pl.col("time").fill_null(0), maintain_order=True)
    ratings = frame.select("user", "row", "rating").unique(["user", "row"], keep="last", maintain_order=True)
    return BiasModel(ratings, *(BASELINES[name] or _tune_dampings(ratings)))


def _tune_dampings(ratings: pl.DataFrame) -> tuple[float, float]:
    """Return the dampings that best predict each user's latest training rating from their others."""
    is_latest = pl.col("user").is_last_distinct() & pl.col("user").is_duplicated()
    earlier = ratings.filter(~is_latest)
    latest = ratings.filter(is_latest).rows()
    if not latest:
        return _DEFAULT_DAMPING, _DEFAULT_DAMPING

    def compute_error(dampings: tuple[float, float]) -> float:
        model = BiasModel(earlier, *dampings)
        return sum((model.predict(user, row) - rating) ** 2 for user, row, rating in latest)

    return min(product(_DAMPINGS, _DAMPINGS), key=compute_error)


def _compute_damped_means(groups: NDArray, values: NDArray, damping: float) -> NDArray:
    return np.bincount(groups, values) / (np.bincount(groups) + damping).clip(min=1)
