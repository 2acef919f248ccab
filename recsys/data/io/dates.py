"""Parses dates and times in the formats that spreadsheets and databases export."""

import polars as pl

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
