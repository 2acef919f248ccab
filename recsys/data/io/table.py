"""The `Table` class, which holds a user's table before its cells are parsed, and the CSV reader."""

import codecs
import csv
import io
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NoReturn

import polars as pl
import polars.selectors as cs
from charset_normalizer import from_bytes

from ....core.errors import RecgraphError
from ....core.notes import Note, note
from ...text.column_names import MAX_HEADER_ROWS, ColumnAliases, find_column, find_header_row, normalize_column_name
from . import limits, quotes

ROW_NUMBER = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""
SEPARATORS = ",;\t|"
DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]
_MAX_SHOWN_CELL_LENGTH = 80


@dataclass(frozen=True)
class Table:
    """A user's table, with normalised column names and each row's number in `ROW_NUMBER`.

    Cells are trimmed text, or null. A format that has types may leave numbers, times and lists as
    they are.
    """

    name: str
    """What messages call the table, such as its file's name."""
    frame: pl.DataFrame
    separator: str = ","
    date_order: DateOrder | None = None
    """How to read 03/04/2024, where no other cell settles it."""
    decimal_mark: DecimalMark | None = None
    """How to read 1.250, where no other cell settles it."""
    original_names: Mapping[str, str] = field(default_factory=dict)
    """Each column's name as the file spells it."""
    sheet: str | None = None
    """The workbook's sheet that it was read from."""
    notes: Sequence[Note] = ()
    """What was inferred in reading the file."""

    @property
    def columns(self) -> list[str]:
        """The names of the columns, without `ROW_NUMBER`."""
        return [name for name in self.frame.columns if name != ROW_NUMBER]

    def original_name(self, column: str) -> str:
        """Return a column's name as the file spells it."""
        return self.original_names.get(column, column)

    def format_type_option(self, column: str, column_type: str) -> str:
        """Return the `--type` option that declares a column's type, quoted for a shell."""
        return f"--type {shlex.quote(f'{self.original_name(column)}={column_type}')}"

    def copy_column(self, column: str, name: str) -> "Table":
        """Return the table with a column under a second name."""
        frame = self.frame.with_columns(pl.col(column).alias(name))
        return replace(self, frame=frame, original_names={**self.original_names, name: self.original_name(column)})

    def resolve_columns(
        self,
        required: ColumnAliases,
        optional: ColumnAliases | None = None,
    ) -> "Table":
        """Find columns by their aliases, and rename each to the key that its aliases are under.

        Raises:
            RecgraphError: If a required column is missing.
        """
        renames: dict[str, str] = {}
        for name, aliases in {**required, **(optional or {})}.items():
            unclaimed = [column for column in self.columns if column not in renames]
            match = find_column(unclaimed, aliases)
            if match:
                renames[match] = name
            elif name in required:
                self.raise_missing_column(aliases[0])
        return self.rename_columns(renames)

    def rename_columns(self, renames: Mapping[str, str]) -> "Table":
        """Rename columns. One whose name another takes is kept, as `other_` and that name."""
        new_names = dict(renames)
        for name in renames.values():
            if name in self.frame and name not in renames:
                free_name = f"other_{name}"
                while free_name in self.columns:
                    free_name = f"other_{free_name}"
                new_names[name] = free_name
        originals = {new_names.get(name, name): self.original_name(name) for name in self.columns}
        return replace(self, frame=self.frame.rename(new_names), original_names=originals)

    def require_values(self, *columns: str) -> "Table":
        """Return the table, or raise `RecgraphError` if one of these columns has an empty cell."""
        for name in columns:
            if self.frame[name].has_nulls():
                row = self.frame.filter(pl.col(name).is_null())[ROW_NUMBER][0]
                raise RecgraphError(f"{self.name}, row {row}: the {name} is empty. Fill it in, or remove the row.")
        return self

    def text_column(self, name: str, list_separator: str = "|") -> pl.Series:
        """Return a column as text, as it would be saved in a CSV file."""
        return _convert_to_text(self.frame[name], list_separator)

    def raise_bad_cell(self, column: str, is_bad: pl.Series, problem: str) -> NoReturn:
        """Raise a `RecgraphError` that shows a column's first bad cell and its row.

        Args:
            column: The column's name.
            is_bad: A boolean for each row.
            problem: The message's end, which follows the cell: "which is not a number. Correct it."
        """
        row = self.frame.filter(is_bad).row(0, named=True)
        cell = str(row[column])
        if len(cell) > _MAX_SHOWN_CELL_LENGTH:
            cell = f"{cell[:_MAX_SHOWN_CELL_LENGTH]}..."
        raise RecgraphError(f"{self.name}, row {row[ROW_NUMBER]}: {self.original_name(column)} is {cell!r}, {problem}")

    def raise_missing_column(self, column: str) -> NoReturn:
        """Raise a `RecgraphError` that names a missing column, and shows the header."""
        header = ", ".join(repr(self.original_name(name)[:40]) for name in self.columns[:12])
        raise RecgraphError(
            f"{self.name} has no {column} column; its header has {header or 'no names'}. "
            f"Name one {column}, or import the file with --map {column}=COLUMN."
        )


def trim_cells(rows: pl.LazyFrame) -> pl.DataFrame:
    """Strip the space around each text cell, and turn empty text into null."""
    trimmed = cs.string().str.strip_chars().replace("", None)
    return rows.with_columns(trimmed).collect(engine="streaming")


def cast_or_null(cells: pl.Series, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """Cast cells, with null where that fails. Unlike `Series.cast`, it uses every core."""
    return cells.to_frame().lazy().cast(dtype, strict=False).collect(engine="streaming").to_series()


def build_table(
    name: str, body: pl.DataFrame, header: Sequence[str | None], first_row: int, separator: str = ","
) -> Table:
    """Build a table from a header and its rows, without unnamed columns and empty rows.

    Args:
        name: What messages call the table.
        body: The rows under the header, already trimmed.
        header: A name for each of the body's columns, as the file spells it.
        first_row: The number that the body's first row has in the file.
        separator: The file's separator, which hints at its decimal mark.

    Raises:
        RecgraphError: If two columns have one name, or a cell is too large.
    """
    # An unnamed column gets a placeholder, which no normalised name can equal.
    names = [normalize_column_name(cell or "") or f"#{index}" for index, cell in enumerate(header)]
    duplicates = [column for column in names if names.count(column) > 1]
    if duplicates:
        raise RecgraphError(f"{name} has two columns named {duplicates[0]!r}. Rename one.")
    original_names = {}
    for column, cell in zip(names, header, strict=True):
        if not column.startswith("#"):
            original_names[column] = cell or ""

    frame = body.rename(dict(zip(body.columns, names, strict=True)))
    frame = frame.select(pl.col(column) for column in original_names)
    frame = frame.with_row_index(ROW_NUMBER, first_row)
    if original_names and all(frame[column].has_nulls() for column in original_names):
        frame = frame.filter(pl.any_horizontal(pl.exclude(ROW_NUMBER).is_not_null()))
    table = Table(name, frame, separator, original_names=original_names)

    for cells in frame.select(cs.string()):
        is_too_long = cells.str.len_bytes() > limits.MAX_CELL_BYTES
        if is_too_long.any():
            limit = f"{limits.MAX_CELL_BYTES // limits.MB} MB"
            problem = f"which is over the limit of {limit} a cell. Shorten it, or close its quote."
            table.raise_bad_cell(cells.name, is_too_long, problem)
    return table


def read_text(path: Path) -> str:
    """Return a text file's content, decoded as `read_utf8` describes."""
    return read_utf8(path).decode()


def read_utf8(path: Path) -> bytes:
    """Return a text file's content as UTF-8, with plain line ends and no byte-order mark.

    The file may be in UTF-8, UTF-16 or Windows-1252, and may be gzipped.
    """
    # Given all code pages to choose from, the detector takes MovieLens's Latin-1 for Central European.
    matches = from_bytes(limits.read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"])
    # It also ranks Windows-1252 first for UTF-8 whose only other character is a sign, such as a minus.
    text = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if text is None:
        raise RecgraphError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    data = bytes(text.raw) if text.encoding == "utf_8" else str(text).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def require_content(path: Path, data: bytes) -> bytes:
    """Return a file's data, or raise `RecgraphError` if it is empty or blank."""
    if not data or data.isspace():
        raise RecgraphError(f"{path} is empty. Check that it was saved or copied whole.")
    return data


def read_csv(path: Path, required: ColumnAliases) -> Table:
    """Read delimited text, detecting its encoding, its separator and how it escapes quotes.

    The header is the first line that names the `required` columns. Lines above it are a title.
    """
    data = require_content(path, read_utf8(path))
    limits.check_line_lengths(path, data)
    first_lines = [line.decode() for line in islice(io.BytesIO(data), MAX_HEADER_ROWS)]
    first_rows = [re.split(f"[{SEPARATORS}]", line[:100_000]) for line in first_lines]
    header_row = find_header_row(first_rows, required)
    separator = _detect_separator(first_lines[header_row])
    is_escaped = quotes.has_backslash_quotes(path, data, separator, header_row)
    if is_escaped:
        data = quotes.hide_escaped_quotes(data)
    try:
        rows = pl.scan_csv(
            data,
            has_header=False,
            separator=separator,
            skip_lines=header_row,
            infer_schema=False,
        )
        limits.check_shape(path, 0, rows.collect_schema().len())
        cells = trim_cells(rows) if _may_be_padded(data, separator) else rows.collect()
    except pl.exceptions.PolarsError as error:
        location = str(path)
        row_number = _find_overlong_row(data, separator, header_row)
        if row_number is not None:
            location += f", row {row_number},"
        raise RecgraphError(
            f"{location} has more cells than its header, or a stray quote. "
            f'Put quotes around a cell that holds {separator!r}, and write a quote inside it as "".'
        ) from error
    notes = []
    if is_escaped:
        cells = cells.with_columns(pl.all().str.replace_all(quotes.QUOTE_PLACEHOLDER, '"', literal=True))
        message = f'In {path.name}, \\" is read as a quote, since its quotes pair up in no other way.'
        notes.append(note("backslash_quotes", message))
    table = build_table(path.name, cells.slice(1), cells.row(0), header_row + 2, separator)
    return replace(table, notes=notes)


def _may_be_padded(data: bytes, separator: str) -> bool:
    """Return whether any cell may need trimming.

    A log of ids and numbers has no space or quote at all, and trimming it would take as long as
    parsing it.
    """
    padding = ' "\t\v\f'.replace(separator, "")
    return any(character.encode() in data for character in padding) or not data.isascii()


def _detect_separator(header: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = []  # so that the commonest wins, as in `Name;Price, net;Brand`
    try:
        return sniffer.sniff(header[:10_000], SEPARATORS).delimiter
    except csv.Error:  # there is one column
        return ","


def _find_overlong_row(data: bytes, separator: str, header_row: int) -> int | None:
    """Return the number of the first row that has more cells than the header."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    rows = csv.reader(islice(lines, header_row, None), delimiter=separator)
    try:
        header_width = len(next(rows))
        for number, cells in enumerate(rows, header_row + 2):
            if len(cells) > header_width:
                return number
    except csv.Error:
        pass
    return None


def _convert_to_text(cells: pl.Series, list_separator: str) -> pl.Series:
    if cells.dtype == pl.String:
        return cells
    if isinstance(cells.dtype, pl.List | pl.Array) and not cells.dtype.inner.is_nested():
        cells = cells.cast(pl.List(pl.String)).list.join(list_separator)
    elif cells.dtype.is_nested():
        texts = [list_separator.join(_flatten_cell(cell)) for cell in cells.to_list()]
        cells = pl.Series(cells.name, texts, pl.String)
    elif cells.dtype.is_float():
        # pandas turns the id 1 into 1.0 when another is missing.
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def _flatten_cell(cell: object) -> list[str]:
    """Return the texts and numbers in a nested cell. An object that has a `name` gives only that."""
    if isinstance(cell, dict):
        cell = cell.get("name") or list(cell.values())
    if isinstance(cell, list):
        return [text for element in cell for text in _flatten_cell(element)]
    if cell is None:
        return []
    return [str(cell)]
