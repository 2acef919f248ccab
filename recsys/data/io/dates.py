"""Parses dates and times in the formats that spreadsheets and databases export."""

import polars as pl

from .item_columns import get_words, has_word
from .samples import sample_evenly

_YEAR_FIRST_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_DOTTED_FORMATS = ("%d.%m.%y", "%d.%m.%Y")
_MONTH_NAME_FORMATS = (
    "%d %B %y",
    "%d %B %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d %B, %Y",
    "%d. %B %Y",
)
_UNAMBIGUOUS_FORMATS = (*_DOTTED_FORMATS, *_YEAR_FIRST_FORMATS, *_MONTH_NAME_FORMATS)
_FORMATS_BY_ORDER = {
    "day-first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    "month-first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
}
_TIME_FORMATS = (
    "%H:%M:%S%.f",
    "%H:%M",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%H:%M:%S%.f%#z",
    "%H:%M:%S%.f %#z",
    "%H:%M%#z",
)
_TIME_SUFFIXES = [separator + time for separator in (" ", "T", ", ") for time in _TIME_FORMATS]
_DECORATION_PATTERN = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b| (?:UTC|GMT)$"
"""A weekday, an ordinal's ending or a zone's name. Group 1 is the ordinal's last digit."""
_MAX_FORMATS_PER_COLUMN = 8
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_PATTERN = (
    r"(?i)^(\w+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|"
    rf"\d\d?\S{{0,2}}[ -]{_MONTH},?[ -](\d\d){{1,2}}|{_MONTH} \d\d?\w{{0,2}},? \d{{4}})([ T,].{{4,30}})?$"
)
"""Matches a cell that looks like a date, with or without a time."""
_DATE_WORDS = get_words("dates", "date_words")
_COUNT_WORDS = get_words("dates", "count_words")
_SERIAL_PATTERN = r"^[1-6]\d[,\s]?\d{3}([.,]\d+)?$"
"""Matches a spreadsheet's number for a day from 1927 to 2091. The fraction is the time of day."""
_EARLY_SERIAL_PATTERN = r"^(2[2-9]|[3-9]\d)\d\d([.,]\d+)?$"
"""Matches one for a day from 1906 to 1927. Lower numbers may be years."""
_SERIAL_DAY_OF_1970 = 25_569
_SECONDS_PER_DAY = 86_400


def is_date_name(name: str) -> bool:
    """Return whether a normalised column name is that of a date, as `added` is and `days_since_release` isn't."""
    return (has_word(name, _DATE_WORDS) or name.endswith(("_at", "_on"))) and not has_word(name, _COUNT_WORDS)


def find_serial_days(cells: pl.Series) -> pl.Series:
    """Return which cells of a column of dates, as text, are a spreadsheet's day numbers.

    A spreadsheet saves dates so when they have lost their format: 44269 is in March 2021. None is if the column has
    other numbers too, except 0, which is no date.
    """
    sample = sample_evenly(cells)
    if sample.count() and not sample.str.contains(_SERIAL_PATTERN).any():
        return pl.Series([False])
    is_serial = cells.str.contains(f"{_SERIAL_PATTERN}|{_EARLY_SERIAL_PATTERN}").fill_null(False)
    if cells.filter(~is_serial).str.contains(r"^-?0*[1-9]\d*([.,]\d+)?$").any():
        return pl.Series([False])
    return is_serial


def convert_serial_days(cells: pl.Series, is_serial: pl.Series) -> pl.Series:
    """Write the day numbers that `find_serial_days` found as 2021-03-14 12:00:00, and leave the other dates."""
    ungrouped = cells.str.replace(r"^(\d\d)[,\s](\d{3})", "$1$2")
    days = ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    seconds = ((days - _SERIAL_DAY_OF_1970) * _SECONDS_PER_DAY).round().cast(pl.Int64, strict=False)
    times = pl.from_epoch(seconds.set(~is_serial, None), "s").dt.to_string("%F %T")
    return times.fill_null(cells.replace("0", None)).alias(cells.name)


def parse_date_variants(cells: pl.Series, order: str | None) -> list[pl.Series]:
    """Parse dates into seconds since 1970, with null where a cell is no date.

    Args:
        cells: The dates as text.
        order: "day-first" or "month-first", or None if that isn't known.

    Returns:
        Two series, one with days first and one with months first. There is only one if `order` is
        given, or if no cell is written so that the order matters.
    """
    unambiguous = _parse_dates(cells, _UNAMBIGUOUS_FORMATS)
    if unambiguous.null_count() == cells.null_count():
        return [unambiguous]
    unparsed = cells.set(unambiguous.is_not_null(), None).str.replace_all(_DECORATION_PATTERN, "$1")
    orders = [order] if order else list(_FORMATS_BY_ORDER)
    variants = []
    for date_order in orders:
        formats = (*_FORMATS_BY_ORDER[date_order], *_UNAMBIGUOUS_FORMATS)
        variants.append(unambiguous.fill_null(_parse_dates(unparsed, formats)))
    return variants


def _parse_dates(cells: pl.Series, date_formats: tuple[str, ...]) -> pl.Series:
    """Parse in passes. Each takes the cells in the format of the first one that is still unparsed."""
    seconds = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True).alias(cells.name)
    for _ in range(_MAX_FORMATS_PER_COLUMN):
        if not cells.count():
            break
        datetime_format = _detect_format(cells.drop_nulls().head(1), date_formats)
        if datetime_format is None:
            break
        seconds = seconds.fill_null(_parse_with_format(cells, datetime_format))
        if seconds.count() == len(seconds):
            break
        cells = cells.set(seconds.is_not_null(), None)
    return seconds


def _detect_format(cell: pl.Series, date_formats: tuple[str, ...]) -> str | None:
    """Return the first format, with any time, that parses a series of one cell."""
    starts_with_year = cell.str.contains(r"^\d{4}").item()
    time_suffixes = _TIME_SUFFIXES if ":" in cell.item() else [""]
    for date_format in date_formats:
        # Without this, %Y would take the 03 of 03/04/24 for a year.
        if date_format.startswith("%Y") != starts_with_year:
            continue
        for suffix in time_suffixes:
            if _parse_with_format(cell, date_format + suffix).count():
                return date_format + suffix
    return None


def _parse_with_format(cells: pl.Series, datetime_format: str) -> pl.Series:
    times = cells.str.to_datetime(datetime_format, strict=False, time_unit="ms", cache=False)
    return times.dt.epoch("ms") / 1000
