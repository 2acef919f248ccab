"""Novelty and intra-list diversity. They skip items that the catalogue lacks, or made-up ones would score."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import log2, sqrt
from statistics import fmean

import numpy as np

from ...core.errors import RecgraphError
from ...recsys.engine.base import Engine


class Novelty:
    """The mean self-information of a list's items, in bits: -log2(an item's users / all users), in the training rows.

    An item that nobody has met counts as having one user. It is RecTools' `MeanInvUserFreq`.
    """

    definition = "The mean over the top k of -log2(the share of training users who have met the item), in bits."

    def __init__(self, training: Engine) -> None:
        if not len(training.dataset.interactions):
            raise RecgraphError("novelty needs interactions, and the data has none. Leave it out of --metrics.")
        self._rows = training.catalog.rows
        pairs = training.dataset.interactions.frame.select("user", "row").unique()
        user_count = pairs["user"].n_unique()
        item_user_counts = np.bincount(pairs["row"].to_numpy(), minlength=len(training.catalog))
        self._bits = np.log2(user_count / item_user_counts.clip(min=1)).tolist()
        self.max_value = log2(user_count)

    def __call__(self, items: Sequence[str]) -> float | None:
        """Return the list's novelty, or None if it has no item of the catalogue."""
        bits = [self._bits[self._rows[item]] for item in items if item in self._rows]
        return fmean(bits) if bits else None


class Diversity:
    """The mean cosine distance over all pairs of a list's items.

    An item's vector has a 1 for each of its labels, such as genres, and an item without any is skipped. In a catalogue
    that has no labels, it is the embedding of the item's text. It is RecTools' `IntraListDiversity` with that distance.
    """

    def __init__(self, training: Engine) -> None:
        self._engine = training
        self._columns = training.catalog.label_columns
        features = ", ".join(self._columns) or "the embeddings of their text"
        self.definition = f"The mean cosine distance between two items of the top k, by {features}."

    def __call__(self, items: Sequence[str]) -> float | None:
        """Return the list's diversity, or None if it has no pair of items to compare."""
        catalog_rows = self._engine.catalog.rows
        rows = [catalog_rows[item] for item in items if item in catalog_rows]
        if self._columns:
            rows = [row for row in rows if row in self._labels]
        count = len(rows)
        if count < 2:
            return None
        # For n unit vectors, the cosines of all ordered pairs add up to |their sum|^2 - n.
        mean_cosine = (self._compute_squared_sum(rows) - count) / (count * (count - 1))
        return max(0.0, 1 - mean_cosine)

    def _compute_squared_sum(self, rows: list[int]) -> float:
        """Return the squared length of the sum of the rows' unit vectors."""
        if not self._columns:
            total = self._engine.item_vectors(rows).sum(axis=0, dtype=np.float64)
            return float(total @ total)
        totals: dict[int, float] = defaultdict(float)
        for row in rows:
            labels = self._labels[row]
            weight = 1 / sqrt(len(labels))
            for label in labels:
                totals[label] += weight
        return sum(total**2 for total in totals.values())

    @cached_property
    def _labels(self) -> dict[int, list[int]]:
        """The numbers of each row's labels, for the rows that have any."""
        rows_by_value = self._engine.catalog.rows_by_value
        rows_by_label = (rows for column in self._columns for rows in rows_by_value[column].values())
        labels = defaultdict(list)
        for label, rows in enumerate(rows_by_label):
            for row in set(rows.tolist()):
                labels[row].append(label)
        return dict(labels)
