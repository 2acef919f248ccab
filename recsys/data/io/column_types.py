"""Infers what a catalogue's column holds (numbers, dates, categories, lists or text) and parses it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from ....core.errors import RecgraphError
from ....core.markup import strip_markup_column
from ....core.notes import Note, note
from ...catalog.catalog import AttributeType
from .cell_lists import LIST_WORDS, detect_separator, holds_number_lists, split_cells, split_paths, tidy_lists
from .dates import DATE_PATTERN, convert_serial_days, find_serial_days, is_date_name
from .item_columns import has_word
from .list_literals import parse_list_literals
from .missing_values import clear_placeholders
from .mixed_units import parse_mixed_units
from .numbers import (
    CURRENCY_PATTERN,
    NUMBER_PATTERN,
    parse_numbers,
    parse_timestamps,
    replace_null_markers,
    strip_number_formatting,
)
from .samples import mostly_matches, sample_evenly
from .table import ROW_NUMBER, Table

ColumnType = Literal["number", "date", "category", "list", "text", "skip"]
"""The types that a user can declare for a column."""

# Words in a column's name that hint at its type.
_CODE_WORDS = set("id isbn isbn10 isbn13 ean upc gtin sku asin url link barcode phone zip postcode".split())
_PROSE_WORDS = set(
    "description summary plot overview synopsis text blurb details notes tagline body beschreibung".split()
)
LIST_COLUMN_NAMES = set(LIST_WORDS)
_RELEASE_WORDS = set("release released published publication launch launched premiere premiered aired".split())
_PRICE_WORDS = {"price", "cost"}

_MEASUREMENT_PATTERN = r"^([-+]?[\d.,]*\d) ?([a-zA-Z]{1,7}\.?|%|\")$"
"""Group 1 is the amount, and group 2 its unit."""
_UNIT_NAMES = {"%": "percent", '"': "inches", "mins": "min"}
_NON_UNITS = set("a b c d e p s x th st nd rd k".split())
"""After a number these make a name: 2D, 1080p, 1990s, 4K."""
_MAX_EXACT_INTEGER = 2**53
_MIN_SENTENCE_SPACES = 5


@dataclass
class ParsedColumn:
    """The result of parsing one column."""

    columns: list[tuple[AttributeType, pl.Series]]
    """The column with its type, and then any that is derived from it, such as `year`."""
    notes: list[Note] = field(default_factory=list)


def parse_column(table: Table, name: str, declared_type: ColumnType | None = None) -> ParsedColumn:
    """Parse a column as its declared type, or else as the type that its name and cells suggest.

    Raises:
        RecgraphError: If a column of numbers, or one declared as dates, has a cell that is none.
    """
    name_words = set(name.split("_"))
    is_prose = bool(name_words & _PROSE_WORDS) or declared_type == "text"
    is_nested = table.frame[name].dtype.is_nested()
    cells = table.text_column(name, " " if is_prose else "|")
    table = replace(table, frame=table.frame.select(ROW_NUMBER, cells))
    filled = cells.drop_nulls()
    sample = replace_null_markers(sample_evenly(filled)).drop_nulls()

    if declared_type is None:
        return _infer_column(table, name, sample, is_nested)
    if declared_type == "number":
        return _parse_number_column(table, name)
    if declared_type == "date":
        return _parse_date_column(table, name, is_declared=True)
    if declared_type == "list" and (literals := _parse_literals(cells, sample, is_prose=False)):
        return literals

    cells = strip_markup_column(cells)
    if declared_type == "text":
        return ParsedColumn([("text", cells)])
    if declared_type == "list":
        lists = _parse_lists(replace(table, frame=cells.to_frame()), name, sample, is_declared=True)
        if lists:
            return lists
    return ParsedColumn([("category", cells)])


def parse_option_column(table: Table, name: str) -> ParsedColumn:
    """Parse what a buyer chooses among, such as sizes, as categories. "64 GB" also gives a column of numbers."""
    cells = strip_markup_column(table.text_column(name))
    derived = parse_column(table, name).columns[1:]
    if cells.str.contains("|", literal=True).any():
        return ParsedColumn([("categories", tidy_lists(cells.str.split("|"))), *derived])
    return ParsedColumn([("category", cells), *derived])


def _infer_column(table: Table, name: str, sample: pl.Series, is_nested: bool) -> ParsedColumn:
    """Parse a column of text as the first type that fits its name and a sample of its cells.

    `is_nested` says that the file had real lists, whose values `|` now separates.
    """
    name_words = set(name.split("_"))
    cells = table.frame[name]
    filled = cells.drop_nulls()

    if name_words & _CODE_WORDS or mostly_matches(sample, r"^(c\(|\[)?[\"']?https?://"):
        return ParsedColumn([("text", strip_markup_column(cells))])
    has_serial_days = is_date_name(name) and find_serial_days(cells).any()
    # A leading zero marks a code, such as 007.
    is_numeric = not has_serial_days and _looks_numeric(sample) and not filled.str.contains(r"^0+[1-9]").any()
    if is_numeric and not holds_number_lists(sample):
        parsed = _parse_number_column(table, name)
        values, notes = clear_placeholders(table, parsed.columns[0][1])
        return ParsedColumn([("number", values)], parsed.notes + notes)
    if has_serial_days or mostly_matches(sample, DATE_PATTERN):
        try:
            return _parse_date_column(table, name)
        except RecgraphError as error:  # unreadable dates don't stop a catalogue
            return _keep_as_written(strip_markup_column(cells), error)
    if literals := _parse_literals(cells, sample, is_prose=bool(name_words & _PROSE_WORDS)):
        return literals

    cells = strip_markup_column(cells)
    measurements = _parse_measurements(table, name, sample)
    if measurements:
        return measurements
    if mixed := parse_mixed_units(replace_null_markers(cells), sample):
        numbers, unit_notes = mixed
        return ParsedColumn([("text", cells), *(("number", column) for column in numbers)], unit_notes)
    if name_words & _PROSE_WORDS:
        return ParsedColumn([("text", cells)])
    # The commas of JSON, and those in the values of a real list, separate nothing.
    only_bars = is_nested or mostly_matches(sample, r"^[\[{]")
    lists = _parse_lists(replace(table, frame=cells.to_frame()), name, sample, only_bars=only_bars)
    if lists:
        return lists

    notes = []
    if name_words & _PRICE_WORDS and sample.str.contains(r"\d").any():
        message = (
            f"{table.original_name(name)} is not read as numbers, so nothing can bound it. "
            f"Import it with --type {name}=number to see the cell at fault."
        )
        notes.append(note("unread_cells", message))
    is_sentence = filled.str.count_matches(" ", literal=True) >= _MIN_SENTENCE_SPACES
    if is_sentence.sum() > len(filled) / 2:
        return ParsedColumn([("text", cells)], notes)
    return ParsedColumn([("category", cells)], notes)


def _keep_as_written(cells: pl.Series, error: RecgraphError) -> ParsedColumn:
    """Return cells that failed to parse as categories, with the reason in a note."""
    message = f"{error} The column is kept as it is written."
    return ParsedColumn([("category", cells)], [note("unread_cells", message)])


def _looks_numeric(sample: pl.Series) -> bool:
    # A price list may say "on request" of many items, so there the cells with no digit don't count.
    if _PRICE_WORDS & set(sample.name.split("_")):
        sample = sample.filter(sample.str.contains(r"\d"))
    return mostly_matches(strip_number_formatting(sample), NUMBER_PATTERN)


def _parse_number_column(table: Table, name: str) -> ParsedColumn:
    """Parse numbers, as integers if all are whole. "Free" is 0; other words are left empty."""
    cells = table.frame[name]
    notes = []
    if cells.cast(pl.Float64, strict=False).is_finite().sum() < cells.count():
        cells = replace_null_markers(cells).str.replace("(?i)^free( to play)?$", "0")
        has_no_digit = cells.is_not_null() & ~cells.str.contains(r"\d")
        if has_no_digit.any():
            example = table.frame.filter(has_no_digit).row(0, named=True)
            message = (
                f"Cells of {table.original_name(name)} that hold no number are left empty: "
                f"{has_no_digit.sum():,}, such as {example[name][:40]!r} in row {example[ROW_NUMBER]}."
            )
            notes.append(note("unread_cells", message))
            cells = cells.set(has_no_digit, None)
        currencies = cells.str.extract(f"({CURRENCY_PATTERN})").drop_nulls().unique().sort()
        if len(currencies) > 1:
            message = (
                f"{table.original_name(name)} mixes {' and '.join(currencies)}. Its numbers are compared as they are."
            )
            notes.append(note("mixed_currencies", message))
    values = parse_numbers(replace(table, frame=table.frame.with_columns(cells)), name)
    if ((values % 1 == 0) & (values.abs() < _MAX_EXACT_INTEGER)).all():
        values = values.cast(pl.Int64)
    return ParsedColumn([("number", values)], notes)


def _parse_date_column(table: Table, name: str, is_declared: bool = False) -> ParsedColumn:
    """Parse dates into text like 2024-04-03. A release date also gives the column `year`."""
    cells = table.frame[name]
    is_serial = find_serial_days(cells) if is_declared or is_date_name(name) else pl.Series([False])
    notes = []
    if is_serial.any():
        converted = convert_serial_days(cells, is_serial)
        table = replace(table, frame=table.frame.with_columns(converted))
        if not is_declared:
            message = (
                f"Numbers in {table.original_name(name)} are read as a spreadsheet's days: "
                f"{cells.filter(is_serial)[0]} is {converted.filter(is_serial)[0][:10]}. "
                f"To keep them, import with --type {name}=number."
            )
            notes.append(note("serial_dates", message))
    milliseconds = (parse_timestamps(table, name) * 1000).cast(pl.Int64)
    dates = pl.from_epoch(milliseconds, "ms").dt.date()
    parsed = ParsedColumn([("text", dates.cast(pl.String).alias(name))], notes)
    if name == "date" or _RELEASE_WORDS & set(name.split("_")):
        parsed.columns.append(("number", dates.dt.year().cast(pl.Int64).alias("year")))
    return parsed


def _parse_measurements(table: Table, name: str, sample: pl.Series) -> ParsedColumn | None:
    """Parse cells like "250 g", or return None unless all are measurements in one unit.

    The cells of `weight` stay as text, and give the number column `weight_g`. If the column's name
    has the unit already, the numbers replace the text.
    """
    if not mostly_matches(sample, _MEASUREMENT_PATTERN):
        return None
    cells = replace_null_markers(table.frame[name])
    units = cells.drop_nulls().str.extract(_MEASUREMENT_PATTERN, 2)
    units = units.str.to_lowercase().str.strip_suffix(".").replace(_UNIT_NAMES).unique()
    if len(units) != 1:
        return None
    unit = units.item()
    if unit is None or unit in _NON_UNITS:
        return None

    amounts = cells.str.extract(_MEASUREMENT_PATTERN, 1)
    try:
        parsed = _parse_number_column(replace(table, frame=table.frame.with_columns(amounts)), name)
    except RecgraphError as error:
        return _keep_as_written(cells, error)
    _, values = parsed.columns[0]
    if unit in name.split("_"):
        return ParsedColumn([("number", values)])
    return ParsedColumn([("text", cells), ("number", values.alias(f"{name}_{unit}"))])


def _parse_lists(
    table: Table, name: str, sample: pl.Series, is_declared: bool = False, only_bars: bool = False
) -> ParsedColumn | None:
    """Split the cells into lists at their separator, or return None if each holds one value.

    `is_declared` says that the user called them lists, and `only_bars` that nothing but `|` can separate values.
    """
    cells = table.frame[name]
    sample = strip_markup_column(sample).drop_nulls()
    separator = detect_separator(cells, sample, is_declared)
    if only_bars and separator != "|":
        separator = None
    lists = split_cells(cells, sample, separator)
    if lists is None:
        return None
    parsed = ParsedColumn([("categories", tidy_lists(lists))])
    is_guess = separator != "|" and not is_declared and not has_word(name, LIST_WORDS)
    if separator and is_guess:
        example = sample.filter(sample.str.contains(separator, literal=True))[0]
        message = (
            f"{table.original_name(name)} is read as lists, such as {example[:60]!r}. "
            f"To keep each cell whole, import with --type {name}=category."
        )
        parsed.notes.append(note("split_cells", message))
    return parsed


def _parse_literals(cells: pl.Series, sample: pl.Series, is_prose: bool) -> ParsedColumn | None:
    """Parse cells such as ['a', 'b'] into lists or, if they hold prose, into text. Return None for other cells."""
    lists = parse_list_literals(cells, sample)
    if lists is None:
        return None
    if is_prose:
        return ParsedColumn([("text", strip_markup_column(lists.list.join(" ").replace("", None)))])
    values = lists.explode().drop_nulls().unique()
    plain_values = strip_markup_column(values).fill_null("")
    if not plain_values.equals(values):
        lists = lists.list.eval(pl.element().replace(values, plain_values))
    return ParsedColumn([("categories", tidy_lists(split_paths(lists)))])
