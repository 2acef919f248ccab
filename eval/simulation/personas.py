"""The users of the training data as personas: their histories, their ratings and their traits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from ...graphs.nodes.memory import keep_last_per_key
from ...recsys.catalog.catalog import MAX_FACET_VALUES
from ...recsys.data.dataset import Dataset

MAX_STARS = 5
"""Ratings are converted to stars, from 1 to this, whatever the data's scale."""
LIKE_THRESHOLD = 3
"""A like has more stars than this. A dislike has at most one fewer than this."""
_STARS_BY_OPINION = {1: 5.0, 0: 3.0, -1: 1.0}
_TIER_PERCENTILES = {"activity": (60, 90), "conformity": (25, 80), "diversity": (33, 66)}
"""The percentiles between Agent4Rec's tiers."""
_ITEM_MEAN_SHRINKAGE = 5
"""An item's mean rating counts the global mean as this many more ratings."""
_DIVERSITY_COVERAGE = 0.8


@dataclass(frozen=True)
class Persona:
    """One user of the training data, as a simulator starts from them."""

    id: str
    rows: list[int]
    """The items of their history, oldest first, each once."""
    stars: list[float]
    """Their rating of each of `rows`."""
    traits: dict[str, int]
    """A tier from 0 to 2 for `activity` (how much they take), `conformity` (how far their ratings
    are from the crowd's) and `diversity` (how many categories they take from)."""


class UserPopulation:
    """Rating statistics and traits of all the users of a data set."""

    def __init__(self, dataset: Dataset) -> None:
        self._catalog = dataset.catalog
        self.interactions = dataset.interactions
        self.user_index = {user: index for index, user in enumerate(self.interactions.users)}
        user_count = len(self.user_index)
        item_count = len(self._catalog)

        ratings = (
            self.interactions.frame.select("user", "row", "rating", "time")
            .drop_nulls("rating")
            .sort("time", maintain_order=True)
            .unique(["user", "row"], keep="last", maintain_order=True)
        )
        self.max_rating = float(ratings["rating"].to_numpy().max(initial=0))
        """The data's highest rating, or 0 if it has none."""
        users = ratings["user"].replace_strict(self.user_index, return_dtype=pl.Int64).to_numpy()
        rows = ratings["row"].to_numpy()
        stars = to_stars(ratings["rating"].to_numpy(), self.max_rating)
        self._stars = sparse.csr_array((stars, (users, rows)), shape=(user_count, item_count))

        self.mean_stars = float(stars.mean()) if len(stars) else float(LIKE_THRESHOLD)
        star_sums = np.bincount(rows, weights=stars, minlength=item_count)
        ratings_per_item = np.bincount(rows, minlength=item_count)
        prior_sum = _ITEM_MEAN_SHRINKAGE * self.mean_stars
        self.item_means = (star_sums + prior_sum) / (ratings_per_item + _ITEM_MEAN_SHRINKAGE)

        squared_errors = (stars - self.item_means[rows]) ** 2
        error_sums = np.bincount(users, weights=squared_errors, minlength=user_count)
        ratings_per_user = np.bincount(users, minlength=user_count)
        self.sequences = self.interactions.sequences()
        self.interaction_matrix = build_interaction_matrix(self.sequences, item_count)
        trait_values = {
            "activity": self.interaction_matrix.sum(axis=1),
            "conformity": error_sums / ratings_per_user.clip(min=1),
            "diversity": self._measure_diversity(),
        }
        self._tiers = {
            trait: np.searchsorted(np.percentile(values, _TIER_PERCENTILES[trait]), values)
            for trait, values in trait_values.items()
        }

    def build_persona(self, user: str) -> Persona:
        """Return a user's persona. Where they gave no rating, a like or a dislike stands for one."""
        index = self.user_index[user]
        history = self.interactions.history(user)
        cells = slice(*self._stars.indptr[index : index + 2])
        rated_rows = self._stars.indices[cells].tolist()
        stars_by_row = dict(zip(rated_rows, self._stars.data[cells].tolist(), strict=True))

        opinions = keep_last_per_key(zip(history.rows, history.opinions, strict=True))
        stars = []
        for row, opinion in opinions.items():
            if self.max_rating and row in stars_by_row:
                stars.append(stars_by_row[row])
            else:
                stars.append(_STARS_BY_OPINION[opinion])
        traits = {trait: int(tiers[index]) for trait, tiers in self._tiers.items()}
        return Persona(user, list(opinions), stars, traits)

    @cached_property
    def category_names(self) -> list[str]:
        """The commonest values of the catalogue's main category column, which stand for genres."""
        return list(self._rows_by_category)

    @cached_property
    def item_categories(self) -> np.ndarray:
        """An array of shape (items, categories), with 1 where the item is in the category."""
        matrix = np.zeros((len(self._catalog), len(self._rows_by_category)), np.float32)
        for column, rows in enumerate(self._rows_by_category.values()):
            matrix[rows, column] = 1
        return matrix

    def favorite_categories(self, rows: list[int], max_count: int) -> list[str]:
        """Return the commonest categories of these items, the commonest first."""
        counts = self.item_categories[rows].sum(axis=0)
        commonest = np.argsort(-counts, kind="stable")[:max_count]
        return [self.category_names[column] for column in commonest if counts[column]]

    @cached_property
    def _rows_by_category(self) -> dict[str, np.ndarray]:
        """The main category column is a facet if possible, and then one with several values an item."""
        catalog = self._catalog
        if not catalog.label_columns:
            return {}
        main_column = min(
            catalog.label_columns,
            key=lambda name: (name not in catalog.facet_columns, catalog.column_types[name] == "category"),
        )
        return dict(list(catalog.rows_by_value[main_column].items())[:MAX_FACET_VALUES])

    def _measure_diversity(self) -> np.ndarray:
        """Count, for each user, the categories that it takes to cover 80% of their history."""
        counts = -np.sort(-(self.interaction_matrix @ self.item_categories), axis=1)
        totals = counts.sum(axis=1, keepdims=True)
        return (counts.cumsum(axis=1) < _DIVERSITY_COVERAGE * totals).sum(axis=1)


def to_stars(ratings: np.ndarray, scale: float) -> np.ndarray:
    """Convert ratings whose greatest value is `scale` to stars from 1 to 5."""
    return (ratings * MAX_STARS / (scale or 1)).clip(1, MAX_STARS)


def build_interaction_matrix(sequences: list[np.ndarray], item_count: int) -> sparse.csr_array:
    """Return a matrix of shape (users, items), with 1 where the user's sequence has the item."""
    users = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
    rows = np.concatenate(sequences)
    ones = np.ones(len(users), np.float32)
    return sparse.csr_array((ones, (users, rows)), shape=(len(sequences), item_count)).sign()
