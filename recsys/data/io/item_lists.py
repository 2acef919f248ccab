"""Reads files that list items: a table with titles or ids, or plain text with a title on each line."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError
from ....core.markup import strip_markup
from ...text.column_names import MAX_HEADER_ROWS, has_required_columns
from .column_roles import ITEM_ID_ALIASES, TITLE_ALIASES
from .formats import file_extension, read_table
from .table import ROW_NUMBER, SEPARATORS, Table, read_text

DISAMBIGUATING_COLUMNS = {
    "year": ("original_publication_year", "year", "release_year"),
    "author": ("author", "authors", "writer"),
    "isbn": ("isbn", "isbn10", "isbn13"),
}
"""The columns that tell items with the same title apart."""
_TITLE_NAMES = (*TITLE_ALIASES, "titles", "movies", "films", "books", "products", "items")
_ID_NAMES = tuple(name for name in ITEM_ID_ALIASES if not name.startswith("isbn"))
_HEADER_NAMES = (*_TITLE_NAMES, *ITEM_ID_ALIASES)
_PLAIN_EXTENSIONS = ("", ".txt", ".md")
_DELIMITED_EXTENSIONS = (".csv", ".tsv")
_MAX_PLAIN_HEADER_LINES = 4
_BULLET = re.compile(r"^(?:[-*+\u2013\u2014]\s+(?:\[[ xX]\]\s+)?|[\u2022\u25e6\u25aa\u00b7]\s*|#?\d{1,4}[.)]\s+)")
_NUMBERING = re.compile(r"^(\d{1,4})(?:\s*[-.:)]\s*|\s+)(?=\S)")
_HEADING_OR_RULE = re.compile(r"#+ |[-=_*]{3,}$")


def read_item_list(path: Path) -> Table:
    """Read a list of items as a table with a `title` column, an `id` column or both."""
    extension = file_extension(path)
    if extension in _PLAIN_EXTENSIONS + _DELIMITED_EXTENSIONS:
        lines = _read_lines(path)
        if not _is_table(list(lines.values()), extension):
            return _parse_plain_list(path, lines)

    table = read_table(path, {"title": _HEADER_NAMES})
    table = table.resolve_columns({}, {"title": _TITLE_NAMES, "id": _ID_NAMES})
    if "title" not in table.frame and "id" not in table.frame:
        isbn_columns = [name for name in DISAMBIGUATING_COLUMNS["isbn"] if name in table.frame]
        if not isbn_columns:
            header = ", ".join(repr(table.original_name(name)[:40]) for name in table.columns[:12])
            raise RecgraphError(
                f"{path} has no column of titles or ids; its header has {header}. Name one title or id."
            )
        table = replace(table, frame=table.frame.with_columns(id=isbn_columns[0]))
    if "id" in table.frame:
        ids = table.text_column("id")
        if ids.str.contains(r"^\d+\.0$").all():  # pandas has saved them as floats
            table = replace(table, frame=table.frame.with_columns(ids.str.strip_suffix(".0")))
    return table


def _read_lines(path: Path) -> dict[int, str]:
    """Return the lines that hold more than separators, by their numbers."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    lines = {number: line.strip() for number, line in numbered if line.strip(" \t,;")}
    if not lines:
        raise RecgraphError(f"{path} is empty. Write a title on each line.")
    return lines


def _is_table(lines: list[str], extension: str) -> bool:
    """Return whether lines are a table, and not a plain list.

    Titles hold commas too, so it takes a header of several cells, or a separator on every line.
    """
    for line in lines[:MAX_HEADER_ROWS]:
        if len(_split_cells(line)) > 1 and _names_a_column(line, _HEADER_NAMES):
            return True
    if extension not in _DELIMITED_EXTENSIONS or len(lines) <= 1:
        return False
    without_quoted_text = (re.sub('"[^"]*"', "x", line) for line in lines)
    return all(len(_split_cells(line)) > 1 for line in without_quoted_text)


def _split_cells(line: str) -> list[str]:
    return re.split(f"[{SEPARATORS}]", line.rstrip(SEPARATORS))


def _names_a_column(line: str, aliases: tuple[str, ...]) -> bool:
    return has_required_columns(_split_cells(line), {"": aliases})


def _parse_plain_list(path: Path, lines: dict[int, str]) -> Table:
    """Parse a title or an id on each line, without any header, headings, bullets or numbering."""
    header_number = 0
    column = "title"
    for number in list(lines)[:_MAX_PLAIN_HEADER_LINES]:
        if _names_a_column(lines[number], _HEADER_NAMES):
            header_number = number
            if not _names_a_column(lines[number], _TITLE_NAMES):
                column = "id"
            break

    cells = {}
    for number, line in lines.items():
        if number > header_number and not _HEADING_OR_RULE.match(line):
            cells[number] = _unquote(line.rstrip(",;"))

    marker = _NUMBERING if _is_numbered(list(cells.values())) else _BULLET
    has_markers = any(marker.match(cell) for cell in cells.values())
    entries = {}
    for number, cell in cells.items():
        # Above a list with bullets, a line that has none and ends in a colon is its heading.
        if has_markers and cell.endswith(":") and not marker.match(cell):
            continue
        entry = strip_markup(_unquote(marker.sub("", cell)))
        if entry:
            entries[number] = entry
    if not entries:
        raise RecgraphError(f"{path} names no items. Write a title on each line.")
    frame = pl.DataFrame({ROW_NUMBER: list(entries), column: list(entries.values())})
    return Table(path.name, frame)


def _is_numbered(cells: list[str]) -> bool:
    """Return whether there are several cells, and they start with 1, 2, 3 and so on."""
    for position, cell in enumerate(cells, 1):
        match = _NUMBERING.match(cell)
        if not match or int(match[1]) != position:
            return False
    return len(cells) > 1


def _unquote(cell: str) -> str:
    """Remove straight or curly quotes from around a whole cell."""
    match = re.fullmatch(r'"((?:[^"]|"")*)"|\u201c(.*)\u201d', cell)
    if not match:
        return cell
    return (match[1] or match[2] or "").replace('""', '"').strip()
