"""What a column of text holds: numbers, times, categories or prose."""

import html
import re

import polars as pl

from ..catalog import Kind
from ..words import words
from .tables import Table

_EMPTY = ["n/a", "na", "nan", "null", "none", "-", "?", "unknown", "#n/a"]
_POINT = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
_COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"
_CODES = {"id", "isbn", "isbn13", "ean", "upc", "sku", "asin", "url", "link"}
_PROSE = {"description", "summary", "plot", "overview", "synopsis", "text", "blurb", "details", "notes", "tagline"}
_LISTS = {"genres", "genre", "categories", "tags", "cast", "actors", "authors", "directors", "keywords", "features"}
_MARKUP = re.compile(r"<(script|style)\b.*?</\1\s*>|</?[a-zA-Z][^<>]*>|\x1b\[[\d;]*[a-zA-Z]", re.DOTALL)
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z")


def plain_text(text: str) -> str:
    """One line, with no markup and no control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", html.unescape(_MARKUP.sub(" ", text))).split())


def attribute(table: Table, name: str) -> tuple[Kind, pl.Series]:
    """The column's kind, and its cells as that kind."""
    cells, named = table.frame[name], set(words(name))
    if named & _CODES:
        return "text", cells
    digits = _digits(cells).drop_nulls()
    numeric = digits.str.contains(_POINT) | digits.str.contains(_COMMA)
    if numeric.sum() > 0.8 * len(digits) and not digits.str.contains(r"^0\d").any():
        values = numbers(table, name)
        return "number", values.cast(pl.Int64) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values
    cells, filled = cells.map_elements(plain_text, pl.String), cells.drop_nulls()
    if named & _PROSE:
        return "text", cells
    if separator := next(
        (mark for mark in ("|;," if named & _LISTS else "|") if filled.str.contains(mark, literal=True).any()), None
    ):
        parts = cells.str.split(separator).list.eval(pl.element().str.strip_chars())
        return "categories", parts.list.filter(pl.element() != "").list.unique(maintain_order=True)
    sentences = (filled.str.count_matches(" ") >= 5).sum() > len(filled) / 2
    return "text" if sentences else "category", cells


def numbers(table: Table, name: str) -> pl.Series:
    """The column as numbers, with a decimal point or a decimal comma throughout."""
    plain = table.frame[name].cast(pl.Float64, strict=False)
    if table.separator != ";" and plain.is_finite().sum() == table.frame[name].count():
        return plain
    digits = _digits(table.frame[name])
    point, comma = digits.str.contains(_POINT), digits.str.contains(_COMMA)
    with_point = digits.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    if point.all() and table.separator != ";":
        return with_point
    with_comma = digits.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
    if point.all() and comma.all() and (with_point != with_comma).any():
        table.refuse(name, with_point != with_comma, "which may hold thousands or decimals. Write 1234 or 1,2340.")
    if not (point.all() or comma.all()):
        usual = point if point.sum() >= comma.sum() else comma
        table.refuse(name, ~usual, "which is not a number like the others. Correct it, or leave the cell empty.")
    return with_point if point.all() else with_comma


def times(table: Table, name: str) -> pl.Series:
    """The column as seconds since 1970: from numbers, or from dates in one spelling throughout."""
    cells = table.frame[name]
    sample = cells.drop_nulls().head(1)
    if sample.is_empty() or sample.str.contains(r"^[\d,\s]+(\.[\d]+)?$").all():
        return numbers(table, name)
    iso = cells.str.replace(r"^(\d{4}-\d\d-\d\d)T", "$1 ")

    def read(column: pl.Series, spelling: str) -> pl.Series:
        return column.str.to_datetime(spelling, strict=False, time_zone="UTC").dt.epoch("ms") / 1000

    readings = []
    for date in _DATES:
        if any(read(iso.drop_nulls().head(1), date + clock)[0] is not None for clock in _CLOCKS):
            readings.append(pl.select(pl.coalesce(read(iso, date + clock) for clock in _CLOCKS)).to_series())
    whole = [reading for reading in readings if reading.null_count() == cells.null_count()]
    remedy = "Write dates as 2024-04-03."
    if not whole:
        unread = min(readings, key=pl.Series.null_count).is_null() if readings else True
        table.refuse(name, cells.is_not_null() & unread, f"which is not a date like the others. {remedy}")
    if (whole[0] != whole[-1]).any():
        table.refuse(name, whole[0] != whole[-1], f"where either the day or the month may come first. {remedy}")
    return whole[0].alias(name)


def _digits(cells: pl.Series) -> pl.Series:
    """The cells with no currency signs or spaces, and with the usual words for nothing made empty."""
    bare = cells.str.replace_all(r"[\s$€£¥]", "").str.replace("\u2212", "-")
    return bare.set(bare.str.to_lowercase().is_in(_EMPTY).fill_null(False), None)
