"""A table as its user gave it, and the reader of those that are saved as text."""

import codecs
import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NoReturn

import polars as pl
import polars.selectors as cs
from charset_normalizer import from_bytes

from ....core.errors import RecgraphError
from ...text.column_names import MAX_HEADER_ROWS, ColumnAliases, find_column, find_header_row, normalize_column_name
from . import limits

ROW_NUMBER = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""
SEPARATORS = ",;\t|"
DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True)
class Table:
    """Cells are trimmed text, or null. A format that has types may leave numbers, times and lists as they are."""

    name: str
    frame: pl.DataFrame
    separator: str = ","
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    """These two settle what the cells leave open."""
    original_names: Mapping[str, str] = field(default_factory=dict)
    """Each column's name as the file spells it."""

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if name != ROW_NUMBER]

    def original_name(self, column: str) -> str:
        return self.original_names.get(column, column)

    def resolve_columns(self, required: ColumnAliases, optional: ColumnAliases | None = None) -> "Table":
        """The table with each known column under our name for it. The required ones must be there."""
        renames: dict[str, str] = {}
        for name, aliases in {**required, **(optional or {})}.items():
            if found := find_column([column for column in self.columns if column not in renames], aliases):
                renames[found] = name
            elif name in required:
                self.raise_missing_column(aliases[0])
        return self.rename_columns(renames)

    def rename_columns(self, renames: Mapping[str, str]) -> "Table":
        """A column whose name another takes is kept, as `other_` and that name."""
        names = dict(renames)
        for name in renames.values():
            if name in self.frame and name not in renames:
                names[name] = _free(f"other_{name}", self.columns)
        written = {names.get(name, name): self.original_name(name) for name in self.columns}
        return replace(self, frame=self.frame.rename(names), original_names=written)

    def require_values(self, *columns: str) -> "Table":
        for name in columns:
            if self.frame[name].has_nulls():
                row = self.frame.filter(pl.col(name).is_null())[ROW_NUMBER][0]
                raise RecgraphError(f"{self.name}, row {row}: the {name} is empty. Fill it in, or remove the row.")
        return self

    def text_column(self, name: str, between: str = "|") -> pl.Series:
        """The column as it would be saved in a CSV file."""
        return _as_text(self.frame[name], between)

    def raise_bad_cell(self, column: str, bad: pl.Series, problem: str) -> NoReturn:
        first = self.frame.filter(bad).row(0, named=True)
        cell = str(first[column])
        shown = cell if len(cell) <= 80 else f"{cell[:80]}..."
        raise RecgraphError(
            f"{self.name}, row {first[ROW_NUMBER]}: {self.original_name(column)} is {shown!r}, {problem}"
        )

    def raise_missing_column(self, wanted: str) -> NoReturn:
        found = ", ".join(repr(self.original_name(name)[:40]) for name in self.columns[:12])
        raise RecgraphError(
            f"{self.name} has no {wanted} column; its header has {found or 'no names'}. Name one {wanted}, "
            f"or import the file with --map {wanted}=COLUMN."
        )


def trim_cells(rows: pl.LazyFrame) -> pl.DataFrame:
    """With no space around a cell's text, and no empty text."""
    return rows.with_columns(cs.string().str.strip_chars().replace("", None)).collect(engine="streaming")


def cast_or_null(cells: pl.Series, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """Null where a cell is not of the type. Unlike a series's own cast, it uses every core."""
    return cells.to_frame().lazy().cast(dtype, strict=False).collect(engine="streaming").to_series()


def build_table(
    name: str, body: pl.DataFrame, header: Sequence[str | None], first_row: int, separator: str = ","
) -> Table:
    """The trimmed rows under a header. Columns with no name and rows with no cell go."""
    names = [normalize_column_name(cell or "") or f"#{position}" for position, cell in enumerate(header)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RecgraphError(f"{name} has two columns named {twice[0]!r}. Rename one.")
    written = {new: old or "" for new, old in zip(names, header, strict=True) if not new.startswith("#")}
    frame = body.rename(dict(zip(body.columns, names, strict=True))).select(pl.col(name) for name in written)
    frame = frame.with_row_index(ROW_NUMBER, first_row)
    if written and all(frame[name].has_nulls() for name in written):
        frame = frame.filter(pl.any_horizontal(pl.exclude(ROW_NUMBER).is_not_null()))
    table = Table(name, frame, separator, original_names=written)
    for column in frame.select(cs.string()):
        if (long := column.str.len_bytes() > limits.MAX_CELL_BYTES).any():
            limit = f"{limits.MAX_CELL_BYTES // limits.MB} MB"
            table.raise_bad_cell(
                column.name, long, f"which is over the limit of {limit} a cell. Shorten it, or close its quote."
            )
    return table


def read_text(path: Path) -> str:
    return read_utf8(path).decode()


def read_utf8(path: Path) -> bytes:
    """A text file's content in UTF-8, with plain line ends."""
    # Left to choose among all code pages, the detector takes MovieLens's Latin-1 for Central European.
    text = from_bytes(limits.read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise RecgraphError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    data = bytes(text.raw if text.encoding == "utf_8" else str(text).encode()).removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def require_content(path: Path, data: bytes) -> bytes:
    if not data or data.isspace():
        raise RecgraphError(f"{path} is empty. Check that it was saved or copied whole.")
    return data


def read_csv(path: Path, required: ColumnAliases) -> Table:
    """The header is the first line that names the required columns; lines above it are a title."""
    data = require_content(path, read_utf8(path))
    limits.check_line_lengths(path, data)
    lines = [line.decode() for line in islice(io.BytesIO(data), MAX_HEADER_ROWS)]
    above = find_header_row([re.split(f"[{SEPARATORS}]", line[:100_000]) for line in lines], required)
    separator = _separator(lines[above])
    try:
        rows = pl.scan_csv(data, has_header=False, separator=separator, skip_lines=above, infer_schema=False)
        limits.check_shape(path, 0, rows.collect_schema().len())
        cells = trim_cells(rows) if _may_be_padded(data, separator) else rows.collect()
    except pl.exceptions.PolarsError as error:
        raise RecgraphError(
            f"{path}{_uneven_row(data, separator, above)} has more cells than its header, or a stray quote. "
            f'Put quotes around a cell that holds {separator!r}, and write a quote inside it as "".'
        ) from error
    return build_table(path.name, cells.slice(1), cells.row(0), above + 2, separator)


def _may_be_padded(data: bytes, separator: str) -> bool:
    """A log of ids and numbers has no space or quote at all, and trimming it would take as long as parsing it."""
    return any(mark.encode() in data for mark in ' "\t\v\f'.replace(separator, "")) or not data.isascii()


def _separator(header: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = []  # so that the commonest wins, as in `Name;Price, net;Brand`
    try:
        return sniffer.sniff(header[:10_000], SEPARATORS).delimiter
    except csv.Error:  # there is one column
        return ","


def _uneven_row(data: bytes, separator: str, above: int) -> str:
    rows = csv.reader(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8"), above, None), delimiter=separator)
    try:
        width = len(next(rows))
        return next((f", row {number}," for number, cells in enumerate(rows, above + 2) if len(cells) > width), "")
    except csv.Error:
        return ""


def _as_text(cells: pl.Series, between: str) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    if isinstance(cells.dtype, pl.List | pl.Array) and not cells.dtype.inner.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join(between)
    elif cells.dtype.is_nested():
        parts = [between.join(_leaves(cell)) for cell in cells.to_list()]
        cells = pl.Series(cells.name, parts, pl.String)
    elif cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")  # pandas makes ids 1.0 when one is missing
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def _leaves(cell: object) -> list[str]:
    """The texts and numbers in a nested cell. Of an object that has a `name`, only that."""
    if isinstance(cell, dict):
        cell = cell.get("name") or list(cell.values())
    if isinstance(cell, list):
        return [leaf for part in cell for leaf in _leaves(part)]
    return [] if cell is None else [str(cell)]


def _free(name: str, taken: Sequence[str]) -> str:
    return _free(f"other_{name}", taken) if name in taken else name
