"""Who did what with which item."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

SCHEMA = {
    "user": pl.String,
    "row": pl.UInt32,
    "rating": pl.Float64,
    "time": pl.Float64,
    "event": pl.String,
    "text": pl.String,
}


@dataclass(frozen=True)
class History:
    """One user's interactions, oldest first."""

    rows: list[int]
    reviews: list[str | None]
    opinions: list[int]
    """1 for a like, -1 for a dislike, 0 for a middling rating."""


class Interactions:
    """`frame` has `user` and `row`, and any of the other columns of SCHEMA. Equal times keep their order in it."""

    def __init__(self, frame: pl.DataFrame, items: int) -> None:
        absent = [pl.lit(None, dtype).alias(name) for name, dtype in SCHEMA.items() if name not in frame.columns]
        self.frame = frame.with_columns(absent).select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items())
        self.items = items
        users = self.frame["user"].unique(maintain_order=True)
        self._users = {user: number for number, user in enumerate(users)}
        self._user = self.frame["user"].cast(pl.Enum(users)).to_physical().cast(pl.Int32).to_numpy()
        self._row = self.frame["row"].to_numpy()
        self._order = np.lexsort((self.frame["time"].fill_null(0).to_numpy(), self._user))
        self._starts = np.searchsorted(self._user[self._order], np.arange(len(users) + 1))
        self._texts = self.frame["text"].rechunk()
        self._opinion = _opinions(self.frame["rating"].to_numpy())
        self._opinion[self.frame["event"].str.contains("(?i)^dislike").fill_null(False).to_numpy()] = -1

    def __len__(self) -> int:
        return self.frame.height

    def history(self, user: str | None) -> History:
        if user not in self._users:
            return History([], [], [])
        number = self._users[user]
        own = self._order[self._starts[number] : self._starts[number + 1]]
        reviews = self._texts.gather(own).to_list() if self._texts.count() else [None] * len(own)
        return History(self._row[own].tolist(), reviews, self._opinion[own].tolist())

    @property
    def users(self) -> list[str]:
        return list(self._users)

    def sequences(self) -> list[np.ndarray]:
        """Each user's rows, oldest first, whatever they thought of them."""
        return np.split(self._row[self._order].astype(np.int64), self._starts[1:-1]) if self._users else []

    @cached_property
    def likes(self) -> sparse.csr_array:
        """Users by items: 1 where the user liked the item."""
        liked = self._opinion > 0
        cells = (np.ones(liked.sum(), np.float32), (self._user[liked], self._row[liked]))
        return sparse.coo_array(cells, shape=(len(self._users), self.items)).tocsr().sign()

    @cached_property
    def fans(self) -> np.ndarray:
        """How many users liked each item."""
        return np.asarray(self.likes.sum(axis=0), dtype=np.int64)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(self.items).encode())
        for column in (self._user, self._row, self._opinion):
            digest.update(column[self._order].tobytes())
        return digest.hexdigest()[:16]


def _opinions(ratings: np.ndarray) -> np.ndarray:
    """Ratings above 60% of the scale's top are likes, and those up to 40% dislikes. No rating counts as a like."""
    top = np.nanmax(ratings, initial=0.0)
    if top <= 0:
        return np.ones(len(ratings), np.int8)
    return np.select([ratings <= 0.4 * top, ratings <= 0.6 * top], [-1, 0], 1).astype(np.int8)
