"""A trained sequence model on a catalogue that may have changed since: items are matched by id."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from ..catalog.timed_history import renumber_rows
from ..data.dataset import Dataset
from .ranker import SequenceRanker, fingerprint_training_data, hash_titles

MIN_SHARED_ITEMS = 0.5
"""A model is of other data if it shares less than this part of the smaller of the two catalogues."""


class AlignedModel:
    """A sequence model that reads and scores the rows of today's catalogue.

    Args:
        model: The trained model.
        dataset: The data set as imported or last folded. `extend` adds the items that were written since.

    Attributes:
        model: The trained model.
        is_of_this_data: Whether enough of its items are the catalogue's for it to serve.
    """

    def __init__(self, model: SequenceRanker, dataset: Dataset) -> None:
        self.model = model
        ids = dataset.catalog.ids
        self._has_same_rows = ids == model.ids
        self._model_rows = np.arange(len(ids)) if self._has_same_rows else model.find_rows(ids)
        """The model's row for each of the catalogue's, or -1."""
        self.is_of_this_data = self._is_of(dataset)

    def extend(self, dataset: Dataset) -> Self:
        """Return the model for a snapshot of the data set, whose catalogue may have more rows at its end."""
        catalog = dataset.catalog
        added_ids = [catalog.ids[row] for row in range(len(self._model_rows), len(catalog))]
        if not added_ids:
            return self
        extended = copy(self)
        extended._has_same_rows = False
        extended._model_rows = np.concatenate([self._model_rows, self.model.find_rows(added_ids)])
        return extended

    @property
    def added_mask(self) -> np.ndarray:
        """A mask of the items that the catalogue lacked at training."""
        return self._model_rows < 0

    @property
    def training_counts(self) -> np.ndarray:
        """How many interactions with each item the model learned from."""
        return np.where(self.added_mask, 0, self.model.counts[self._model_rows])

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the log-probability of each row being next. An item that the model doesn't know gets the lowest."""
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return `scores` for each history, (histories, rows)."""
        if self._has_same_rows:
            return self.model.batch_scores(histories)
        scores = self.model.batch_scores([renumber_rows(history, self._model_rows) for history in histories])
        return np.where(self.added_mask, scores.min(axis=1, keepdims=True), scores[:, self._model_rows])

    def _is_of(self, dataset: Dataset) -> bool:
        """Tell whether the catalogues share enough items. Two shops may both count ids from 1, so titles count too."""
        is_shared = ~self.added_mask
        if self.model.title_hashes is not None:
            is_shared &= self.model.title_hashes[self._model_rows] == hash_titles(dataset.catalog.titles)
        if is_shared.sum() >= MIN_SHARED_ITEMS * min(len(self.model.ids), len(is_shared)):
            return True
        # The same interactions under other titles, as after a translation.
        return self._has_same_rows and self.model.fingerprint == fingerprint_training_data(dataset)
