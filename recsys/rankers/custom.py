"""A user's own ranker, which works in ids and frames, behind the `Ranker` protocol, which works in rows."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ...core.errors import RecgraphError
from ..data.dataset import Dataset

_OPTIONAL_COLUMNS = ("time", "rating", "weight")


class TrainableRanker(Protocol):
    """What a ranker of your own must have. `score` may be called from several threads."""

    def fit(self, interactions: pl.DataFrame, items: pl.DataFrame) -> object:
        """Learn from the data. In a benchmark, that is its training rows alone.

        Args:
            interactions: `user`, `item` and, where known, `time`, `rating` and `weight`. Each user's rows are oldest
                first. Dates are in Unix seconds.
            items: `id`, `title` and the attributes.
        """
        ...

    def score(self, history: list[str]) -> ArrayLike | Mapping[str, float]:
        """Return a score for each row of `items`, or a dictionary by id. Higher is better.

        Args:
            history: The ids that the user has had, oldest first. It may be empty.
        """
        ...


class CustomRanker:
    """Fits a `TrainableRanker` on a data set, and checks the scores that it gives."""

    def __init__(self, model: TrainableRanker, dataset: Dataset) -> None:
        self._model = model
        self._name = type(model).__name__
        self._catalog = dataset.catalog
        model.fit(_build_interaction_frame(dataset), dataset.catalog.frame.clone())

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return a score for each catalogue row. An item that a dictionary leaves out scores below all others."""
        catalog = self._catalog
        result = self._model.score([catalog.ids[row] for row in history if row < len(catalog)])
        if isinstance(result, Mapping):
            return self._spread_over_rows(result)
        scores = self._to_finite_array(result)
        if scores.shape != (len(catalog),):
            raise RecgraphError(
                f"{self._name}.score returned the shape {scores.shape} for {len(catalog):,} items. Return one score "
                "for each row of items, or a dictionary by id."
            )
        return scores

    def _spread_over_rows(self, by_id: Mapping[str, float]) -> np.ndarray:
        rows = self._catalog.rows
        for item in by_id:
            if item not in rows:
                raise RecgraphError(
                    f"{self._name}.score returned {item!r}, which is no item's id. Use the strings in items['id']."
                )
        given = self._to_finite_array(list(by_id.values()))
        scores = np.full(len(rows), given.min(initial=0) - 1)
        scores[[rows[item] for item in by_id]] = given
        return scores

    def _to_finite_array(self, values: ArrayLike) -> np.ndarray:
        problem = f"{self._name}.score returned something other than finite numbers. Give a low score to rank last."
        try:
            scores = np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise RecgraphError(problem) from error
        if not np.isfinite(scores).all():
            raise RecgraphError(problem)
        return scores


def _build_interaction_frame(dataset: Dataset) -> pl.DataFrame:
    frame = dataset.interactions.frame.sort(pl.col("time").fill_null(0), maintain_order=True)
    known = [name for name in _OPTIONAL_COLUMNS if name in frame and frame[name].count()]
    items = dataset.catalog.frame["id"].gather(frame["row"]).alias("item")
    return frame.select("user", items, *known)
