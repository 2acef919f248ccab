"""A file of requests: a row for each, with a method's inputs as its columns."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import RecgraphError, find_closest_name
from ...graphs.nodes.intake import validate_request
from ...recsys.catalog.filters import parse_filter
from ...recsys.data.io.column_roles import USER_ALIASES
from ...recsys.data.io.formats import JSON_EXTENSIONS, file_extension, read_table
from ...recsys.data.io.table import ROW_NUMBER, read_text
from ...recsys.text.column_names import find_column, normalize_column_name

_INPUT_ALIASES = {
    "request": ("request", "query", "instruction"),
    "user": USER_ALIASES,
    "liked": ("liked", "likes"),
    "disliked": ("disliked", "dislikes"),
    "exclude": ("exclude", "excluded"),
    "filters": ("filters", "filter"),
    "candidates": ("candidates",),
    "k": ("k",),
}
_COLUMN_ALIASES = {"id": ("id", "request_id"), **_INPUT_ALIASES}
_LIST_INPUTS = ("liked", "disliked", "exclude", "filters", "candidates")
_JSON_START = re.compile(r'\{|\[\s*(["{\]]|\d+\s*[,\]])')
"""Unlike a title such as [REC]."""
_PYTHON_LIST = re.compile(r"\[\s*(['\"]).*['\"]\s*\]")
_MIXED_QUOTES = re.compile(r"""\[\s*("[^"]*",\s*)+'""")
"""Python puts double quotes around a text with an apostrophe, so such a list may start as JSON does."""
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_IDS_WITH_COMMAS = re.compile(r"[\w-]*\d[\w-]*(, ?[\w-]*\d[\w-]*)+")
_ECHOED_INPUTS = ["user", "request"]
_MAX_ECHO_LENGTH = 200


class RequestRow(NamedTuple):
    row: int
    id: str
    """The file's own, or else the row's number."""
    ask: dict[str, Any]
    """The inputs that the row gives. Of an invalid row, only the start of its user and request, for the output."""
    error: str | None = None


def read_requests(path: Path) -> Iterator[RequestRow]:
    """Yield each row of the file. An invalid row comes with its error, so that the others can be answered."""
    read_records = _read_json_records if file_extension(path) in JSON_EXTENSIONS else _read_table_records
    for row, record in read_records(path):
        cells: dict[str, Any] = {}
        try:
            if isinstance(record, str):
                record = _parse_json(record)
            cells = _select_cells(record)
            values = {name: _parse_cell(name, cell) for name, cell in cells.items() if name != "id"}
            inputs: Any = validate_request(values)
            yield RequestRow(row, _to_text(cells.get("id", row)), inputs)
        except RecgraphError as error:
            echo = {name: _to_text(cells[name])[:_MAX_ECHO_LENGTH] for name in _ECHOED_INPUTS if name in cells}
            yield RequestRow(row, _to_text(cells.get("id", row)), echo, str(error))


def _read_table_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Check the header, and return each row's number and cells."""
    all_aliases = tuple(alias for aliases in _INPUT_ALIASES.values() for alias in aliases)
    table = read_table(path, {"request": all_aliases})
    if not any(find_column(table.columns, aliases) for aliases in _INPUT_ALIASES.values()):
        header = ", ".join(repr(table.original_name(name)[:40]) for name in table.columns[:12])
        raise RecgraphError(
            f"{path} has no column of requests or users; its header has {header}. Name one request or user."
        )
    try:
        _select_cells(dict.fromkeys(table.columns))
    except RecgraphError as error:
        raise RecgraphError(f"{path}: {error}") from None
    return ((cells.pop(ROW_NUMBER), cells) for cells in table.frame.iter_rows(named=True))


def _read_json_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Return each record's number, and the record or its unparsed line.

    It is not read as a table, whose column has one type: a line's candidates may be ids, and the next line's objects.
    """
    text = read_text(path)
    if re.match(r"\s*\[", text):
        try:
            return enumerate(json.loads(text), 1)
        except ValueError as error:
            raise RecgraphError(
                f"{path} is not JSON ({error}). Write a list of objects, or one on each line."
            ) from None
    lines = (match[0] for match in re.finditer(".*\n?", text))
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise RecgraphError(f"It is not JSON ({error.msg.lower()}: column {error.pos + 1}). Correct it.") from None


def _select_cells(record: Any) -> dict[str, Any]:
    """Return the id and the inputs that aren't empty, under our names."""
    if not isinstance(record, Mapping):
        raise RecgraphError('It is not a JSON object. Write it like {"user": "u1", "request": "a comedy"}.')
    cells = {normalize_column_name(name): cell for name, cell in record.items()}
    columns = {}
    for name, aliases in _COLUMN_ALIASES.items():
        if column := find_column(list(cells), aliases):
            columns[name] = column
    # Other columns are the user's own business, unless one is a typo that would change the request without a word.
    for column in cells.keys() - columns.values():
        closest = find_closest_name(column, _INPUT_ALIASES)
        if closest and closest not in columns and "_" not in column:
            raise RecgraphError(f"{column!r} is no input. Did you mean {closest!r}? If not, give it another name.")
    if columns.keys() <= {"id"}:
        raise RecgraphError(f"It has none of the inputs. Give some of: {', '.join(_INPUT_ALIASES)}.")
    return {name: cells[column] for name, column in columns.items() if cells[column] not in (None, "", [])}


def _parse_cell(name: str, cell: Any) -> Any:
    if name in _LIST_INPUTS:
        return _parse_list_cell(name, cell) or None
    was_saved_as_float = isinstance(cell, float) or (name == "user" and re.fullmatch(r"\d+\.0", str(cell)))
    if was_saved_as_float:
        return _to_text(cell).removesuffix(".0")
    return cell


def _parse_list_cell(name: str, cell: Any) -> list[Any]:
    if isinstance(cell, str):
        is_json = _JSON_START.match(cell) and not _MIXED_QUOTES.match(cell)
        cell = _parse_json(cell) if is_json else _split_list(name, cell)
    if not isinstance(cell, list):
        cell = [cell]
    values = []
    for value in cell:
        if name == "filters" and isinstance(value, str):
            value = parse_filter(value)
        elif name != "filters" and isinstance(value, float):
            value = _to_text(value)
        values.append(value)
    return values


def _split_list(name: str, text: str) -> list[str]:
    if _PYTHON_LIST.fullmatch(text):  # as pandas saves a list
        return [single_quoted or double_quoted for single_quoted, double_quoted in _QUOTED.findall(text)]
    # Titles and filters hold commas, so a comma parts only ids that have digits.
    if name != "filters" and _IDS_WITH_COMMAS.fullmatch(text):
        separator = ","
    else:
        separator = next((mark for mark in "\n|;" if mark in text), "|")
    return [part.strip() for part in text.split(separator) if part.strip()]


def _to_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():  # pandas makes the id 7 into 7.0 where another is missing
        cell = int(cell)
    return str(cell).encode(errors="replace").decode().strip()
