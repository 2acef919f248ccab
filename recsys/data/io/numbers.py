"""A column's cells as numbers or times."""

import polars as pl

from ....core.markup import plain_text
from . import dates
from .table import Table, cast

__all__ = ["numbers", "plain_text", "times"]

EMPTY = "n/a na nan null none - ? unknown \u2013 \u2014 \\n #n/a #div/0! #value! #ref! #name? #num! #null!".split()
POINT = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
COMMA = r"^[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"
CURRENCY = (
    r"(?:US|CA?|AU?|NZ|HK|R)?\p{Sc}|(?i:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|CZK|BRL|kr\.?|zł|Kč|Rs\.?)"
)


def numbers(table: Table, name: str) -> pl.Series:
    """The column as numbers, with a decimal point or a decimal comma throughout."""
    if table.frame[name].dtype.is_numeric():
        plain = table.frame[name].cast(pl.Float64)
        if plain.is_infinite().any():
            table.refuse(name, plain.is_infinite(), "which is not a finite number. Correct it, or leave it empty.")
        return plain
    cells = table.texts(name)
    plain = cast(cells, pl.Float64)
    may_group = table.decimal == "comma" or (table.separator == ";" and not table.decimal)
    if plain.is_finite().sum() == cells.count() and not (may_group and cells.str.contains(".", literal=True).any()):
        return plain
    figures = digits(cells)
    point, comma = figures.str.contains(POINT), figures.str.contains(COMMA)
    with_point = figures.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    with_comma = figures.str.replace_many([".", ","], ["", "."]).cast(pl.Float64, strict=False)
    if not (point.all() or comma.all()):
        usual = point if point.sum() >= comma.sum() else comma
        table.refuse(name, ~usual, "which is not a number like the others. Correct it, or leave the cell empty.")
    if not (point.all() and comma.all()):
        return with_point if point.all() else with_comma
    open_to_doubt = table.separator == ";" or (table.separator == "\t" and cells.str.contains(",").any())
    if open_to_doubt and not table.decimal and (differ := with_point != with_comma).any():
        remedy = "Import it with --decimal point or --decimal comma, or write 1234 or 1,2340."
        table.refuse(name, differ, f"which may hold thousands or decimals. {remedy}")
    return with_comma if table.decimal == "comma" else with_point


def times(table: Table, name: str) -> pl.Series:
    """The column as seconds since 1970, from dates. Numbers stay as they are, since only their order counts."""
    if table.frame[name].dtype in (pl.Date, pl.Datetime):
        return table.frame[name].dt.epoch("ms") / 1000
    if table.frame[name].dtype.is_numeric():
        return numbers(table, name)
    cells = table.texts(name)
    if digits(cells.drop_nulls().head(20)).str.contains(f"{POINT}|{COMMA}").all():
        return numbers(table, name)
    found = dates.readings(cells, table.dates)
    if all(reading.count() < cells.count() for reading in found):
        cells = emptied(cells)
        found = dates.readings(cells, table.dates)
    if not (whole := [reading for reading in found if reading.count() == cells.count()]):
        unread = cells.is_not_null() & max(found, key=pl.Series.count).is_null()
        table.refuse(name, unread, "which is not a date like the others. Write dates as 2024-04-03.")
    if (differ := whole[0] != whole[-1]).any():
        remedy = "Pass --dates day-first or --dates month-first, or write dates as 2024-04-03."
        table.refuse(name, differ, f"where either the day or the month may come first. {remedy}")
    return whole[0]


def digits(cells: pl.Series) -> pl.Series:
    """The cells with no currency, spaces or Swiss thousands marks."""
    bare = (
        emptied(cells).str.normalize("NFKC").str.replace_all(f"^({CURRENCY})|({CURRENCY})$|\\p{{Sc}}|[\\s'\u2019]", "")
    )
    return bare.str.replace("\u2212", "-").str.replace("[.,][-\u2013]$", "").replace(["", "-"], None)


def emptied(cells: pl.Series) -> pl.Series:
    """With the usual words for nothing made empty."""
    return cells.set(cells.str.to_lowercase().is_in(EMPTY).fill_null(False), None)
