"""The changes made to a catalogue's items since it was stored, from which any of its versions can be read."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

STATUS = "#status"
"""Stands among an edit's columns if the item was hidden, shown, removed or brought back."""


class RowState(NamedTuple):
    """An item as an edit left it."""

    cells: Mapping[str, Any]
    """Every column's cell, with the `id`."""
    is_hidden: bool = False
    is_removed: bool = False


class EditLog:
    """An append-only list of edits. Version n of the catalogue has the first n of them.

    One thread at a time may append, while any number read. A row keeps its number: a new item gets the next one, and
    a removed item keeps its own, in case it comes back.

    Args:
        stored_size: The number of rows in the stored catalogue.
    """

    def __init__(self, stored_size: int) -> None:
        self.size = stored_size
        """The number of rows in the latest version."""
        self.new_rows: dict[str, int] = {}
        """The row of each id that the stored catalogue lacks."""
        self._edits: list[tuple[int, Collection[str]]] = []
        self._states: dict[int, list[tuple[int, RowState]]] = {}

    @property
    def version(self) -> int:
        """The latest version."""
        return len(self._edits)

    def append(self, row: int, state: RowState, changed_columns: Collection[str]) -> None:
        """Record an item's new state. The row `size` adds an item."""
        self._states.setdefault(row, []).append((self.version + 1, state))
        self._edits.append((row, changed_columns))
        if row == self.size:
            self.new_rows[state.cells["id"]] = row
            self.size += 1

    def find_state(self, row: int, version: int) -> RowState | None:
        """Return a row's state in a version, or None if it is still as it was stored."""
        states = self._states.get(row)
        if not states:
            return None
        count = bisect_right(states, version, key=lambda versioned: versioned[0])
        return states[count - 1][1] if count else None

    def find_changed_rows(self, since: int, until: int, columns: Collection[str]) -> np.ndarray:
        """Return the sorted rows in which any of the columns changed between two versions. All do in a new row."""
        wanted = set(columns)
        rows = {row for row, changed_columns in self._edits[since:until] if not wanted.isdisjoint(changed_columns)}
        return np.array(sorted(rows), dtype=int)
