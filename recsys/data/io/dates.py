"""Dates and times, in the spellings that spreadsheets and databases export."""

import polars as pl

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_DOTTED = ("%d.%m.%y", "%d.%m.%Y")
_NAMED = ("%d %B %y", "%d %B %Y", "%d-%B-%y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%d %B, %Y", "%d. %B %Y")
_EITHER = {
    "day-first": ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"),
    "month-first": ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"),
}
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f%#z", "%H:%M:%S%.f %#z", "%H:%M%#z")
_JOINS = (" ", "T", ", ")
_TRIMMINGS = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b| (?:UTC|GMT)$"
_MOST_SPELLINGS = 8
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_PATTERN = (
    r"(?i)^(\w+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|"
    rf"\d\d?\S{{0,2}}[ -]{_MONTH},?[ -](\d\d){{1,2}}|{_MONTH} \d\d?\w{{0,2}},? \d{{4}})([ T,].{{4,30}})?$"
)


def parse_date_variants(cells: pl.Series, order: str | None) -> list[pl.Series]:
    """Seconds since 1970, null where a cell is no date: once with days first and once with months, unless `order`
    says which, or no cell is written so that it matters."""
    sure = _read(cells, (*_DOTTED, *_YEAR_FIRST, *_NAMED))
    if sure.null_count() == cells.null_count():
        return [sure]
    rest = cells.set(sure.is_not_null(), None).str.replace_all(_TRIMMINGS, "$1")
    orders = [order] if order else _EITHER
    return [sure.fill_null(_read(rest, (*_EITHER[each], *_DOTTED, *_YEAR_FIRST, *_NAMED))) for each in orders]


def _read(cells: pl.Series, dates: tuple[str, ...]) -> pl.Series:
    """Each pass reads the cells that are spelled like the first one still unread."""
    found = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True).alias(cells.name)
    for _ in range(_MOST_SPELLINGS):
        if not cells.count():
            break
        first = cells.drop_nulls().head(1)
        if (spelling := _spelling(first, dates)) is None:
            break
        found = found.fill_null(_seconds(cells, spelling))
        if found.count() == len(found):
            break
        cells = cells.set(found.is_not_null(), None)
    return found


def _spelling(cell: pl.Series, dates: tuple[str, ...]) -> str | None:
    four_digits = cell.str.contains(r"^\d{4}").item()  # or %Y would take the 03 of 03/04/24 for a year
    for date in (date for date in dates if date.startswith("%Y") == four_digits):
        clocks = [join + clock for join in _JOINS for clock in _CLOCKS] if ":" in cell.item() else [""]
        for clock in clocks:
            if _seconds(cell, date + clock).count():
                return date + clock
    return None


def _seconds(cells: pl.Series, spelling: str) -> pl.Series:
    times = cells.str.to_datetime(spelling, strict=False, time_unit="ms", cache=False)
    return times.dt.epoch("ms") / 1000
