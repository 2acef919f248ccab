"""Parses a table's column as numbers or as timestamps."""

from dataclasses import replace

import polars as pl

from ...text.column_names import normalize_column_name
from . import dates
from .table import Table, cast_or_null

NULL_MARKERS = [
    *"n/a na nan null none - ? unknown \u2013 \u2014 \\n #n/a #div/0! #value! #ref! #name? #num! #null!".split(),
    "0000-00-00",  # MySQL's empty date
    "0000-00-00 00:00:00",
]
DECIMAL_POINT_PATTERN = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
DECIMAL_COMMA_PATTERN = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"
NUMBER_PATTERN = f"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}"
CURRENCY_PATTERN = (
    r"(?:US|CA?|AU?|NZ|HK|R)?\p{Sc}|"
    r"(?i:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|CZK|BRL|kr\.?|zł|Kč|Rs\.?)"
)
_TIME_SAMPLE_SIZE = 20
_MAX_SERIAL_DAY = 70_000


def parse_numbers(table: Table, name: str) -> pl.Series:
    """Parse a column as floats, written with a decimal point or a decimal comma throughout.

    Raises:
        RecgraphError: If a cell is no finite number, or the decimal mark is ambiguous.
    """
    if table.frame[name].dtype.is_numeric():
        values = table.frame[name].cast(pl.Float64)
        if values.is_infinite().any():
            problem = "which is not a finite number. Correct it, or leave it empty."
            table.raise_bad_cell(name, values.is_infinite(), problem)
        return values

    cells = table.text_column(name)
    values = cast_or_null(cells, pl.Float64)
    if values.is_finite().sum() == cells.count() and not _may_group_with_points(table, cells):
        return values
    return _parse_formatted_numbers(table, name, cells)


def _may_group_with_points(table: Table, cells: pl.Series) -> bool:
    """Return whether the cells have points that may separate thousands, as in 1.250 for 1250."""
    if table.decimal_mark == "comma" or (table.separator == ";" and not table.decimal_mark):
        return cells.str.contains(".", literal=True).any()
    return False


def _parse_formatted_numbers(table: Table, name: str, cells: pl.Series) -> pl.Series:
    """Parse numbers that may have currencies, thousands separators or decimal commas."""
    bare = strip_number_formatting(cells)
    fits_point = bare.str.contains(DECIMAL_POINT_PATTERN)
    fits_comma = bare.str.contains(DECIMAL_COMMA_PATTERN)
    if not fits_point.all() and not fits_comma.all():
        fits_majority = fits_point if fits_point.sum() >= fits_comma.sum() else fits_comma
        problem = "which is not a number like the others. Correct it, or leave the cell empty."
        table.raise_bad_cell(name, ~fits_majority, problem)

    with_point = bare.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    with_comma = bare.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
    if not fits_comma.all():
        return with_point
    if not fits_point.all() or table.decimal_mark == "comma":
        return with_comma

    # Both marks fit every cell. A point is assumed, unless the file's separator casts doubt on it.
    is_doubtful = table.separator == ";" or (table.separator == "\t" and cells.str.contains(",").any())
    if is_doubtful and not table.decimal_mark:
        is_ambiguous = with_point != with_comma
        if is_ambiguous.any():
            problem = (
                "which may hold thousands or decimals. "
                "Import it with --decimal point or --decimal comma, or write 1234 or 1,2340."
            )
            table.raise_bad_cell(name, is_ambiguous, problem)
    return with_point


def parse_timestamps(table: Table, name: str) -> pl.Series:
    """Parse a column of dates as seconds since 1970.

    A spreadsheet's day numbers are dates, if the file names the column like one. Other numbers stay
    as they are, since only their order counts.

    Raises:
        RecgraphError: If a cell is no date, or the order of day and month is ambiguous.
    """
    if table.frame[name].dtype in (pl.Date, pl.Datetime):
        return table.frame[name].dt.epoch("ms") / 1000
    table = _replace_serial_days(table, name)
    if table.frame[name].dtype.is_numeric():
        return parse_numbers(table, name)
    cells = table.text_column(name)
    sample = strip_number_formatting(cells.drop_nulls().head(_TIME_SAMPLE_SIZE))
    if sample.str.contains(NUMBER_PATTERN).all():
        return parse_numbers(table, name)

    variants = dates.parse_date_variants(cells, table.date_order)
    if all(variant.count() < cells.count() for variant in variants):
        cells = replace_null_markers(cells)
        variants = dates.parse_date_variants(cells, table.date_order)
    complete = [variant for variant in variants if variant.count() == cells.count()]
    if not complete:
        is_unparsed = cells.is_not_null() & max(variants, key=pl.Series.count).is_null()
        problem = "which is not a date like the others. Write dates as 2024-04-03."
        table.raise_bad_cell(name, is_unparsed, problem)

    is_ambiguous = complete[0] != complete[-1]
    if is_ambiguous.any():
        problem = (
            "where either the day or the month may come first. "
            "Pass --dates day-first or --dates month-first, or write dates as 2024-04-03."
        )
        table.raise_bad_cell(name, is_ambiguous, problem)
    return complete[0]


def _replace_serial_days(table: Table, name: str) -> Table:
    if not dates.is_date_name(normalize_column_name(table.original_name(name))):
        return table
    if table.frame[name].dtype.is_numeric() and (table.frame[name] > _MAX_SERIAL_DAY).any():
        return table
    cells = table.text_column(name)
    is_serial = dates.find_serial_days(cells)
    if not is_serial.any():
        return table
    return replace(table, frame=table.frame.with_columns(dates.convert_serial_days(cells, is_serial)))


def strip_number_formatting(cells: pl.Series) -> pl.Series:
    """Remove currencies, spaces and Swiss thousands marks from cells that hold numbers."""
    formatting = f"^({CURRENCY_PATTERN})|({CURRENCY_PATTERN})$|\\p{{Sc}}|[\\s'\u2019]"
    return (
        replace_null_markers(cells)
        .str.normalize("NFKC")
        .str.replace_all(formatting, "")
        .str.replace("\u2212", "-")  # the typographic minus
        .str.replace("[.,][-\u2013]$", "")  # a whole price, as in 12,-
        .replace(["", "-"], None)
    )


def replace_null_markers(cells: pl.Series) -> pl.Series:
    """Replace the usual words for a missing value, such as "N/A", with null."""
    return cells.set(cells.str.to_lowercase().is_in(NULL_MARKERS).fill_null(False), None)
