"""Files that name items: a table with titles or ids, or a plain list with a title on each line."""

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
"""The columns that tell namesakes apart."""
_TITLE = (*TITLE_ALIASES, "titles", "movies", "films", "books", "products", "items")
_ID = tuple(name for name in ITEM_ID_ALIASES if not name.startswith("isbn"))
_PLAIN, _DELIMITED = ("", ".txt", ".md"), (".csv", ".tsv")
_BULLET = re.compile(r"^(?:[-*+\u2013\u2014]\s+(?:\[[ xX]\]\s+)?|[\u2022\u25e6\u25aa\u00b7]\s*|#?\d{1,4}[.)]\s+)")
_COUNT = re.compile(r"^(\d{1,4})(?:\s*[-.:)]\s*|\s+)(?=\S)")


def read_item_list(path: Path) -> Table:
    """A table with a `title` column, an `id` column or both."""
    suffix = file_extension(path)
    lines = _lines(path) if suffix in _PLAIN + _DELIMITED else {}
    if lines and not _is_table(list(lines.values()), suffix):
        return _plain(path, lines)
    table = read_table(path, {"title": (*_TITLE, *ITEM_ID_ALIASES)}).resolve_columns({}, {"title": _TITLE, "id": _ID})
    if "title" not in table.frame and "id" not in table.frame:
        if not (isbn := next((name for name in DISAMBIGUATING_COLUMNS["isbn"] if name in table.frame), None)):
            found = ", ".join(repr(table.original_name(name)[:40]) for name in table.columns[:12])
            raise RecgraphError(f"{path} has no column of titles or ids; its header has {found}. Name one title or id.")
        table = replace(table, frame=table.frame.with_columns(id=isbn))
    if "id" in table.frame and (ids := table.text_column("id")).str.contains(r"^\d+\.0$").all():  # as pandas saves them
        table = replace(table, frame=table.frame.with_columns(ids.str.strip_suffix(".0")))
    return table


def _lines(path: Path) -> dict[int, str]:
    """Those that hold more than separators, by their numbers."""
    lines = {n: line.strip() for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip(" \t,;")}
    if not lines:
        raise RecgraphError(f"{path} is empty. Write a title on each line.")
    return lines


def _is_table(lines: list[str], suffix: str) -> bool:
    """Titles hold commas too, so it takes a header of several cells, or a separator on every line."""
    if any(len(_cells(line)) > 1 and _names(line, (*_TITLE, *ITEM_ID_ALIASES)) for line in lines[:MAX_HEADER_ROWS]):
        return True
    return (
        suffix in _DELIMITED and len(lines) > 1 and all(len(_cells(re.sub('"[^"]*"', "x", line))) > 1 for line in lines)
    )


def _cells(line: str) -> list[str]:
    return re.split(f"[{SEPARATORS}]", line.rstrip(SEPARATORS))


def _names(line: str, aliases: tuple[str, ...]) -> bool:
    return has_required_columns(_cells(line), {"": aliases})


def _plain(path: Path, lines: dict[int, str]) -> Table:
    header = next((number for number in list(lines)[:4] if _names(lines[number], (*_TITLE, *ITEM_ID_ALIASES))), 0)
    column = "id" if header and not _names(lines[header], _TITLE) else "title"
    cells = {
        number: _unquoted(line.rstrip(",;"))
        for number, line in lines.items()
        if number > header and not re.match(r"#+ |[-=_*]{3,}$", line)
    }
    counts = [int(found[1]) if (found := _COUNT.match(cell)) else 0 for cell in cells.values()]
    mark = _COUNT if len(cells) > 1 and counts == list(range(1, len(cells) + 1)) else _BULLET
    marked = {number for number, cell in cells.items() if mark.match(cell)}
    # Above a list with bullets, a line that has none and ends in a colon is its heading.
    cells = {n: cell for n, cell in cells.items() if not (marked and n not in marked and cell.endswith(":"))}
    names = {n: name for n, cell in cells.items() if (name := strip_markup(_unquoted(mark.sub("", cell))))}
    if not names:
        raise RecgraphError(f"{path} names no items. Write a title on each line.")
    return Table(path.name, pl.DataFrame({ROW_NUMBER: list(names), column: list(names.values())}))


def _unquoted(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"|\u201c(.*)\u201d', cell)
    return (quoted[1] or quoted[2] or "").replace('""', '"').strip() if quoted else cell
