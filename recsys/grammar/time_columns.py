"""The columns of years and of dates, and which of them a request means: "written in 1871", "added last week"."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from ...core.text import join_words
from ..catalog.catalog import Catalog
from ..text.tokens import STOP_WORDS, split_words, stem
from .lexicon import COMPARATORS, CUES, EVENTS, MONTHS, WORD_SETS
from .phrases import Phrase, Tokens
from .units import NumericColumns

_MAX_YEAR = 1_000_000
"""A cell may hold any number, and a day must fit in 64 bits."""
_ORIGINS = frozenset(("first", "release", "edition", "built"))
"""The events that an item is "from"."""
_ARRIVALS = _ORIGINS | {"added"}
"""The events that can stand in for one another, where a catalogue has only one of them."""
_OTHER_EVENTS = frozenset((*EVENTS.values(), "last", "end")) - _ORIGINS
_SUBJECTS = ("i", "ive", "we", "weve")
_QUALIFIERS = ("first", "last", "original")
_COMING = ("came", "come", "comes", "coming")
_MAX_EVENT_WORDS = 3
_COMPARATOR_WORDS = frozenset(word for key in COMPARATORS for word in key)


@dataclass(frozen=True, eq=False)
class TimeColumn:
    """A column of years or of dates, whose values run from the day `first` to the day `last`."""

    name: str
    has_days: bool
    events: frozenset[str]
    """What happened at that time, going by its name: keys of [events] in measures.toml, or stems of other words."""
    first: np.datetime64
    last: np.datetime64
    is_schedule: bool
    """Whether most of its dates are still to come, as those of concerts are."""

    @property
    def is_origin(self) -> bool:
        """Whether it tells when an item came into being, and not when it was listed or changed."""
        if not self.events.isdisjoint(_OTHER_EVENTS):
            return False
        return not (self.has_days and self.events) or not self.events.isdisjoint(_ORIGINS)

    def overlaps(self, first: date, last: date) -> bool:
        """Return whether some of the days from `first` to `last` lie among its values."""
        return bool(np.datetime64(first) <= self.last and self.first <= np.datetime64(last))


class TimeColumns(list[TimeColumn]):
    """A catalogue's columns of years and of dates.

    `same_dates` are those of a version of the catalogue with the same dates, which then are not read again.
    """

    def __init__(
        self, catalog: Catalog, numeric_columns: NumericColumns, same_dates: "TimeColumns | None" = None
    ) -> None:
        if same_dates is None:
            super().__init__(_describe_date_column(name, catalog) for name in catalog.date_columns)
        else:
            super().__init__(column for column in same_dates if column.has_days)
        for column in numeric_columns:
            if "year" in column.dimensions:
                years = np.clip([column.low, column.high + 1], -_MAX_YEAR, _MAX_YEAR)
                first, last = (np.datetime64(int(year) - 1970, "Y") for year in years)
                days = first.astype("datetime64[D]"), last.astype("datetime64[D]") - 1
                self.append(TimeColumn(column.name, False, _list_column_events(column.name), *days, False))
        self._events = frozenset(event for column in self for event in column.events)

    def find_events(self, tokens: Tokens, start: int, end: int) -> set[str]:
        """Return what the words around a span say happened at that time: {"first", "release"}."""
        positions = self.find_event_words(tokens, start, end)
        return set(filter(None, (self._read_event(tokens, position) for position in positions)))

    def find_event_words(self, tokens: Tokens, start: int, end: int) -> list[int]:
        """Return the positions of the words that say what happened at the time in a span.

        They may stand before an earlier time: "first published after 1980 and before 1990".
        """
        position = start - 1
        while position >= 0 and not self._read_event(tokens, position) and _is_skipped(tokens, position):
            position -= 1
        positions: list[int] = []
        while position >= 0 and len(positions) < _MAX_EVENT_WORDS:
            if self._read_event(tokens, position):
                positions.append(position)
            elif tokens.word(position) in _SUBJECTS:  # "the curry I made yesterday"
                return []
            elif tokens.word(position) not in ("was", "were", "just"):
                break
            position -= 1
        if tokens.word(end) in WORD_SETS.event_nouns:  # "a 2003 edition"
            positions.append(end)
        return positions

    def _read_event(self, tokens: Tokens, position: int) -> str | None:
        """Return the event that a word speaks of, or None: "release" for "aired"."""
        word = tokens.word(position)
        previous_word = tokens.word(position - 1)
        if word == "out":  # "came out" and "films out", but not "going out"
            return "release" if previous_word in ("", *_COMING) or CUES.get((previous_word,)) == "medium" else None
        if word in _COMING:
            return "release" if tokens.word(position + 1) == "out" else None
        if word in _QUALIFIERS:  # "first published", but not "my first in June"
            is_qualifying = tokens.word(position + 1) not in _QUALIFIERS and self._read_event(tokens, position + 1)
            if not is_qualifying:
                return None
        if event := EVENTS.get((word,)):
            return event
        return stem(word) if stem(word) in self._events else None

    def choose(self, events: set[str], first: date, last: date, needs_days: bool) -> tuple[TimeColumn, str] | None:
        """Return the column that a time is about, and what was assumed or "". Return None if no column can tell.

        Args:
            events: What the request says happened then.
            first: The first day that it allows.
            last: The last one.
            needs_days: Whether whole years can't express it.
        """
        best_overlap = max((len(events & column.events) for column in self), default=0)
        if best_overlap:
            candidates = [column for column in self if len(events & column.events) == best_overlap]
        elif events <= _ARRIVALS:
            candidates = self._list_stand_ins(events, needs_days)
        else:
            candidates = []
        # The column `year` that a release date gives is named for nothing, but is as good for whole years.
        if not needs_days and candidates and all(column.has_days and column.is_origin for column in candidates):
            candidates = [column for column in self if not column.has_days and not column.events] or candidates
        if not candidates:
            return None

        def precedence(column: TimeColumn) -> tuple:
            is_plainly_meant = not events and "first" in column.events
            is_side = not column.is_origin and "added" not in column.events
            misses = not column.overlaps(first, last)
            return is_side, column.has_days != needs_days, misses, not is_plainly_meant, len(column.events - events)

        chosen = min(candidates, key=precedence)
        rivals = [column.name for column in candidates if not _are_one_time(column, chosen)]
        if rivals:
            return chosen, f"it could also mean {join_words(rivals, 'or')}"
        is_stand_in = not best_overlap and (not chosen.is_origin or "added" in events)
        return chosen, "no other column comes closer" if is_stand_in and len(self) + len(events) > 1 else ""

    def _list_stand_ins(self, events: set[str], needs_days: bool) -> list[TimeColumn]:
        """Return the columns for a time whose words name none: those of the items' origin, if they can tell."""
        origins = [column for column in self if column.is_origin]
        if "edition" in events:
            origins = [column for column in origins if "first" not in column.events] or origins
        lacks_days = needs_days and not any(column.has_days for column in origins)
        if origins and (events or not lacks_days):
            return origins
        others = [column for column in self if not events or "added" in column.events]
        return [column for column in others if column.has_days and needs_days] or origins or others


def mark_event_words_as_filler(phrases: list[Phrase], tokens: Tokens, columns: TimeColumns) -> None:
    """Keep the "originally" of "originally published before 1970" out of the query."""
    names = {column.name for column in columns}
    positions = set()
    for phrase in phrases:
        if phrase.kind == "quantity" and phrase.fields[0] in names:
            positions.update(columns.find_event_words(tokens, phrase.first, phrase.end))
            if tokens.word(phrase.first - 1) in ("new", "date"):  # "new this month", "release date after June"
                positions.add(phrase.first - 1)
    for phrase in phrases:
        if phrase.first in positions and phrase.end == phrase.first + 1:
            is_verb = tokens.word(phrase.first).endswith("ed")  # a column `status` may have the value Released
            if phrase.kind in ("word", "unchecked") or (phrase.kind == "value" and is_verb):
                phrase.kind = "filler"
                phrase.fields = ()


def _describe_date_column(name: str, catalog: Catalog) -> TimeColumn:
    cells = catalog.column(name).drop_nulls()
    is_schedule = (cells >= date.today().isoformat()).sum() > len(cells) / 2
    first, last = np.datetime64(str(cells.min())), np.datetime64(str(cells.max()))
    return TimeColumn(name, True, _list_column_events(name), first, last, is_schedule)


def _list_column_events(name: str) -> frozenset[str]:
    words = [word for word in split_words(name) if word not in STOP_WORDS and word not in WORD_SETS.time_nouns]
    return frozenset(EVENTS.get((word,)) or stem(word) for word in words)


def _is_skipped(tokens: Tokens, position: int) -> bool:
    """Return whether a word may stand between an event and its time: a link, or a part of an earlier time."""
    word = tokens.word(position)
    is_time = word[0].isdigit() or (word,) in MONTHS or word in (*WORD_SETS.time_nouns, "last")
    return is_time or word in WORD_SETS.time_links or word in _COMPARATOR_WORDS


def _are_one_time(first: TimeColumn, second: TimeColumn) -> bool:
    """Return whether two columns are the same, or are a date and its year."""
    if first.has_days == second.has_days:
        return first is second
    return first.is_origin and second.is_origin and ("first" in first.events) == ("first" in second.events)
