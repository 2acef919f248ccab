"""Reads a batch of live writes, which may be dictionaries, a frame or a file."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ....core.errors import RecgraphError
from ...text.column_names import ColumnAliases
from ..import_options import Option, get_values
from ..io.formats import read_table, table_from_frame
from ..io.table import ROW_NUMBER, Table


class Row(NamedTuple):
    """One row of a batch."""

    label: str
    """What a message calls it."""
    cells: Mapping[str, Any]


def read_batch(
    batch: Any, noun: str, header: ColumnAliases, options: Sequence[Option], parse: Callable[[Table], pl.DataFrame]
) -> list[Row]:
    """Return a batch's rows. A table's empty cells are left out, as not given.

    Args:
        batch: A dictionary, a list of them, a Polars or pandas frame, or a file's path.
        noun: What the rows are, in the plural.
        header: The columns by which a file's header is recognised.
        options: The kept import options of this part, which say how dates and decimals are written.
        parse: Renames and parses a table's columns.
    """
    if isinstance(batch, Mapping):
        batch = [batch]
    if isinstance(batch, list | tuple | Iterator):
        return [_check_row(f"Row {number} of the {noun}", cells) for number, cells in enumerate(batch, 1)]
    if isinstance(batch, str | os.PathLike):
        table = read_table(Path(batch).expanduser(), header)
    else:
        table = table_from_frame(f"the {noun}", batch)
    date_order, decimal_mark = (get_values(options, flag).get("") for flag in ("dates", "decimal"))
    table = replace(table, date_order=date_order, decimal_mark=decimal_mark)
    rows = []
    for cells in parse(table).iter_rows(named=True):
        label = f"Row {cells.pop(ROW_NUMBER)} of {table.name}"
        rows.append(Row(label, {name: cell for name, cell in cells.items() if cell is not None}))
    return rows


@contextmanager
def blame_row(row: Row, keys: Collection[str] = ("id",)) -> Iterator[None]:
    """Put the row, and its cells under `keys`, before the message of a `RecgraphError`."""
    try:
        yield
    except RecgraphError as error:
        named = ", ".join(f"{key} {str(row.cells[key])[:60]!r}" for key in keys if key in row.cells)
        label = f"{row.label} ({named})" if named else row.label
        raise RecgraphError(f"{label}: {error} Nothing was changed.") from None


def _check_row(label: str, cells: object) -> Row:
    if not isinstance(cells, Mapping):
        raise RecgraphError(f"{label} is no dictionary of columns and values. Nothing was changed.")
    try:
        repr(cells)  # which any later message may need
    except (ValueError, RecursionError):
        message = f"{label} holds a number that is too long, or a value nested too deeply. Nothing was changed."
        raise RecgraphError(message) from None
    return Row(label, cells)
