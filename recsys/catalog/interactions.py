"""Users' interactions with items: as histories, as sequences and as a sparse matrix of likes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from ...core.cache import LazyValues

INTERACTION_SCHEMA: dict[str, pl.DataType | type[pl.DataType]] = {
    "user": pl.String,
    "row": pl.UInt32,
    "rating": pl.Float64,
    "time": pl.Float64,
    "event": pl.String,
    "text": pl.String,
    "weight": pl.Float32,
    "tags": pl.List(pl.String),
    "order": pl.String,
    "request_id": pl.String,
}
_SOURCE_ONLY_COLUMNS = ("tags", "order", "request_id")
MIN_LIKE_WEIGHT_SHARE = 0.5
"""In a user's history, an item is liked if an event with it has this share of the weight of their
heaviest event. So views count as likes only for a user who did nothing more."""
DEFAULT_MAX_RATING = 5
"""The top of the scale of live ratings, where the stored interactions have none."""
MAX_EPOCH_SECONDS = 1e11
"""A later time is in milliseconds."""
_DAY_SECONDS = 24 * 3600
_MAX_DISLIKE_RATING_SHARE = 0.4
_MAX_NEUTRAL_RATING_SHARE = 0.6


class LiveEvent(NamedTuple):
    """One user's event with one row. The fields are those of `INTERACTION_SCHEMA`."""

    user: str
    row: int
    event: str
    time: float
    weight: float
    rating: float | None = None
    text: str | None = None
    order: str | None = None
    request_id: str | None = None


@dataclass(frozen=True)
class UserHistory:
    """One user's interactions, oldest first, as lists of the same length."""

    rows: list[int]
    reviews: list[str | None]
    opinions: list[int]
    """1 for a like, -1 for a dislike, 0 for a middling rating or an event of little weight."""
    weights: list[float]
    """Each event's weight, which is 1 where the data names no events."""
    times: list[float]
    """In seconds since 1970, or NaN where the data has none."""


class Interactions:
    """A table of events, each of one user with one catalogue row.

    Its indexes are built at first use, so that storing the table builds none.

    Args:
        frame: The columns `user` and `row`, and any others of `INTERACTION_SCHEMA`. Events with
            equal times keep the order that they have here.
        item_count: The number of items in the catalogue.
    """

    def __init__(self, frame: pl.DataFrame, item_count: int) -> None:
        names = [name for name in INTERACTION_SCHEMA if name in frame.columns]
        self.source_frame = frame.select(pl.col(name).cast(INTERACTION_SCHEMA[name]) for name in names)
        self.item_count = item_count
        self.like_cache = LazyValues()
        """For what follows from the like counts alone. Live snapshots with the same counts share it."""

    @property
    def base(self) -> "Interactions":
        """The interactions as they are stored, without live events. Costly values are cached on them."""
        return self

    @property
    def live_events(self) -> list[LiveEvent]:
        """The events that have arrived since the data was stored."""
        return []

    @property
    def dropped_events(self) -> list[int]:
        """The positions in `base` of the events that have been erased or undone since."""
        return []

    @property
    def is_like(self) -> np.ndarray:
        """For each event of `source_frame`, whether it speaks for its item."""
        return self._event_opinions > 0

    def find_live_co_likes(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that live events have liked along with a row, with repeats, and the weight of each."""
        return np.zeros(0, int), np.zeros(0)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The events with every column of `INTERACTION_SCHEMA`, null where the source lacks it.

        A missing `weight` is not added, and `tags`, `order` and `request_id` are left out, since none
        is a part of stored splits' fingerprints.
        """
        names = [name for name in INTERACTION_SCHEMA if name not in _SOURCE_ONLY_COLUMNS]
        if "weight" not in self.source_frame:
            names.remove("weight")
        missing = [name for name in names if name not in self.source_frame]
        nulls = [pl.lit(None, INTERACTION_SCHEMA[name]).alias(name) for name in missing]
        return self.source_frame.with_columns(nulls)[names]

    @cached_property
    def _user_numbers(self) -> dict[str, int]:
        """The number of each user, in order of first appearance."""
        users = self.source_frame["user"].unique(maintain_order=True)
        return {user: number for number, user in enumerate(users)}

    @cached_property
    def _event_users(self) -> np.ndarray:
        """The number of each event's user."""
        users = self.source_frame["user"].cast(pl.Enum(self.users))
        return users.to_physical().cast(pl.Int32).to_numpy()

    @cached_property
    def _event_rows(self) -> np.ndarray:
        return self.source_frame["row"].to_numpy()

    @cached_property
    def _event_times(self) -> np.ndarray:
        return self.frame["time"].fill_null(0).to_numpy()

    @cached_property
    def _event_order(self) -> np.ndarray:
        """The events' positions, sorted by user and then by time."""
        return np.lexsort((self._event_times, self._event_users))

    @cached_property
    def _user_starts(self) -> np.ndarray:
        """Where each user's events start in `_event_order`, and where the last user's end."""
        return np.concatenate([[0], np.bincount(self._event_users).cumsum()])

    @cached_property
    def _event_texts(self) -> pl.Series:
        return self.frame["text"].rechunk()

    @cached_property
    def _stored_weights(self) -> np.ndarray | None:
        if "weight" not in self.source_frame:
            return None
        return self.source_frame["weight"].fill_null(1).to_numpy()

    @cached_property
    def _event_weights(self) -> np.ndarray | None:
        """Each event's weight, or None if all likes weigh the same."""
        weights = self.source_frame.get_column("weight", default=pl.Series([1.0])).fill_null(1)
        if not weights.is_between(0, 1, closed="none").any():
            return None
        return weights.to_numpy()

    @cached_property
    def _event_opinions(self) -> np.ndarray:
        """1, 0 or -1 for each event: by its rating, unless its weight or its name overrules that."""
        opinions = _classify_ratings(self.frame["rating"].to_numpy(), self.max_rating)
        if "weight" in self.source_frame:
            weights = self.source_frame["weight"].to_numpy()
            opinions[weights <= 0] = np.sign(weights[weights <= 0])
        is_dislike = self.frame["event"].str.contains("(?i)^dislike").fill_null(False)
        opinions[is_dislike.to_numpy()] = -1
        return opinions

    def classify_event(self, event: str, weight: float, rating: float | None) -> int:
        """Return the opinion that one more event would have among these."""
        if event.lower().startswith("dislike"):
            return -1
        if weight <= 0:
            return int(np.sign(weight))
        if rating is None:
            return 1
        return int(_classify_ratings(np.array([rating]), self.max_rating or DEFAULT_MAX_RATING)[0])

    @cached_property
    def max_rating(self) -> float:
        """The highest rating, or 0 if none is above that."""
        return float(np.nanmax(self.frame["rating"].to_numpy(), initial=0.0))

    @cached_property
    def latest_time(self) -> float:
        """The time of the latest event, or 0 if none has one."""
        return float(self._event_times.max(initial=0))

    @property
    def day_length(self) -> float:
        """A day in the unit of the times, which are seconds or milliseconds."""
        return self.convert_time(_DAY_SECONDS)

    def convert_time(self, seconds: float) -> float:
        """Return seconds in the unit of the times."""
        return seconds * (1000 if self.latest_time > MAX_EPOCH_SECONDS else 1)

    def to_seconds(self, times: np.ndarray) -> np.ndarray:
        """Return some events' times in seconds. A missing time, which events hold as 0, becomes NaN."""
        return np.where(times == 0, np.nan, times / self.convert_time(1))

    def __len__(self) -> int:
        return self.source_frame.height

    def history(self, user: str | None) -> UserHistory:
        """Return a user's interactions, oldest first. An unknown user, or None, has none."""
        events = self._find_events(user)
        weights = self._read_weights(events)
        reviews = self.read_reviews(events)
        times = self.to_seconds(self._event_times[events])
        return build_history(self._event_rows[events], reviews, self._event_opinions[events], weights, times)

    def read_events(self, user: str) -> tuple[np.ndarray, ...]:
        """Return the positions, rows, times, weights and opinions of a user's events, oldest first."""
        events = self._find_events(user)
        weights = self._read_weights(events)
        rows = self._event_rows[events].astype(int)
        return events, rows, self._event_times[events], weights, self._event_opinions[events]

    def _read_weights(self, events: np.ndarray) -> np.ndarray:
        if self._stored_weights is None:
            return np.ones(len(events))
        return self._stored_weights[events].astype(float)

    def read_reviews(self, events: np.ndarray) -> list[str | None]:
        """Return the texts of the events at these positions."""
        if not self._event_texts.count():
            return [None] * len(events)
        return self._event_texts.gather(events).to_list()

    def _find_events(self, user: str | None) -> np.ndarray:
        """Return the positions of a user's events, oldest first."""
        if user not in self._user_numbers:
            return np.zeros(0, int)
        number = self._user_numbers[user]
        return self._event_order[self._user_starts[number] : self._user_starts[number + 1]]

    def favorable_reviews(self) -> pl.DataFrame:
        """Return the `user`, `row`, `time` and `text` of each review that comes with no dislike."""
        reviews = self.frame.select("user", "row", "time", "text")
        return reviews.filter(self._event_opinions >= 0).drop_nulls("text")

    @property
    def users(self) -> list[str]:
        """The users' ids in order of first appearance, as `sequences` and `like_matrix` have them."""
        return list(self._user_numbers)

    def sequences(self) -> list[np.ndarray]:
        """Return each user's rows, oldest first, whether they liked them or not."""
        if not self._user_numbers:
            return []
        rows = self._event_rows[self._event_order].astype(np.int64)
        return np.split(rows, self._user_starts[1:-1])

    def sequence_times(self) -> list[np.ndarray]:
        """Return the time of each entry of `sequences`, in seconds or NaN."""
        if not self._user_numbers:
            return []
        return np.split(self.to_seconds(self._event_times[self._event_order]), self._user_starts[1:-1])

    @cached_property
    def like_matrix(self) -> sparse.csr_array:
        """Users by items: 1 for a like or, with weighted events, the weight of the heaviest one."""
        is_like = self._event_opinions > 0
        weights = self._event_weights
        if weights is None:
            return self._build_binary_matrix(is_like)
        heaviest = self._build_binary_matrix(np.zeros_like(is_like))
        for weight in np.unique(weights[is_like]):
            has_weight = is_like & (weights == weight)
            heaviest = heaviest.maximum(weight * self._build_binary_matrix(has_weight))
        return heaviest

    def _build_binary_matrix(self, event_mask: np.ndarray) -> sparse.csr_array:
        """Return users by items, with 1 for each pair that has an event in the mask."""
        ones = np.ones(event_mask.sum(), np.float32)
        coordinates = (self._event_users[event_mask], self._event_rows[event_mask])
        shape = (len(self._user_numbers), self.item_count)
        return sparse.coo_array((ones, coordinates), shape=shape).tocsr().sign()

    @cached_property
    def like_counts(self) -> np.ndarray:
        """How many users liked each item: integers or, with weighted events, sums of weights."""
        likes = self.like_matrix
        sums = np.bincount(likes.indices, likes.data, minlength=self.item_count)
        return sums.astype(np.int64) if self._event_weights is None else sums

    def compute_recent_likes(self, half_life_days: float) -> np.ndarray:
        """Return `like_counts` in which a like halves with each half-life from its time to the latest event's."""

        def compute() -> np.ndarray:
            weights = np.ones(len(self)) if self._event_weights is None else self._event_weights
            columns = {"user": self._event_users, "row": self._event_rows, "time": self._event_times, "weight": weights}
            likes = pl.DataFrame(columns).filter(self._event_opinions > 0)
            likes = likes.group_by("user", "row", maintain_order=True).max()
            decay = compute_decay(likes["time"].to_numpy(), self.latest_time, half_life_days * self.day_length)
            return np.bincount(likes["row"].to_numpy(), likes["weight"].to_numpy() * decay, self.item_count)

        return self.like_cache(("recent", half_life_days), compute)

    @cached_property
    def median_like_count(self) -> float:
        """The median of `like_counts` over all items."""
        return float(np.median(self.like_counts))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of what rankers learn from: each user's rows, opinions and weights, in order."""
        columns = [self._event_users, self._event_rows, self._event_opinions]
        if self._event_weights is not None:
            columns.append(self._event_weights)
        digest = hashlib.sha256(str(self.item_count).encode())
        for column in columns:
            digest.update(column[self._event_order].tobytes())
        return digest.hexdigest()[:16]


def build_history(
    rows: np.ndarray, reviews: list[str | None], opinions: np.ndarray, weights: np.ndarray, times: np.ndarray
) -> UserHistory:
    """Return one user's events as a history, in which an item is liked only as `MIN_LIKE_WEIGHT_SHARE` says."""
    is_like = opinions > 0
    like_weights = weights * is_like
    is_strong = like_weights >= MIN_LIKE_WEIGHT_SHARE * like_weights.max(initial=0)
    if (is_like & ~is_strong).any():
        opinions = np.where(is_like & ~np.isin(rows, rows[is_strong]), 0, opinions)
    return UserHistory(rows.tolist(), reviews, opinions.tolist(), weights.tolist(), times.tolist())


def compute_decay(times: Any, now: float, half_life: float) -> np.ndarray:
    """Return the share of their weight that events of these times still have."""
    return np.exp2((np.asarray(times) - now) / half_life)


def _classify_ratings(ratings: np.ndarray, max_rating: float) -> np.ndarray:
    """Return 1 for a rating above 60% of the highest, -1 for one up to 40%, and 0 in between.

    An event without a rating counts as a like.
    """
    if max_rating <= 0:
        return np.ones(len(ratings), np.int8)
    is_dislike = ratings <= _MAX_DISLIKE_RATING_SHARE * max_rating
    is_at_most_neutral = ratings <= _MAX_NEUTRAL_RATING_SHARE * max_rating
    return np.select([is_dislike, is_at_most_neutral], [-1, 0], 1).astype(np.int8)
