"""Who did what with which item."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

INTERACTION_SCHEMA = {
    "user": pl.String,
    "row": pl.UInt32,
    "rating": pl.Float64,
    "time": pl.Float64,
    "event": pl.String,
    "text": pl.String,
    "weight": pl.Float32,
}
MIN_LIKE_WEIGHT_SHARE = 0.5
"""A user's events are likes from this share of their heaviest on: views count only for one who did nothing more."""


@dataclass(frozen=True)
class UserHistory:
    """One user's interactions, oldest first."""

    rows: list[int]
    reviews: list[str | None]
    opinions: list[int]
    """1 for a like, -1 for a dislike, 0 for a middling rating or a slight event."""


class Interactions:
    """`frame` has `user` and `row`, and any of the other columns of SCHEMA. Equal times keep their order in it.

    Its indexes are made at first use, so that storing it costs none.
    """

    def __init__(self, frame: pl.DataFrame, items: int) -> None:
        self.source_frame = frame.select(
            pl.col(name).cast(dtype) for name, dtype in INTERACTION_SCHEMA.items() if name in frame.columns
        )
        self.item_count = items

    @cached_property
    def frame(self) -> pl.DataFrame:
        """With every column of SCHEMA but an absent `weight`, which is no part of stored splits' fingerprints."""
        names = [name for name in INTERACTION_SCHEMA if name != "weight" or name in self.source_frame]
        return self.source_frame.with_columns(
            pl.lit(None, INTERACTION_SCHEMA[n]).alias(n) for n in names if n not in self.source_frame
        )[names]

    @cached_property
    def _users(self) -> dict[str, int]:
        return {user: number for number, user in enumerate(self.source_frame["user"].unique(maintain_order=True))}

    @cached_property
    def _user(self) -> np.ndarray:
        return self.source_frame["user"].cast(pl.Enum(self.users)).to_physical().cast(pl.Int32).to_numpy()

    @cached_property
    def _row(self) -> np.ndarray:
        return self.source_frame["row"].to_numpy()

    @cached_property
    def _order(self) -> np.ndarray:
        return np.lexsort((self.frame["time"].fill_null(0).to_numpy(), self._user))

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.concatenate([[0], np.bincount(self._user).cumsum()])

    @cached_property
    def _texts(self) -> pl.Series:
        return self.frame["text"].rechunk()

    @cached_property
    def _weight(self) -> np.ndarray | None:
        """None where all that is liked is liked equally."""
        weight = self.source_frame.get_column("weight", default=pl.Series([1.0])).fill_null(1)
        return weight.to_numpy() if weight.is_between(0, 1, closed="none").any() else None

    @cached_property
    def _opinion(self) -> np.ndarray:
        opinion = _opinions(self.frame["rating"].to_numpy())
        if "weight" in self.source_frame:
            weight = self.source_frame["weight"].to_numpy()
            opinion[weight <= 0] = np.sign(weight[weight <= 0])
        opinion[self.frame["event"].str.contains("(?i)^dislike").fill_null(False).to_numpy()] = -1
        return opinion

    def __len__(self) -> int:
        return self.source_frame.height

    def history(self, user: str | None) -> UserHistory:
        if user not in self._users:
            return UserHistory([], [], [])
        number = self._users[user]
        own = self._order[self._starts[number] : self._starts[number + 1]]
        reviews = self._texts.gather(own).to_list() if self._texts.count() else [None] * len(own)
        rows, opinions = self._row[own], self._opinion[own]
        if self._weight is not None:
            strength = self._weight[own] * (opinions > 0)
            opinions[(opinions > 0) & ~np.isin(rows, rows[strength >= MIN_LIKE_WEIGHT_SHARE * strength.max()])] = 0
        return UserHistory(rows.tolist(), reviews, opinions.tolist())

    @property
    def users(self) -> list[str]:
        return list(self._users)

    def sequences(self) -> list[np.ndarray]:
        """Each user's rows, oldest first, whatever they thought of them."""
        return np.split(self._row[self._order].astype(np.int64), self._starts[1:-1]) if self._users else []

    @cached_property
    def like_matrix(self) -> sparse.csr_array:
        """Users by items: 1 where the user liked the item, or the weight of their heaviest event with it."""
        liked = self._opinion > 0
        if self._weight is None:
            return self._matrix(liked)
        heaviest = self._matrix(np.zeros_like(liked))
        for weight in np.unique(self._weight[liked]):
            heaviest = heaviest.maximum(weight * self._matrix(liked & (self._weight == weight)))
        return heaviest

    def _matrix(self, chosen: np.ndarray) -> sparse.csr_array:
        cells = (np.ones(chosen.sum(), np.float32), (self._user[chosen], self._row[chosen]))
        return sparse.coo_array(cells, shape=(len(self._users), self.item_count)).tocsr().sign()

    @cached_property
    def like_counts(self) -> np.ndarray:
        """How many users liked each item. A slight event counts by its weight."""
        sums = np.bincount(self.like_matrix.indices, self.like_matrix.data, minlength=self.item_count)
        return sums.astype(np.int64) if self._weight is None else sums

    @cached_property
    def median_like_count(self) -> float:
        return float(np.median(self.like_counts))

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(self.item_count).encode())
        for column in (self._user, self._row, self._opinion, *([] if self._weight is None else [self._weight])):
            digest.update(column[self._order].tobytes())
        return digest.hexdigest()[:16]


def _opinions(ratings: np.ndarray) -> np.ndarray:
    """Ratings above 60% of the scale's top are likes, and those up to 40% dislikes. No rating counts as a like."""
    top = np.nanmax(ratings, initial=0.0)
    if top <= 0:
        return np.ones(len(ratings), np.int8)
    return np.select([ratings <= 0.4 * top, ratings <= 0.6 * top], [-1, 0], 1).astype(np.int8)
