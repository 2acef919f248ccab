"""Checks a batch of events against the data, and turns those that are not repeats into entries of the journal."""

import time
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from ....core.errors import RecgraphError, format_choices
from ....core.notes import Note
from ...catalog.event_log import EventLog
from ...catalog.interactions import DEFAULT_MAX_RATING, MAX_EPOCH_SECONDS, Interactions, LiveEvent
from ...text.column_names import normalize_column_name
from ..dataset import Dataset
from ..event_weights import (
    CANCELLATION_EVENTS,
    DEFAULT_EVENT_WEIGHTS,
    PURCHASE_EVENTS,
    RETURN_EVENTS,
    resolve_event_weights,
)
from ..import_options import Option, get_values
from ..io.interaction_columns import list_header_aliases, map_interaction_columns
from ..io.numbers import parse_numbers, parse_timestamps
from ..io.table import ROW_NUMBER, Table
from .batches import Row, blame_row, read_batch
from .cells import is_blank, parse_number, parse_text, quote
from .journal import Entry, hash_user

KEYS = ("user", "item", "event", "time", "request_id", "order", "rating", "text")
REPEAT_WINDOW_SECONDS = 600
"""An event without a time repeats an equal one that came no longer ago than this."""
MAX_NAME_LENGTH = 2000
_MAX_CLOCK_LEAD_SECONDS = 24 * 3600
_TIME_RESOLUTION_SECONDS = 0.001
_DAY_NUMBERS = (32_874, 70_000)
"""From 1990 to 2091, as a spreadsheet counts days."""
_MIN_CALENDAR_SECONDS = 100_000_000
"""Smaller times only give the events' order."""
_TYPO_SIMILARITY = 0.85
_RATING_EVENTS = ("rating", "rate", "rated", "review")
_LIVE_WEIGHTS = dict.fromkeys(CANCELLATION_EVENTS, 0.0)
"""An import drops these events with the purchases that they undo. Live, they stay, so that a repeat is recognised."""


@dataclass
class EventBatch:
    """A batch that has passed its checks."""

    entries: list[Entry] = field(default_factory=list)
    identities: set[Hashable] = field(default_factory=set)
    """What tells each of the new events from all others."""
    repeated_count: int = 0
    notes: list[Note] = field(default_factory=list)


class EventWeights:
    """The weight of each kind of event: as in the stored interactions, or else as an import would have given it."""

    def __init__(self, stored: Interactions, options: Sequence[Option]) -> None:
        self._given = get_values(options, "weight")
        self._stored: dict[str, float] = {}
        if "weight" in stored.source_frame and "event" in stored.source_frame:
            weights = stored.source_frame.group_by("event").agg(pl.max("weight")).drop_nulls()
            self._stored = {normalize_column_name(event): weight for event, weight in weights.iter_rows()}
        self._known = {*self._stored, *DEFAULT_EVENT_WEIGHTS, *_LIVE_WEIGHTS, *_RATING_EVENTS}
        self._known.update(map(normalize_column_name, self._given))
        self._resolved: dict[str, float] = dict(self._stored)

    def resolve(self, event: str) -> tuple[float, list[Note]]:
        """Return an event's weight, with a note if its kind is unknown. Raise `RecgraphError` for a typo."""
        name = normalize_column_name(event)
        if name in self._resolved:
            return self._resolved[name], []
        if name not in self._known and (near := get_close_matches(name, self._known, 1, _TYPO_SIMILARITY)):
            raise RecgraphError(f"No event is called {quote(event)}. Did you mean {near[0]!r}?")
        weights, _ = resolve_event_weights(pl.Series([*self._stored, name]), _LIVE_WEIGHTS | self._given)
        weight = float(np.float32(max(min(weights[name], 1.0), -1.0)))  # as it will be stored
        if name not in self._known:
            _, notes = resolve_event_weights(pl.Series([event]), {})
            return weight, notes
        self._resolved[name] = weight
        return weight, []


def read_events(batch: Any, options: Sequence[Option]) -> list[Row]:
    """Return the rows of a batch of events, which is as `read_batch` takes it."""
    mapped = get_values(options, "map")

    def parse(table: Table) -> pl.DataFrame:
        present = {role: column for role, column in mapped.items() if normalize_column_name(column) in table.columns}
        table = map_interaction_columns(table, None, present).rename_columns({"id": "item"})
        parsers = {"time": parse_timestamps, "rating": parse_numbers}
        parsed = [parser(table, name) for name, parser in parsers.items() if name in table.frame]
        return table.frame.select(ROW_NUMBER, *table.columns).with_columns(parsed)

    header = list_header_aliases([mapped["user"]] if "user" in mapped else [])
    return read_batch(batch, "events", header, options, parse)


def check_events(
    rows: Sequence[Row], dataset: Dataset, log: EventLog, weights: EventWeights, accepted: Container[Hashable]
) -> EventBatch:
    """Return the entries of the events that are new.

    Args:
        rows: From `read_events`.
        dataset: The latest snapshot.
        log: Its events.
        weights: For this data set.
        accepted: The `identities` of the other batches that are stored with this one.

    Raises:
        RecgraphError: If a row is bad. It names the row.
    """
    batch = EventBatch()
    now = time.time()
    for row in rows:
        with blame_row(row, ("user", "item")):
            body = _parse_event(row.cells, dataset, now)
            item_row = _find_item(body["item"], dataset)
            body["weight"], notes = weights.resolve(body["event"])
        body["item"] = dataset.catalog.ids[item_row]
        identity = tuple(sorted((body | {"event": normalize_column_name(body["event"])}).items()))
        if identity in accepted or identity in batch.identities or _is_repeat(body, item_row, log, now):
            batch.repeated_count += 1
            continue
        batch.identities.add(identity)
        batch.entries.append(Entry("event", hash_user(body["user"]), {"time": now} | body))
        batch.notes += [new for new in notes if new not in batch.notes]
    return batch


def find_undone_purchase(log: EventLog, event: LiveEvent) -> int | None:
    """Return the number of the purchase that a return or a cancellation undoes: the latest before it, of its order."""
    if event.weight > 0 or normalize_column_name(event.event) not in (*RETURN_EVENTS, *CANCELLATION_EVENTS):
        return None
    events = log.read_user(event.user)
    for number in events.numbers[(events.rows == event.row) & (events.times <= event.time)][::-1].tolist():
        is_purchase = normalize_column_name(log.read_cell(number, "event") or "purchase") in PURCHASE_EVENTS
        order = log.read_cell(number, "order")
        if is_purchase and (None in (order, event.order) or order == event.order):
            return number
    return None


def _parse_event(cells: Mapping[str, Any], dataset: Dataset, now: float) -> dict[str, Any]:
    for key in cells:
        if key not in KEYS:
            raise RecgraphError(f"An event has no {quote(key)}. {format_choices(str(key), KEYS)}")
    given = {key: value for key, value in cells.items() if not is_blank(value)}
    if "rating" in given:
        given.setdefault("event", "rating")
    for key in ("user", "item", "event"):
        if key not in given:
            raise RecgraphError(f"It has no {key}. Give a user, an item's id, and an event such as view or purchase.")
    body: dict[str, Any] = {key: parse_text(given[key], key) for key in given if key not in ("time", "rating")}
    for key, text in body.items():
        if key != "text" and len(text) > MAX_NAME_LENGTH:
            raise RecgraphError(f"{key} has {len(text):,} characters. Shorten it to {MAX_NAME_LENGTH:,} or fewer.")
    if "time" in given:
        body["time"] = _parse_past_time(given["time"], now)
        _check_not_day_number(body["time"], dataset.interactions.base)
    if "rating" in given:
        body["rating"] = parse_number(given["rating"], "rating")
        # A higher rating would stretch the scale by which all others are likes or dislikes.
        top = max(dataset.interactions.base.max_rating, DEFAULT_MAX_RATING)
        if not -top <= body["rating"] <= top:
            raise RecgraphError(f"The rating {body['rating']:g} is off the data's scale. Give one up to {top:g}.")
    return body


def parse_time(value: Any) -> float:
    """Return seconds since 1970, given those, milliseconds, or a date and time, which without a zone is in UTC."""
    if isinstance(value, date) or (isinstance(value, str) and not value.strip().replace(".", "", 1).isdecimal()):
        try:
            moment = datetime.fromisoformat(str(value).strip())
        except ValueError:
            raise RecgraphError(f"{quote(value)} is no time. Write it like 2024-04-03T14:30:00Z.") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    number = parse_number(value, "time")
    return number / 1000 if number > MAX_EPOCH_SECONDS else number


def _parse_past_time(value: Any, now: float) -> float:
    seconds = parse_time(value)
    if seconds > now + _MAX_CLOCK_LEAD_SECONDS:
        raise RecgraphError(f"The time {quote(value)} is in the future. Check the clock, or leave the time out.")
    return seconds


def _check_not_day_number(seconds: float, stored: Interactions) -> None:
    """Refuse a spreadsheet's number for a day, which as seconds lies in 1970, unless the stored times are as small."""
    first, last = _DAY_NUMBERS
    if first <= seconds <= last and not 0 < stored.latest_time < _MIN_CALENDAR_SECONDS:
        raise RecgraphError(
            f"The time {seconds:g} is in 1970, and may be a spreadsheet's number for a day. "
            "Write it like 2024-04-03T14:30:00Z, or in a file name its column date."
        )


def _find_item(name: str, dataset: Dataset) -> int:
    """Return an item's row. One that was removed since the last fold counts, since events arrive late."""
    catalog = dataset.catalog
    row = catalog.find_row(name)
    if row is None:
        row = next((removed for removed in catalog.removed_rows if catalog.ids[removed] == name), None)
    if row is None:
        raise RecgraphError("No item has this id. Check it, or add the item first.")
    return row


def _is_repeat(body: Mapping[str, Any], row: int, log: EventLog, now: float) -> bool:
    """Return whether the user has an event that this one can only be another delivery of."""
    scale = log.stored.convert_time(1)
    for number, event_time in log.list_deliveries(body["user"], row):
        age = body.get("time", now) - event_time / scale
        references = [(body.get(key), log.read_cell(number, key)) for key in ("request_id", "order")]
        if "time" in body:
            is_same = abs(age) < _TIME_RESOLUTION_SECONDS
            is_same &= all(None in (given, known) or given == known for given, known in references)
        else:
            is_same = all(given == known for given, known in references)
            is_same &= age < REPEAT_WINDOW_SECONDS or any(given for given, _ in references)
        known_event = log.read_cell(number, "event") or body["event"]
        is_same &= normalize_column_name(known_event) == normalize_column_name(body["event"])
        if is_same and log.read_cell(number, "rating") == body.get("rating"):
            return True
    return False
