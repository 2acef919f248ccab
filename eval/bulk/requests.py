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

_INPUTS = {
    "request": ("request", "query", "instruction"),
    "user": USER_ALIASES,
    "liked": ("liked", "likes"),
    "disliked": ("disliked", "dislikes"),
    "exclude": ("exclude", "excluded"),
    "filters": ("filters", "filter"),
    "candidates": ("candidates",),
    "k": ("k",),
}
_COLUMNS = {"id": ("id", "request_id"), **_INPUTS}
_LISTS = ("liked", "disliked", "exclude", "filters", "candidates")


class RequestRow(NamedTuple):
    row: int
    id: str
    """The file's own, or else the row's number."""
    ask: dict[str, Any]
    """The inputs that the row gives."""
    error: str | None = None


def read_requests(path: Path) -> Iterator[RequestRow]:
    """A bad row comes with its error, so that the others can be answered."""
    for row, cells in _objects(path) if file_extension(path) in JSON_EXTENSIONS else _rows(path):
        given: dict[str, Any] = {}
        try:
            given = _inputs(_parsed(cells) if isinstance(cells, str) else cells)
            ask: Any = validate_request({name: _value(name, cell) for name, cell in given.items() if name != "id"})
            yield RequestRow(row, _text(given.get("id", row)), ask)
        except RecgraphError as error:
            shown: dict[str, Any] = {name: _text(given[name])[:200] for name in ("user", "request") if name in given}
            yield RequestRow(row, _text(given.get("id", row)), shown, str(error))


def _rows(path: Path) -> Iterator[tuple[int, Any]]:
    table = read_table(path, {"request": tuple(alias for aliases in _INPUTS.values() for alias in aliases)})
    if not any(find_column(table.columns, aliases) for aliases in _INPUTS.values()):
        found = ", ".join(repr(table.original_name(name)[:40]) for name in table.columns[:12])
        raise RecgraphError(
            f"{path} has no column of requests or users; its header has {found}. Name one request or user."
        )
    try:
        _inputs(dict.fromkeys(table.columns))
    except RecgraphError as error:
        raise RecgraphError(f"{path}: {error}") from None
    return ((cells.pop(ROW_NUMBER), cells) for cells in table.frame.iter_rows(named=True))


def _objects(path: Path) -> Iterator[tuple[int, Any]]:
    """Not as a table, whose column has one type: a line's candidates may be ids, and the next line's objects."""
    text = read_text(path)
    if re.match(r"\s*\[", text):
        try:
            return enumerate(json.loads(text), 1)
        except ValueError as error:
            raise RecgraphError(
                f"{path} is not JSON ({error}). Write a list of objects, or one on each line."
            ) from None
    lines = enumerate((line[0] for line in re.finditer(".*\n?", text)), 1)
    return ((number, line) for number, line in lines if line.strip())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise RecgraphError(f"It is not JSON ({error.msg.lower()}: column {error.pos + 1}). Correct it.") from None


def _inputs(cells: Any) -> dict[str, Any]:
    """The cells that aren't empty, under our names. Other columns are the user's own business, unless one is a slip
    that would change the request without a word."""
    if not isinstance(cells, Mapping):
        raise RecgraphError('It is not a JSON object. Write it like {"user": "u1", "request": "a comedy"}.')
    own = {normalize_column_name(name): cell for name, cell in cells.items()}
    found = {name: column for name, aliases in _COLUMNS.items() if (column := find_column(list(own), aliases))}
    for column in own.keys() - found.values():
        if (meant := find_closest_name(column, _INPUTS)) and meant not in found and "_" not in column:
            raise RecgraphError(f"{column!r} is no input. Did you mean {meant!r}? If not, give it another name.")
    if found.keys() <= {"id"}:
        raise RecgraphError(f"It has none of the inputs. Give some of: {', '.join(_INPUTS)}.")
    return {name: own[column] for name, column in found.items() if own[column] not in (None, "", [])}


def _value(name: str, cell: Any) -> Any:
    if name not in _LISTS:
        saved_as_float = isinstance(cell, float) or (name == "user" and re.fullmatch(r"\d+\.0", str(cell)))
        return _text(cell).removesuffix(".0") if saved_as_float else cell
    if isinstance(cell, str):
        cell = _parsed(cell) if re.match(r'\{|\[\s*(["{\]]|\d+\s*[,\]])', cell) else _split(cell, name)
    parts = cell if isinstance(cell, list) else [cell]
    if name == "filters":
        return [parse_filter(part) if isinstance(part, str) else part for part in parts] or None
    return [_text(part) if isinstance(part, float) else part for part in parts] or None


def _split(cell: str, name: str) -> list[str]:
    """Titles and filters hold commas, so a comma parts only ids that have digits."""
    if re.fullmatch(r"\[\s*(['\"]).*['\"]\s*\]", cell):  # as pandas saves a list
        return [single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", cell)]
    ids = name != "filters" and re.fullmatch(r"[\w-]*\d[\w-]*(, ?[\w-]*\d[\w-]*)+", cell)
    separator = "," if ids else next((mark for mark in "\n|;" if mark in cell), "|")
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _text(cell: object) -> str:
    """pandas makes the id 7 into 7.0 where another is missing."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return text.encode(errors="replace").decode().strip()
