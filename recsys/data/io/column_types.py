"""What a catalogue's column holds: numbers, dates, categories, lists or prose."""

from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from ....core.errors import RecgraphError
from ....core.markup import strip_markup_column
from ....core.notes import Note, note
from ...catalog.catalog import AttributeType
from .dates import DATE_PATTERN
from .numbers import (
    CURRENCY_PATTERN,
    DECIMAL_COMMA_PATTERN,
    DECIMAL_POINT_PATTERN,
    parse_numbers,
    parse_timestamps,
    replace_null_markers,
    strip_number_formatting,
)
from .table import ROW_NUMBER, Table

ColumnType = Literal["number", "date", "category", "list", "text", "skip"]
"""What a user can say that a column is."""

_CODES = set("id isbn isbn10 isbn13 ean upc gtin sku asin url link barcode phone zip postcode".split())
_PROSE = set("description summary plot overview synopsis text blurb details notes tagline body beschreibung".split())
LIST_COLUMN_NAMES = set(
    "genres genre categories tags cast actors authors directors keywords features colours colors sizes materials "
    "ingredients allergens platforms languages artists topics subjects themes amenities".split()
)
_RELEASES = set("release released published publication launch launched premiere premiered aired".split())
_MEASURE = r"^([-+]?[\d.,]*\d) ?([a-zA-Z]{1,7}\.?|%|\")$"
_UNITS = {"%": "percent", '"': "inches", "mins": "min"}
_NO_UNITS = set("a b c d e p s x th st nd rd k".split())
"""After a number these make a name: 2D, 1080p, 1990s, 4K."""
_WRITTEN_LIST = r"^\[\s*(['\"].*['\"])?\s*\]$"
_WRITTEN_PART = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""
_AMOUNTS = {"price", "cost"}
_DAYS_TO_1970 = 25_569
_SAMPLE = 2000
_MOST = 0.8


@dataclass
class ParsedColumn:
    """A column as its kind, and after it any that is derived from it."""

    columns: list[tuple[AttributeType, pl.Series]]
    notes: list[Note] = field(default_factory=list)


def parse_column(table: Table, name: str, given: ColumnType | None = None) -> ParsedColumn:
    named = set(name.split("_"))
    cells = table.text_column(name, " " if named & _PROSE or given == "text" else "|")
    table = replace(table, frame=table.frame.select(ROW_NUMBER, cells))
    filled = cells.drop_nulls()
    sample = replace_null_markers(filled.gather_every(len(filled) // _SAMPLE + 1)).drop_nulls()
    if given is None and (named & _CODES or _mostly(sample, "^https?://")):
        return ParsedColumn([("text", strip_markup_column(cells))])
    if given in (None, "date") and named & {"date", *_RELEASES} and _are_serial_days(filled):
        days = pl.from_epoch(cells.cast(pl.Float64).cast(pl.Int64) - _DAYS_TO_1970, "d")
        return _date(replace(table, frame=table.frame.with_columns(days)), name, insist=True)
    if given == "number" or (given is None and _are_numbers(sample) and not filled.str.contains(r"^0\d").any()):
        return _number(table, name)
    if given == "date" or (given is None and _mostly(sample, DATE_PATTERN)):
        return _date(table, name, insist=given == "date")
    cells = strip_markup_column(cells)
    if given is None and (measured := _measure(table, name, sample)):
        return measured
    if given == "text" or (given is None and named & _PROSE):
        return ParsedColumn([("text", cells)])
    if (
        given != "category"
        and (parts := _parts(cells, sample, given == "list" or bool(named & LIST_COLUMN_NAMES))) is not None
    ):
        return ParsedColumn([("categories", parts)])
    sentences = given is None and (filled.str.count_matches(" ", literal=True) >= 5).sum() > len(filled) / 2
    found = ParsedColumn([("text" if sentences else "category", cells)])
    if given is None and named & _AMOUNTS and sample.str.contains(r"\d").any():
        text = f"{table.original_name(name)} is not read as numbers, so nothing can bound it."
        found.notes.append(
            note("unread_cells", f"{text} Import it with --type {name}=number to see the cell at fault.")
        )
    return found


def _are_serial_days(cells: pl.Series) -> bool:
    """As a spreadsheet saves dates that have lost their format: 44269 is in March 2021."""
    return cells.str.contains(r"^[1-6]\d{4}(\.\d+)?$").all() and not cells.is_empty()


def _mostly(sample: pl.Series, pattern: str) -> bool:
    return sample.str.contains(pattern).sum() > _MOST * len(sample)


def _are_numbers(sample: pl.Series) -> bool:
    """A price list may say "on request" of many items, so there the cells with no digit have no say."""
    priced = _AMOUNTS & set(sample.name.split("_"))
    return _mostly(
        strip_number_formatting(sample.filter(sample.str.contains(r"\d")) if priced else sample),
        f"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}",
    )


def _number(table: Table, name: str) -> ParsedColumn:
    cells, notes = table.frame[name], []
    if cells.cast(pl.Float64, strict=False).is_finite().sum() < cells.count():
        cells = replace_null_markers(cells).str.replace("(?i)^free( to play)?$", "0")
        if (worded := cells.is_not_null() & ~cells.str.contains(r"\d")).any():
            first = table.frame.filter(worded).row(0)
            text = f"Cells of {table.original_name(name)} that hold no number are left empty: {worded.sum():,}"
            notes.append(note("unread_cells", f"{text}, such as {first[1][:40]!r} in row {first[0]}."))
            cells = cells.set(worded, None)
        if len(signs := cells.str.extract(f"({CURRENCY_PATTERN})").drop_nulls().unique().sort()) > 1:
            text = f"{table.original_name(name)} mixes {' and '.join(signs)}. Its numbers are compared as they are."
            notes.append(note("mixed_currencies", text))
    values = parse_numbers(replace(table, frame=table.frame.with_columns(cells)), name)
    whole = ((values % 1 == 0) & (values.abs() < 2**53)).all()
    return ParsedColumn([("number", values.cast(pl.Int64) if whole else values)], notes)


def _date(table: Table, name: str, insist: bool) -> ParsedColumn:
    """Dates that can't be read don't stop a catalogue: they stay as they are written, with the reason."""
    try:
        days = pl.from_epoch((parse_timestamps(table, name) * 1000).cast(pl.Int64), "ms").dt.date()
    except RecgraphError as error:
        if insist:
            raise
        cells = strip_markup_column(table.frame[name])
        return ParsedColumn(
            [("category", cells)], [note("unread_cells", f"{error} The column is kept as it is written.")]
        )
    columns: list[tuple[AttributeType, pl.Series]] = [("text", days.cast(pl.String).alias(name))]
    if name == "date" or _RELEASES & set(name.split("_")):
        columns.append(("number", days.dt.year().cast(pl.Int64).alias("year")))
    return ParsedColumn(columns)


def _measure(table: Table, name: str, sample: pl.Series) -> ParsedColumn | None:
    """Cells like "250 g" stay, and give the number column `weight_g`. All must be in one unit."""
    if not _mostly(sample, _MEASURE):
        return None
    cells = replace_null_markers(table.frame[name])
    units = (
        cells.drop_nulls().str.extract(_MEASURE, 2).str.to_lowercase().str.strip_suffix(".").replace(_UNITS).unique()
    )
    if len(units) != 1 or (unit := units.item()) is None or unit in _NO_UNITS:
        return None
    amounts = replace(table, frame=table.frame.with_columns(cells.str.extract(_MEASURE, 1)))
    try:
        ((_, values),) = _number(amounts, name).columns
    except RecgraphError as error:
        return ParsedColumn(
            [("category", cells)], [note("unread_cells", f"{error} The column is kept as it is written.")]
        )
    if unit in name.split("_"):
        return ParsedColumn([("number", values)])
    return ParsedColumn([("text", cells), ("number", values.alias(f"{name}_{unit}"))])


def _parts(cells: pl.Series, sample: pl.Series, is_list: bool) -> pl.Series | None:
    if sample.str.contains(_WRITTEN_LIST).any():  # as pandas saves a list
        written = pl.when(cells.str.contains(_WRITTEN_LIST)).then(cells).otherwise(pl.format('"{}"', cells))
        parts = pl.select(written.str.extract_all(_WRITTEN_PART).alias(cells.name)).to_series()
        parts = parts.list.eval(pl.element().str.slice(1).str.head(-1).str.replace_all(r"\\(['\"])", "$1"))
    else:
        marks = ("|", ";", ",") if is_list else ("|", " > ") if "categor" in cells.name else ("|",)
        if not (mark := next((mark for mark in marks if cells.str.contains(mark, literal=True).any()), None)):
            return None
        parts = cells.str.split(mark)
    return (
        parts.list.eval(pl.element().str.strip_chars()).list.filter(pl.element() != "").list.unique(maintain_order=True)
    )
