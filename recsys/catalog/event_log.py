"""The events that have arrived since a data set was stored, with what rankers need to count them at once."""

from array import array
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .interactions import Interactions, LiveEvent

CO_LIKE_WINDOW = 50
"""A new like is paired with this many of the user's latest."""


class UserEvents(NamedTuple):
    """One user's events, oldest first, as arrays of the same length."""

    numbers: np.ndarray
    """Each event's position among the stored events, followed by the live ones."""
    rows: np.ndarray
    times: np.ndarray
    weights: np.ndarray
    opinions: np.ndarray

    def select(self, mask: np.ndarray) -> "UserEvents":
        """Return some of the events."""
        return UserEvents(*(column[mask] for column in self))

    def find_like(self, row: int) -> tuple[float, float]:
        """Return the weight of the heaviest like of a row, and the time of the latest; or zeros if it has none."""
        is_like = (self.rows == row) & (self.opinions > 0)
        return float(self.weights[is_like].max(initial=0)), float(self.times[is_like].max(initial=0))


class EventLog:
    """Live events in the order of their arrival. One thread at a time may change it, while any number read.

    Args:
        stored: The stored interactions.

    Attributes:
        events: Every event, or None in the place of one that was erased.
        dropped: The numbers of the events that no longer count: erased ones, and purchases that were undone.
        like_rows: With `like_weights` and `like_times`, the changes to the like counts. A weight may be negative.
        co_likes: For each row, the rows that a user liked along with it, and the product of the two weights.
    """

    def __init__(self, stored: Interactions) -> None:
        self.stored = stored
        self.events: list[LiveEvent | None] = []
        self.dropped: set[int] = set()
        self.like_rows = array("q")
        self.like_weights = array("d")
        self.like_times = array("d")
        self.co_likes: dict[int, tuple[array[int], array[float]]] = defaultdict(lambda: (array("i"), array("f")))
        self._by_user: dict[str, UserEvents] = {}
        self._undone_by_user: dict[str, list[UserEvents]] = defaultdict(list)

    @property
    def has_changes(self) -> bool:
        """Whether any user's events are other than the stored ones."""
        return bool(self._by_user)

    @property
    def changed_users(self) -> list[str]:
        """The users whose events are other than the stored ones."""
        return list(self._by_user)

    def list_deliveries(self, user: str, row: int) -> list[tuple[int, float]]:
        """Return the number and the time of each of a user's events with a row, also of purchases that were undone."""
        deliveries: list[tuple[int, float]] = []
        for events in (self.read_user(user), *self._undone_by_user.get(user, ())):
            has_row = events.rows == row
            deliveries += zip(events.numbers[has_row].tolist(), events.times[has_row].tolist(), strict=True)
        return deliveries

    def read_user(self, user: str) -> UserEvents:
        """Return the user's stored and live events that count."""
        if user in self._by_user:
            return self._by_user[user]
        return UserEvents(*self.stored.read_events(user))

    def has_changed(self, user: str | None) -> bool:
        """Return whether the user's events are other than the stored ones."""
        return user in self._by_user

    def read_cell(self, number: int, column: str) -> Any:
        """Return a cell of the event with this number, or None if it is empty."""
        if number >= len(self.stored):
            event = self.events[number - len(self.stored)]
            return getattr(event, column, None)
        frame = self.stored.source_frame
        return frame[column].slice(int(number), 1).to_list()[0] if column in frame else None

    def append(self, event: LiveEvent, undone: int | None = None) -> None:
        """Add an event.

        Args:
            event: It joins the user's history at its time, which need not be the latest.
            undone: The number of the purchase that it returns or cancels, if any.
        """
        before = self.read_user(event.user)
        opinion = self.stored.classify_event(event.event, event.weight, event.rating)
        cells = (len(self.stored) + len(self.events), event.row, event.time, event.weight, opinion)
        position = before.times.searchsorted(event.time, "right")
        columns = zip(before, cells, strict=True)
        after = UserEvents(*(np.concatenate([old[:position], [new], old[position:]]) for old, new in columns))
        if undone is not None:
            self._undone_by_user[event.user].append(after.select(after.numbers == undone))
            after = after.select(after.numbers != undone)
            self.dropped.add(undone)
        self.events.append(event)
        self._by_user[event.user] = after

        old_like, new_like = before.find_like(event.row), after.find_like(event.row)
        if new_like != old_like:
            self._change_likes(event.row, -old_like[0], old_like[1])
            self._change_likes(event.row, *new_like)
        if new_like[0] > old_like[0]:
            self._pair_with_likes(event.row, new_like[0] - old_like[0], before)

    def erase(self, user: str) -> None:
        """Drop all of a user's events, stored and live."""
        erased = self.read_user(user)
        for row in np.unique(erased.rows).tolist():
            weight, time = erased.find_like(row)
            self._change_likes(row, -weight, time)
        self.dropped.update(erased.numbers.tolist())
        self._by_user[user] = erased.select(np.zeros(len(erased.rows), bool))
        for events in (erased, *self._undone_by_user.pop(user, ())):
            for number in events.numbers[events.numbers >= len(self.stored)].tolist():
                self.events[number - len(self.stored)] = None

    def _change_likes(self, row: int, weight: float, time: float) -> None:
        if weight:
            self.like_rows.append(row)
            self.like_weights.append(weight)
            self.like_times.append(time)

    def _pair_with_likes(self, row: int, weight: float, events: UserEvents) -> None:
        is_other_like = (events.opinions > 0) & (events.rows != row)
        rows, weights = (column[is_other_like][-CO_LIKE_WINDOW:].tolist() for column in (events.rows, events.weights))
        heaviest = dict(sorted(zip(rows, weights, strict=True)))
        if not heaviest:
            return
        products = [weight * other_weight for other_weight in heaviest.values()]
        # A reader counts the partners, so each one's product is there before it.
        self.co_likes[row][1].extend(products)
        self.co_likes[row][0].extend(heaviest)
        for other, product in zip(heaviest, products, strict=True):
            partners, partner_products = self.co_likes[other]
            partner_products.append(product)
            partners.append(row)
