"""Parses one value of a live write as the type that its column has."""

import math
from contextlib import suppress
from datetime import date, datetime
from numbers import Real
from typing import Any

import polars as pl

from ....core.errors import RecgraphError
from ....core.markup import strip_markup
from ...catalog.catalog import Catalog, parse_yes_or_no
from ..io.column_types import ColumnType, parse_column
from ..io.limits import MAX_CELL_BYTES
from ..io.table import ROW_NUMBER, Table

_MAX_EXACT_INTEGER = 2**53
_MAX_NUMBER = 1e300
_MAX_QUOTE_LENGTH = 60


def parse_text(value: Any, name: str) -> str:
    """Return a text or a number as stripped text, a whole number without a decimal point."""
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise RecgraphError(f"{name} is {quote(value)}, which is no text. Give one text.")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    try:
        size = len(text.encode())
    except UnicodeError:
        raise RecgraphError(f"{name} holds bytes that are not UTF-8 text. Check the encoding.") from None
    if size > MAX_CELL_BYTES:
        raise RecgraphError(f"{name} has {size:,} bytes. Shorten it to {MAX_CELL_BYTES:,} or fewer.")
    return text


def parse_number(value: Any, name: str) -> float:
    """Return a finite number, which may be given as text such as "$1,250.00"."""
    number: Any = None
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
    elif isinstance(value, str):
        number = parse_as_imported(name, parse_text(value, name), "number").get(name)
    if number is None or not abs(number) < _MAX_NUMBER:  # also NaN
        raise RecgraphError(f"{name} holds numbers, and {quote(value)} is not one. Write it like 24.5.")
    return float(number)


def parse_cell(value: Any, name: str, catalog: Catalog) -> Any:
    """Return a value as the catalogue's column stores it. None, NaN and blank text give None, an empty cell."""
    if is_blank(value):
        return None
    column_type = catalog.column_types[name]
    if name in catalog.flag_columns and (flag := _parse_flag(value, name, catalog)) is not None:
        value = flag
    if column_type == "number":
        number = parse_number(value, name)
        is_whole = number % 1 == 0 and abs(number) < _MAX_EXACT_INTEGER
        return int(number) if is_whole and catalog.base.column(name).dtype.is_integer() else number
    if column_type == "categories":
        return _parse_list(value, name, catalog) or None
    if name in catalog.date_columns:
        return _parse_date(value, name)
    if isinstance(value, bool):
        value = str(value).lower()
    return strip_markup(parse_text(value, name)) or None


def parse_as_imported(name: str, text: str, declared_type: ColumnType | None) -> dict[str, Any]:
    """Return what an import makes of one cell, with the cells that it derives; or nothing if it would refuse it."""
    table = Table("", pl.DataFrame({ROW_NUMBER: [1], name: [text]}))
    try:
        return {cells.name: cells.to_list()[0] for _, cells in parse_column(table, name, declared_type).columns}
    except RecgraphError:
        return {}


def is_blank(value: Any) -> bool:
    """Return whether a value stands for an empty cell."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def quote(value: Any) -> str:
    """Return a value as a message shows it."""
    return repr(value)[:_MAX_QUOTE_LENGTH]


def _parse_flag(value: Any, name: str, catalog: Catalog) -> Any:
    """Return the column's own word for a yes or a no. A count that so far is only 0 or 1 may take other numbers."""
    is_yes = parse_yes_or_no(value)
    if is_yes is not None:
        yes_values, no_values = catalog.flag_columns[name]
        return (yes_values if is_yes else no_values)[0]
    if catalog.column_types[name] == "number":
        return None
    raise RecgraphError(f"{name} holds yes or no, and {quote(value)} is neither. Give true or false.")


def _parse_list(value: Any, name: str, catalog: Catalog) -> list[str]:
    if isinstance(value, str) and value.strip() not in catalog.rows_by_value[name]:
        cell = parse_as_imported(name, parse_text(value, name), "list").get(name)
        value = [] if cell is None else cell
    values = value if isinstance(value, list | tuple) else [value]
    texts = (strip_markup(parse_text(each, name)) for each in values if not is_blank(each))
    return list(dict.fromkeys(filter(None, texts)))


def _parse_date(value: Any, name: str) -> str:
    if isinstance(value, date):
        return value.isoformat()[:10]
    try:
        return datetime.fromisoformat(str(value).strip()).date().isoformat()
    except ValueError:
        raise RecgraphError(f"{name} holds dates, and {quote(value)} is not one. Write it like 2024-04-03.") from None
