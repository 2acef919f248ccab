"""A stored catalogue with live edits on top. Making one costs the same however many items there are."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from ...core.cache import LazyValues
from ..text.posting_edits import copy_with_rows
from ..text.tokens import fold_text
from .catalog import Catalog
from .edit_log import STATUS, EditLog, RowState
from .variants import SHARED_STOCK, Variants

T = TypeVar("T")
_KEPT_REVISIONS = 4
"""How many versions of each derived value are kept, for the requests that began before the latest edits."""
_COLUMN_ROLES = (
    "date_columns",
    "people_columns",
    "flag_columns",
    "_descriptive_columns",
    "label_columns",
    "facet_columns",
    "prose_columns",
)
"""What is inferred from all items at once, and so stays as it is in the stored catalogue."""


class _Revision(NamedTuple):
    """A derived value, which is known to hold from one version to another."""

    first_version: int
    last_version: int
    value: Any


class LiveCatalog(Catalog):
    """One version of an edited catalogue. It never changes, and derives what it can from the versions before it.

    The columns keep the types and the roles that were inferred for the stored catalogue.

    Args:
        base: The stored catalogue.
        edits: The edits. This is their latest version.
        variant_edits: Those of the base's `variant_catalog`, if it has variants.
        earlier: An earlier version with the same base, whose derived values this one shares.
    """

    def __init__(
        self, base: Catalog, edits: EditLog, variant_edits: EditLog | None = None, earlier: Catalog | None = None
    ) -> None:
        self._base = base
        self._edits = edits
        self._version = edits.version
        self._size = edits.size
        self._lazy = LazyValues()
        self._derived: dict[Hashable, Any] = {}
        self._revisions: dict[Hashable, list[_Revision]] = {}
        earlier_variants = None
        if isinstance(earlier, LiveCatalog):
            self._revisions = earlier._revisions
            earlier_variants = earlier._variant_catalog
        self._variant_catalog: LiveCatalog | None = None
        if variant_edits and base.variants:
            self._variant_catalog = LiveCatalog(base.variant_catalog, variant_edits, earlier=earlier_variants)
        self.aliases = base.aliases
        self.column_types = base.column_types
        self.is_large = base.is_large
        self.index_dir = None
        for name in _COLUMN_ROLES:
            setattr(self, name, getattr(base, name))

    @property
    def base(self) -> Catalog:
        """The stored catalogue."""
        return self._base

    @property
    def lowercase_words(self) -> set[str]:
        """As in the stored catalogue."""
        return self._base.lowercase_words

    @property
    def person_name_words(self) -> set[str]:
        """As in the stored catalogue."""
        return self._base.person_name_words

    def derive(
        self, name: Hashable, columns: Collection[str], load: Callable[[], T], revise: Callable[[T, np.ndarray], T]
    ) -> T:
        """Return a value as `Catalog.derive` describes, by revising the latest one that is not newer than this."""
        if name in self._derived:
            return self._derived[name]
        revisions = self._revisions.get(name, [])
        usable = [revision for revision in revisions if revision.first_version <= self._version]
        start = usable[-1] if usable else _Revision(0, 0, load())
        rows = self._edits.find_changed_rows(start.last_version, self._version, ["id", *columns])
        if len(rows):
            current = _Revision(self._version, self._version, revise(start.value, rows))
        else:
            current = start._replace(last_version=max(start.last_version, self._version))
        # Two threads may both get here. Then one's result is not kept, and no harm is done.
        others = [revision for revision in revisions if revision.first_version != current.first_version]
        self._revisions[name] = sorted([*others, current], key=lambda revision: revision[0])[-_KEPT_REVISIONS:]
        self._derived[name] = current.value
        return current.value

    def read_state(self, row: int) -> RowState:
        """Return all that the catalogue holds of a row."""
        return self._edits.find_state(row, self._version) or self._base.read_state(row)

    def _read_cells(self, row: int) -> Sequence[Any]:
        state = self._edits.find_state(row, self._version)
        if not state:
            return self._base._read_cells(row)
        return [state.cells.get(name) for name in ("id", *self.column_types)]

    def _list_cells(self, name: str, rows: np.ndarray) -> list[Any]:
        return [self.read_state(row).cells.get(name) for row in rows.tolist()]

    def column(self, name: str) -> pl.Series:
        """Return a column's cells."""

        def revise(cells: pl.Series, rows: np.ndarray) -> pl.Series:
            return _replace_cells(cells, rows, self._list_cells(name, rows), self._size)

        return self.derive(("column", name), [name], partial(self._base.column, name), revise)

    @cached_property
    def frame(self) -> pl.DataFrame:  # type: ignore[override]
        """All cells. Putting them together takes a pass over each column that has changed."""
        return pl.DataFrame([self.column(name) for name in ("id", *self.column_types)])

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """Return the cells of some rows."""
        schema = self._base.frame.schema
        return pl.DataFrame([_build_series(name, self._list_cells(name, rows), schema[name]) for name in schema])

    @cached_property
    def ids(self) -> list[str]:
        """The id of each row."""
        return self.derive("ids", [], lambda: self._base.ids, partial(self._revise_list, "id"))

    @cached_property
    def titles(self) -> list[str]:
        """The title of each row."""
        return self.derive("titles", ["title"], lambda: self._base.titles, partial(self._revise_list, "title"))

    def _revise_list(self, name: str, cells: list[str], rows: np.ndarray) -> list[str]:
        revised = cells + [""] * (self._size - len(cells))
        for row, cell in zip(rows.tolist(), self._list_cells(name, rows), strict=True):
            revised[row] = cell
        return revised

    @cached_property
    def rows(self) -> Mapping[str, int]:
        """The row of each id, except those of removed items."""
        return _RowsById(self._base.rows, self._edits.new_rows, self._size, self.removed_rows)

    @cached_property
    def alias_rows(self) -> Mapping[str, int]:
        """The row of each alias, except those of removed items."""
        return _RowsById(self._base.alias_rows, {}, self._size, self.removed_rows)

    @property
    def removed_rows(self) -> frozenset[int]:
        """The rows of the items that were removed. They are among the `hidden_rows` too."""

        def revise(removed: frozenset[int], rows: np.ndarray) -> frozenset[int]:
            changed = rows.tolist()
            return removed.difference(changed).union(row for row in changed if self.read_state(row).is_removed)

        return self.derive("removed", [STATUS], lambda: self._base.removed_rows, revise)

    @property
    def hidden_rows(self) -> np.ndarray:  # type: ignore[override]
        """The rows that are never recommended."""

        def revise(hidden: np.ndarray, rows: np.ndarray) -> np.ndarray:
            is_hidden = [self.read_state(row).is_hidden for row in rows.tolist()]
            return _replace_members(hidden, rows, rows[is_hidden])

        return self.derive("hidden", [STATUS], lambda: self._base.hidden_rows, revise)

    @cached_property
    def number_columns(self) -> dict[str, np.ndarray]:
        """The values of each number column, by row, with NaN for an empty cell."""

        def derive_numbers(name: str) -> np.ndarray:
            def revise(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
                return copy_with_rows(numbers, rows, np.array(self._list_cells(name, rows), dtype=float), self._size)

            return self.derive(("numbers", name), [name], lambda: self._base.number_columns[name], revise)

        return {name: derive_numbers(name) for name in self.columns_of_type("number")}

    @cached_property
    def rows_by_value(self) -> dict[str, dict[str, np.ndarray]]:
        """For each category column, the sorted rows that have each value. New values come last, and none is dropped."""
        return {name: self._derive_values(name).rows for name in self.columns_of_type("category", "categories")}

    @cached_property
    def value_spellings(self) -> dict[str, dict[str, list[str]]]:
        """For each category column, its values grouped by their form without case or accents."""
        return {name: self._derive_values(name).spellings for name in self.rows_by_value}

    def _derive_values(self, name: str) -> "_ColumnValues":
        def load() -> _ColumnValues:
            return _ColumnValues(0, len(self._base), self._base.rows_by_value[name], self._base.value_spellings[name])

        def revise(earlier: _ColumnValues, rows: np.ndarray) -> _ColumnValues:
            gained: dict[str, list[int]] = defaultdict(list)
            for row in rows.tolist():
                for value in _list_values(self.read_state(row), name):
                    gained[value].append(row)
            touched = dict.fromkeys(gained)
            for row in rows[rows < earlier.size].tolist():
                old_state = self._edits.find_state(row, earlier.version) or self._base.read_state(row)
                touched |= dict.fromkeys(_list_values(old_state, name))
            return earlier.revise(self._version, self._size, rows, {value: gained[value] for value in touched})

        return self.derive(("values", name), [name], load, revise)

    @cached_property
    def variants(self) -> Variants | None:  # type: ignore[override]
        """The cells in which the variants of an item differ."""
        stored = self._base.variants
        if not stored:
            return None
        frame = pl.DataFrame([self.variant_catalog.column(name) for name in ("id", *stored.columns)])
        if SHARED_STOCK in stored.frame:
            new_count = len(frame) - len(stored.frame)
            frame = frame.with_columns(stored.frame[SHARED_STOCK].extend_constant(False, new_count))
        return Variants(frame, stored.yes_values)

    @property
    def variant_catalog(self) -> Catalog:
        """The variants as a catalogue of their own. Only a catalogue with variants has it."""
        assert self._variant_catalog
        return self._variant_catalog

    @property
    def variant_owners(self) -> np.ndarray:
        """For each row of `variant_catalog`, the row of its item."""
        variants = self.variant_catalog

        def revise(owners: np.ndarray, rows: np.ndarray) -> np.ndarray:
            ids = [variants.item(row).id for row in rows]
            item_rows = [self._base.rows.get(item, self._edits.new_rows.get(item)) for item in ids]
            return copy_with_rows(owners, rows, np.array(item_rows), len(variants))

        return variants.derive("owners", [], lambda: self._base.variant_owners, revise)


class _RowsById(Mapping[str, int]):
    """The rows of the stored items and of the new ones, as one mapping that copies neither."""

    def __init__(self, stored: Mapping[str, int], new: Mapping[str, int], size: int, removed: frozenset[int]) -> None:
        self._stored = stored
        self._new = new
        self._size = size
        self._removed = removed

    def __getitem__(self, name: str) -> int:
        row = self._stored[name] if name in self._stored else self._new[name]
        if row >= self._size or row in self._removed:
            raise KeyError(name)
        return row

    def __contains__(self, name: Any) -> bool:
        row = self._stored.get(name, self._new.get(name))
        return row is not None and row < self._size and row not in self._removed

    def __iter__(self) -> Iterator[str]:
        return (name for name in [*self._stored, *self._new] if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _ColumnValues(NamedTuple):
    """The rows and the spellings of a category column's values, in one version of the catalogue."""

    version: int
    size: int
    rows: dict[str, np.ndarray]
    spellings: dict[str, list[str]]

    def revise(self, version: int, size: int, changed: np.ndarray, holders: Mapping[str, list[int]]) -> "_ColumnValues":
        """Return a later version, given which of the `changed` rows now hold each value that they hold or held."""
        rows = dict(self.rows)
        spellings = self.spellings
        if any(value not in rows for value in holders):
            spellings = dict(spellings)
        for value, holding_rows in holders.items():
            if value not in rows:
                rows[value] = np.zeros(0, int)
                spellings[fold_text(value)] = [*spellings.get(fold_text(value), []), value]
            rows[value] = _replace_members(rows[value], changed, np.array(holding_rows, dtype=int))
        return _ColumnValues(version, size, rows, spellings)


def _list_values(state: RowState, name: str) -> list[str]:
    cell = state.cells.get(name)
    if cell is None:
        return []
    return list(dict.fromkeys(cell)) if isinstance(cell, list) else [cell]


def _replace_members(members: np.ndarray, changed: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return a sorted set of rows in which, of the `changed` rows, just the `kept` ones are members."""
    positions = members.searchsorted(changed)
    is_member = members.searchsorted(changed, "right") > positions
    others = np.delete(members, positions[is_member])
    return np.insert(others, others.searchsorted(kept), kept)


def _build_series(name: str, cells: list[Any], dtype: pl.DataType) -> pl.Series:
    """Return the cells in the column's type, or as floats if a column of whole numbers gains a fraction."""
    if dtype.is_numeric() and (dtype.is_float() or any(isinstance(cell, float) for cell in cells)):
        return pl.Series(name, cells, pl.Float64, strict=False)
    return pl.Series(name, cells, dtype)


def _replace_cells(column: pl.Series, rows: np.ndarray, cells: list[Any], size: int) -> pl.Series:
    """Return a column of this size, with new cells in some rows. All rows beyond its end must be among them."""
    edited = _build_series(column.name, cells, column.dtype)
    sources = np.arange(size, dtype=np.uint32)
    sources[rows] = len(column) + np.arange(len(rows))
    return pl.concat([column.cast(edited.dtype), edited]).gather(sources)
