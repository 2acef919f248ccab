"""Stored interactions with live events on top. Making one costs the same however many there are."""

from functools import cached_property

import numpy as np
import polars as pl

from ...core.cache import LazyValues
from .catalog import Catalog
from .event_log import EventLog
from .interactions import INTERACTION_SCHEMA, Interactions, LiveEvent, UserHistory, build_history, compute_decay

MAX_LIVE_NEIGHBORS = 500
"""How many of the latest live co-likes of an item are read."""


class LiveInteractions(Interactions):
    """The interactions at one moment. Later events don't show in them, though a later erasure does.

    Histories and like counts are read from the log. All else comes from `source_frame`, which is slow to put together.

    Args:
        log: The stored interactions, and the events since.
        catalog: The items at the same moment. Events with an item that it has removed are set aside.
        earlier: The interactions at the moment before.
    """

    def __init__(self, log: EventLog, catalog: Catalog, earlier: Interactions) -> None:
        self.item_count = len(catalog)
        self._log = log
        self._catalog = catalog
        self._event_count = len(log.events)
        self._like_change_count = len(log.like_times)
        self.like_cache = LazyValues()
        has_same_likes = self._like_change_count == getattr(earlier, "_like_change_count", 0)
        if has_same_likes and earlier.item_count == self.item_count:
            self.like_cache = earlier.like_cache

    @property
    def base(self) -> Interactions:
        """The stored interactions."""
        return self._log.stored

    @property
    def live_events(self) -> list[LiveEvent]:
        """The events that have arrived since the data was stored and that count, in the order of their arrival."""
        numbered = enumerate(self._log.events[: self._event_count], len(self.base))
        return [event for number, event in numbered if event and number not in self._log.dropped]

    @property
    def dropped_events(self) -> list[int]:
        """The positions in `base` of the events that have been erased or undone since."""
        return [number for number in list(self._log.dropped) if number < len(self.base)]

    def __len__(self) -> int:
        return len(self.base) + self._event_count - len(self._log.dropped)

    @cached_property
    def complete_frame(self) -> pl.DataFrame:
        """The events as one table, with those whose item was removed."""
        stored = self.base.source_frame
        if dropped := [number for number in list(self._log.dropped) if number < len(stored)]:
            stored = stored.filter(~pl.int_range(pl.len()).is_in(dropped))
        schema = {name: INTERACTION_SCHEMA[name] for name in LiveEvent._fields}
        live = pl.DataFrame(self.live_events, schema=schema, orient="row")
        live = live.select(name for name in schema if name in stored or live[name].count())
        return Interactions(pl.concat([stored, live], how="diagonal"), self.item_count).source_frame

    @cached_property
    def source_frame(self) -> pl.DataFrame:  # type: ignore[override]
        """The events as one table."""
        return self.complete_frame.filter(~pl.col("row").is_in(list(self._catalog.removed_rows)))

    def history(self, user: str | None) -> UserHistory:
        """Return a user's interactions, oldest first. An unknown user, or None, has none."""
        removed = self._catalog.removed_rows
        if user is None or not (self._log.has_changed(user) or removed):
            return self.base.history(user)
        events = self._log.read_user(user)
        is_kept = np.array([row not in removed for row in events.rows.tolist()], dtype=bool)
        events = events.select(is_kept & (events.numbers < len(self.base) + self._event_count))
        is_stored = events.numbers < len(self.base)
        reviews = np.full(len(is_stored), None)
        reviews[is_stored] = self.base.read_reviews(events.numbers[is_stored])
        reviews[~is_stored] = [self._log.read_cell(number, "text") for number in events.numbers[~is_stored].tolist()]
        times = self.base.to_seconds(events.times)
        return build_history(events.rows, reviews.tolist(), events.opinions, events.weights, times)

    @property
    def like_counts(self) -> np.ndarray:
        """How many users liked each item: integers or, with weighted events, sums of weights."""
        return self.like_cache("counts", self._count_likes)

    def _count_likes(self) -> np.ndarray:
        if not self._like_change_count and self.item_count == self.base.item_count:
            return self.base.like_counts
        rows, weights, _ = self._read_like_changes()
        is_whole = self.base.like_counts.dtype.kind == "i" and not (weights % 1).any()
        return self._add_changes(self.base.like_counts.astype(int if is_whole else float, copy=False), rows, weights)

    @property
    def median_like_count(self) -> float:
        """As in the stored interactions."""
        return self.base.median_like_count

    def compute_recent_likes(self, half_life_days: float) -> np.ndarray:
        """Return the like counts of `Interactions.compute_recent_likes`, with the live events."""
        rows, weights, times = self._read_like_changes()
        half_life = half_life_days * self.base.day_length
        latest = max(self.base.latest_time, times.max(initial=0))
        stored = self.base.compute_recent_likes(half_life_days) * compute_decay(
            self.base.latest_time, latest, half_life
        )
        return self._add_changes(stored, rows, weights * compute_decay(times, latest, half_life))

    def find_live_co_likes(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that live events have liked along with a row, with repeats, and the weight of each."""
        if row not in self._log.co_likes:
            return super().find_live_co_likes(row)
        partners, products = self._log.co_likes[row]
        end = len(partners)
        span = slice(max(end - MAX_LIVE_NEIGHBORS, 0), end)
        rows = np.array(partners[span])
        is_known = rows < self.item_count
        return rows[is_known], np.array(products[span])[is_known]

    def _read_like_changes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        log, count = self._log, self._like_change_count
        return np.array(log.like_rows[:count]), np.array(log.like_weights[:count]), np.array(log.like_times[:count])

    def _add_changes(self, stored: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        counts = np.pad(stored, (0, self.item_count - len(stored)))
        np.add.at(counts, rows, weights.astype(counts.dtype))
        counts[rows] = counts[rows].round(6).clip(min=0)  # a like that was taken back leaves no trace
        return counts
