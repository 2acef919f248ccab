"""The users of the training data, as a simulation takes them over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from ...graphs.nodes.memory import keep_last_per_key
from ...recsys.catalog.catalog import MAX_FACET_VALUES
from ...recsys.data.dataset import Dataset

MAX_STARS, LIKE_THRESHOLD = 5, 3
"""Ratings are stars, whatever the data's scale. A like has more than LIKE, and a dislike no more than LIKE - 1."""
_UNRATED = {1: 5.0, 0: 3.0, -1: 1.0}
_CUTS = {"activity": (60, 90), "conformity": (25, 80), "diversity": (33, 66)}
"""The percentiles between Agent4Rec's tiers."""
_SHRINKAGE = 5


@dataclass(frozen=True)
class Persona:
    id: str
    rows: list[int]
    """Oldest first, each once."""
    stars: list[float]
    traits: dict[str, int]
    """A tier from 0 to 2 for how much they take, how far they rate from the crowd, and how wide their taste is."""


class UserPopulation:
    def __init__(self, dataset: Dataset) -> None:
        self._catalog, self.interactions = dataset.catalog, dataset.interactions
        self.user_index = {user: number for number, user in enumerate(self.interactions.users)}
        frame = self.interactions.frame.select("user", "row", "rating", "time").drop_nulls("rating")
        rated = frame.sort("time", maintain_order=True).unique(["user", "row"], keep="last", maintain_order=True)
        self.max_rating = float(rated["rating"].to_numpy().max(initial=0))
        """The data's highest rating, or 0 if it has none."""
        cells = rated["user"].replace_strict(self.user_index, return_dtype=pl.Int64).to_numpy(), rated["row"].to_numpy()
        stars = to_stars(rated["rating"].to_numpy(), self.max_rating)
        self._stars = sparse.csr_array((stars, cells), shape=(len(self.user_index), len(self._catalog)))
        self.mean_stars = float(stars.mean()) if len(stars) else float(LIKE_THRESHOLD)
        sums, counts = (np.bincount(cells[1], own, len(self._catalog)) for own in (stars, None))
        self.item_means = (sums + _SHRINKAGE * self.mean_stars) / (counts + _SHRINKAGE)
        squares = (stars - self.item_means[cells[1]]) ** 2
        gaps, sizes = (np.bincount(cells[0], own, len(self.user_index)) for own in (squares, None))
        self.sequences = self.interactions.sequences()
        self.interaction_matrix = build_interaction_matrix(self.sequences, len(self._catalog))
        measures = {
            "activity": self.interaction_matrix.sum(axis=1),
            "conformity": gaps / sizes.clip(min=1),
            "diversity": self._width,
        }
        self._tiers = {name: np.searchsorted(np.percentile(own, _CUTS[name]), own) for name, own in measures.items()}

    def build_persona(self, user: str) -> Persona:
        """Where there is no rating, a like or a dislike stands for one."""
        number, history = self.user_index[user], self.interactions.history(user)
        own = slice(*self._stars.indptr[number : number + 2])
        rated = dict(zip(self._stars.indices[own].tolist(), self._stars.data[own].tolist(), strict=True))
        opinions = keep_last_per_key(zip(history.rows, history.opinions, strict=True))
        stars = [rated[row] if self.max_rating and row in rated else _UNRATED[said] for row, said in opinions.items()]
        return Persona(user, list(opinions), stars, {name: int(own[number]) for name, own in self._tiers.items()})

    @cached_property
    def category_names(self) -> list[str]:
        """What stands for genres: the commonest values of the catalogue's chief column of categories."""
        return list(self._kind_rows)

    @cached_property
    def item_categories(self) -> np.ndarray:
        """Items by kinds, with 1 where the item is of the kind."""
        kinds = np.zeros((len(self._catalog), len(self._kind_rows)), np.float32)
        for column, rows in enumerate(self._kind_rows.values()):
            kinds[rows, column] = 1
        return kinds

    def favorite_categories(self, rows: list[int], most: int) -> list[str]:
        counts = self.item_categories[rows].sum(axis=0)
        return [self.category_names[at] for at in np.argsort(-counts, kind="stable")[:most] if counts[at]]

    @cached_property
    def _kind_rows(self) -> dict[str, np.ndarray]:
        catalog = self._catalog
        fields = sorted(
            catalog.label_columns,
            key=lambda name: (name not in catalog.facet_columns, catalog.column_types[name] == "category"),
        )
        return dict(list(catalog.rows_by_value[fields[0]].items())[:MAX_FACET_VALUES]) if fields else {}

    @property
    def _width(self) -> np.ndarray:
        """For each user, how many kinds it takes to cover 80% of what they have had."""
        counts = -np.sort(-(self.interaction_matrix @ self.item_categories), axis=1)
        return (counts.cumsum(axis=1) < 0.8 * counts.sum(axis=1, keepdims=True)).sum(axis=1)


def to_stars(ratings: np.ndarray, scale: float) -> np.ndarray:
    return (ratings * MAX_STARS / (scale or 1)).clip(1, MAX_STARS)


def build_interaction_matrix(sequences: list[np.ndarray], items: int) -> sparse.csr_array:
    """Users by items, with 1 where the user has met the item."""
    users = np.repeat(np.arange(len(sequences)), [len(rows) for rows in sequences])
    cells = (np.ones(len(users), np.float32), (users, np.concatenate(sequences)))
    return sparse.csr_array(cells, shape=(len(sequences), items)).sign()
