"""A column's cells as numbers or times."""

import polars as pl

from ....core.markup import strip_markup
from . import dates
from .table import Table, cast_or_null

__all__ = ["parse_numbers", "parse_timestamps", "strip_markup"]

NULL_MARKERS = (
    "n/a na nan null none - ? unknown \u2013 \u2014 \\n #n/a #div/0! #value! #ref! #name? #num! #null!".split()
)
DECIMAL_POINT_PATTERN = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
DECIMAL_COMMA_PATTERN = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"
CURRENCY_PATTERN = (
    r"(?:US|CA?|AU?|NZ|HK|R)?\p{Sc}|(?i:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|CZK|BRL|kr\.?|zł|Kč|Rs\.?)"
)


def parse_numbers(table: Table, name: str) -> pl.Series:
    """The column as numbers, with a decimal point or a decimal comma throughout."""
    if table.frame[name].dtype.is_numeric():
        plain = table.frame[name].cast(pl.Float64)
        if plain.is_infinite().any():
            table.raise_bad_cell(
                name, plain.is_infinite(), "which is not a finite number. Correct it, or leave it empty."
            )
        return plain
    cells = table.text_column(name)
    plain = cast_or_null(cells, pl.Float64)
    may_group = table.decimal_mark == "comma" or (table.separator == ";" and not table.decimal_mark)
    if plain.is_finite().sum() == cells.count() and not (may_group and cells.str.contains(".", literal=True).any()):
        return plain
    figures = strip_number_formatting(cells)
    point, comma = figures.str.contains(DECIMAL_POINT_PATTERN), figures.str.contains(DECIMAL_COMMA_PATTERN)
    with_point = figures.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    with_comma = figures.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
    if not (point.all() or comma.all()):
        usual = point if point.sum() >= comma.sum() else comma
        table.raise_bad_cell(
            name, ~usual, "which is not a number like the others. Correct it, or leave the cell empty."
        )
    if not (point.all() and comma.all()):
        return with_point if point.all() else with_comma
    open_to_doubt = table.separator == ";" or (table.separator == "\t" and cells.str.contains(",").any())
    if open_to_doubt and not table.decimal_mark and (differ := with_point != with_comma).any():
        remedy = "Import it with --decimal point or --decimal comma, or write 1234 or 1,2340."
        table.raise_bad_cell(name, differ, f"which may hold thousands or decimals. {remedy}")
    return with_comma if table.decimal_mark == "comma" else with_point


def parse_timestamps(table: Table, name: str) -> pl.Series:
    """The column as seconds since 1970, from dates. Numbers stay as they are, since only their order counts."""
    if table.frame[name].dtype in (pl.Date, pl.Datetime):
        return table.frame[name].dt.epoch("ms") / 1000
    if table.frame[name].dtype.is_numeric():
        return parse_numbers(table, name)
    cells = table.text_column(name)
    if (
        strip_number_formatting(cells.drop_nulls().head(20))
        .str.contains(f"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}")
        .all()
    ):
        return parse_numbers(table, name)
    found = dates.parse_date_variants(cells, table.date_order)
    if all(reading.count() < cells.count() for reading in found):
        cells = replace_null_markers(cells)
        found = dates.parse_date_variants(cells, table.date_order)
    if not (whole := [reading for reading in found if reading.count() == cells.count()]):
        unread = cells.is_not_null() & max(found, key=pl.Series.count).is_null()
        table.raise_bad_cell(name, unread, "which is not a date like the others. Write dates as 2024-04-03.")
    if (differ := whole[0] != whole[-1]).any():
        remedy = "Pass --dates day-first or --dates month-first, or write dates as 2024-04-03."
        table.raise_bad_cell(name, differ, f"where either the day or the month may come first. {remedy}")
    return whole[0]


def strip_number_formatting(cells: pl.Series) -> pl.Series:
    """The cells with no currency, spaces or Swiss thousands marks."""
    bare = (
        replace_null_markers(cells)
        .str.normalize("NFKC")
        .str.replace_all(f"^({CURRENCY_PATTERN})|({CURRENCY_PATTERN})$|\\p{{Sc}}|[\\s'\u2019]", "")
    )
    return bare.str.replace("\u2212", "-").str.replace("[.,][-\u2013]$", "").replace(["", "-"], None)


def replace_null_markers(cells: pl.Series) -> pl.Series:
    """With the usual words for nothing made empty."""
    return cells.set(cells.str.to_lowercase().is_in(NULL_MARKERS).fill_null(False), None)
