"""One stretch of the calendar, without its comparator or column: "March 2016", "2023-08-15", "the last 30 days"."""

import re
from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date, timedelta

from ..lexicon import MONTHS
from ..phrases import Tokens
from .amounts import PERIOD_PARTS, VAGUE_COUNTS, parse_number, parse_unit

_DAYS_IN_UNIT = {"day": 1, "week": 7, "fortnight": 14}
_MONTHS_IN_UNIT = {"month": 1, "quarter": 3, "year": 12}
_DAY_OFFSETS = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_UNIT_OFFSETS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_SEASON_STARTS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_ORDINALS = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_YEAR = re.compile(r"(?:1[0-9]|20)[0-9]{2}")
_DAY = re.compile(r"([0-9]{1,2})(?:st|nd|rd|th)?")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})(?:\2([0-9]{1,2}))?(?![0-9])")
_YEAR_LAST = re.compile(r"(?:([0-9]{1,2})[-/.])?([0-9]{1,2})([-/.])((?:19|20)[0-9]{2})(?![0-9])")
_LINKS = ("and", "or", "to", "through", "thru", "until", "till", "-")
_PART_WORDS = ("early", "mid", "middle", "late", "start", "beginning", "end")
_TIME_WORDS = frozenset(
    (*_DAYS_IN_UNIT, *_MONTHS_IN_UNIT, *_DAY_OFFSETS, *_WEEKDAYS, *_SEASON_STARTS, *(key[0] for key in MONTHS))
) | {"weekend", "ytd"}
_MAX_COUNT = 500


@dataclass(frozen=True)
class DayRange:
    """The days from `first` to `last` inclusive, whose words stop at the position `end`."""

    first: date
    last: date
    end: int
    is_explicit: bool = False
    """Whether it has a year, and so means the same on any day."""
    is_rolling: bool = False
    """Whether it is a length of time that ends or starts today: "the last 30 days"."""
    edge: date | None = None
    """The instant that "the start of March" or "the end of March" is after a comparator, as the day that it begins."""
    remark: str = ""
    """What had to be assumed."""


def parse_day_range(tokens: Tokens, start: int, today: date, looks_ahead: bool) -> DayRange | None:
    """Parse the days that start at `start`. Whole years, decades and centuries are left to `amounts`.

    With `looks_ahead`, a month or a day with no year is the next such one, and otherwise the latest.

    Raises:
        ValueError: The words have the form of a date, but there is no such day.
    """
    if start >= len(tokens):
        return None
    if tokens.word(start) == "the":
        start += 1
    return (
        _parse_part(tokens, start, today, looks_ahead)
        or _parse_digits(tokens, start, today)
        or _parse_named_month(tokens, start, today, looks_ahead)
        or _parse_part_of_year(tokens, start, today)
        or _parse_rolling(tokens, start, today)
        or _parse_calendar_unit(tokens, start, today)
        or _parse_named_day(tokens, start, today, looks_ahead)
    )


def may_have_day_range(tokens: Tokens) -> bool:
    """Return False for most requests with no time in them, far sooner than parsing at each position does."""
    return any(word.removesuffix("s") in _TIME_WORDS or word[-1].isdigit() for word in tokens.words)


def parse_year(tokens: Tokens, start: int) -> DayRange | None:
    """Parse a year of four digits, as the other end of a range: "between 2015 and March 2016"."""
    if not _YEAR.fullmatch(tokens.word(start)):
        return None
    return _span_months(int(tokens.word(start)), 1, 12, start + 1)


def parse_length(tokens: Tokens, start: int) -> tuple[int, str, int] | None:
    """Return the count, the unit and the end of "30 days", "a month" or "a couple of weeks", or None."""
    has_article = tokens.word(start) == "a"
    position = start + has_article
    count: float = 1
    if tokens.word(position) in VAGUE_COUNTS:
        count = VAGUE_COUNTS[tokens.word(position)]
        position += 2 if tokens.word(position + 1) == "of" else 1
    elif number := parse_number(tokens, position):
        count, position = number
    elif not has_article:
        return None
    unit = tokens.word(position).removesuffix("s")
    if unit == "hour" and count % 24 == 0:
        count, unit = count // 24, "day"
    if not _is_unit(unit) or count % 1 or count > _MAX_COUNT:
        return None
    return int(count), unit, position + 1


def shift_day(day: date, count: int, unit: str) -> date:
    """Return the day that is `count` units later. A month after 31 January is the last day of February."""
    if unit in _DAYS_IN_UNIT:
        return day + timedelta(days=count * _DAYS_IN_UNIT[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + count * _MONTHS_IN_UNIT[unit], 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def span_unit(day: date, unit: str, end: int) -> DayRange:
    """Return the calendar's week, month, quarter or year that holds a day. A week starts on Monday."""
    if unit in _MONTHS_IN_UNIT:
        length = _MONTHS_IN_UNIT[unit]
        first_month = (day.month - 1) // length * length + 1
        return replace(_span_months(day.year, first_month, length, end), is_explicit=False)
    first = day if unit == "day" else day - timedelta(days=day.weekday())
    return DayRange(first, first + timedelta(days=_DAYS_IN_UNIT[unit] - 1), end)


def _is_unit(word: str) -> bool:
    return word in _DAYS_IN_UNIT or word in _MONTHS_IN_UNIT


def _span_months(year: int, first_month: int, count: int, end: int) -> DayRange:
    first = date(year, first_month, 1)
    return DayRange(first, shift_day(first, count, "month") - timedelta(days=1), end, is_explicit=True)


def _span_date(year: int, month: int, day: int | None, end: int) -> DayRange:
    if day is None:
        return _span_months(year, month, 1, end)
    return DayRange(date(year, month, day), date(year, month, day), end, is_explicit=True)


def _parse_part(tokens: Tokens, start: int, today: date, looks_ahead: bool) -> DayRange | None:
    """Parse "late 2019", "mid March" or "end of last month"."""
    word = tokens.word(start)
    if word not in _PART_WORDS:
        return None
    whole_start = start + 2 if tokens.word(start + 1) == "of" else start + 1
    if tokens.word(whole_start) in _PART_WORDS:
        return None
    whole = parse_day_range(tokens, whole_start, today, looks_ahead) or parse_year(tokens, whole_start)
    unit = tokens.word(whole_start + 1)
    if not whole and tokens.word(whole_start) == "the" and _is_unit(unit):  # "the start of the year"
        whole = span_unit(today, unit, whole_start + 2)
    if not whole or whole.first == whole.last or whole.is_rolling:
        return None
    first, last = (whole.first + share * (whole.last - whole.first) for share in PERIOD_PARTS[word])
    edges = {"start": whole.first, "beginning": whole.first, "end": whole.last + timedelta(days=1)}
    return replace(whole, first=first, last=last, edge=edges.get(word), remark=f"it was read as {first} to {last}")


def _parse_digits(tokens: Tokens, start: int, today: date) -> DayRange | None:
    """Parse "2023-08-15", "2023-08", "15.08.2023", "8/15/2023" or "08/2023"."""
    if start >= len(tokens):
        return None
    offset = tokens[start].start
    if re.search(r"\w[-/.]?$", tokens.text[max(offset - 2, 0) : offset]):  # the middle of a code
        return None
    match = _YEAR_FIRST.match(tokens.text, offset) or _YEAR_LAST.match(tokens.text, offset)
    if not match:
        return None
    end = start + sum(token.start < match.end() for token in tokens[start:])
    if match.re is _YEAR_FIRST:
        year, month = int(match[1]), int(match[3])
        if not _YEAR.fullmatch(match[1]):
            return None
        if match[4]:
            return _span_date(year, month, int(match[4]), end)
        ends_years = year + (month - year) % 100 <= today.year  # "1995-05" may be 1995 to 2005
        is_month = match[2] != "." and len(match[3]) == 2 and 1 <= month <= 12 and not ends_years
        return _span_date(year, month, None, end) if is_month else None
    year, second = int(match[4]), int(match[2])
    if not match[1]:
        return _span_date(year, second, None, end) if match[3] == "/" and 1 <= second <= 12 else None
    first = int(match[1])
    if second > 12:
        return _span_date(year, first, second, end)
    days = _span_date(year, second, first, end)
    if first > 12 or first == second or match[3] == ".":
        return days
    return replace(days, remark=f"it was read as {days.first}, with the day first")


def _parse_named_month(tokens: Tokens, start: int, today: date, looks_ahead: bool) -> DayRange | None:
    """Parse "June", "last June", "June of 2015", "June 3rd, 2015" or "3 June"."""
    lead = tokens.word(start) if tokens.word(start) in _UNIT_OFFSETS else ""
    parts = _parse_month_and_day(tokens, start + bool(lead))
    if not parts:
        return None
    month, day, end = parts
    if year := _parse_year_after(tokens, end, today):
        return replace(_span_date(year[0], month, day, year[1]), is_explicit=year[2])
    following = _parse_month_and_day(tokens, end + 1 if tokens.word(end) in _LINKS else end)
    if following and (year := _parse_year_after(tokens, following[2], today)):  # "between March and June 2016"
        wraps = month > following[0] and tokens.word(end) != "or"
        return _span_date(year[0] - wraps, month, day, end)
    days = _choose_year(month, day, 1, lead, today, looks_ahead, end)
    return replace(days, remark=f"it was read as {f'{days.first:%B %Y}' if day is None else days.first}")


def _parse_month_and_day(tokens: Tokens, start: int) -> tuple[int, int | None, int] | None:
    """Return the month, the day if there is one, and the end of "June", "June 3rd" or "3rd of June"."""
    if day := _DAY.fullmatch(tokens.word(start)):
        position = start + 2 if tokens.word(start + 1) in ("of", ".") else start + 1
        if month := MONTHS.get((tokens.word(position),)):
            return month, int(day[1]), _skip_abbreviation_dot(tokens, position + 1)
        if tokens.word(start + 1) in _LINKS and _DAY.fullmatch(tokens.word(start + 2)):  # "3 to 10 June"
            month = MONTHS.get((tokens.word(start + 3),))
            return (month, int(day[1]), start + 1) if month else None
        follows_day = tokens.word(start - 1) in _LINKS and _DAY.fullmatch(tokens.word(start - 2))  # "June 3 to 10"
        month = MONTHS.get((tokens.word(start - 3),)) if follows_day else None
        units, _ = parse_unit(tokens, start + 1)
        return (month, int(day[1]), start + 1) if month and not units else None
    month = MONTHS.get((tokens.word(start),))
    if not month:
        return None
    end = _skip_abbreviation_dot(tokens, start + 1)
    day = _DAY.fullmatch(tokens.word(end))
    is_amount = day and (tokens.word(end + 1) == "+" or parse_unit(tokens, end + 1)[0])
    if day and 1 <= int(day[1]) <= 31 and not is_amount and not _has_apostrophe(tokens, end):
        return month, int(day[1]), end + 1
    return month, None, end


def _has_apostrophe(tokens: Tokens, position: int) -> bool:
    """Return whether a year is written as in "June '15"."""
    is_short_number = re.fullmatch(r"[0-9]{2}", tokens.word(position))
    return bool(is_short_number) and tokens.text[: tokens[position].start].endswith(("'", "\u2019"))


def _skip_abbreviation_dot(tokens: Tokens, position: int) -> int:
    """Pass over the dot of "Sept. 2019"."""
    has_dot = tokens.word(position) == "." and len(tokens.word(position - 1)) <= len("sept")
    return position + 1 if has_dot and _YEAR.fullmatch(tokens.word(position + 1)) else position


def _parse_year_after(tokens: Tokens, start: int, today: date) -> tuple[int, int, bool] | None:
    """Return the year that follows a month, its end, and whether it is written out: ", 2015", "of last year"."""
    if tokens.word(start) in (",", "of"):
        start += 1
    word = tokens.word(start)
    if _YEAR.fullmatch(word):
        return int(word), start + 1, True
    if _has_apostrophe(tokens, start):
        return today.year + 10 - (today.year + 10 - int(word)) % 100, start + 1, True
    if word in _UNIT_OFFSETS and tokens.word(start + 1) == "year":
        return today.year + _UNIT_OFFSETS[word], start + 2, False
    return None


def _choose_year(
    month: int, day: int | None, month_count: int, lead: str, today: date, looks_ahead: bool, end: int
) -> DayRange:
    """Return a day, a month or a season with no year: the latest that has begun, unless `lead` says otherwise."""
    choices = []
    for year in range(today.year - 4, today.year + 5):  # which has a 29 February on either side
        if day is None:
            choices.append(_span_months(year, month, month_count, end))
        elif day <= monthrange(year, month)[1]:
            choices.append(_span_date(year, month, day, end))
    if not choices:
        raise ValueError("no such day")
    if lead in ("last", "previous"):
        chosen = [days for days in choices if days.last < today][-1]
    elif lead == "next":
        chosen = next(days for days in choices if days.first > today)
    elif looks_ahead:
        chosen = next(days for days in choices if days.last >= today)
    elif lead:
        chosen = next(days for days in choices if days.last >= today or days.first.year == today.year)
    else:
        chosen = [days for days in choices if days.first <= today][-1]
    return replace(chosen, is_explicit=False)


def _parse_part_of_year(tokens: Tokens, start: int, today: date) -> DayRange | None:
    """Parse "Q3 2023", "first half of 2023", "summer of 2019" or "last winter"."""
    word = tokens.word(start)
    remark = ""
    if re.fullmatch(r"q[1-4]", word):
        month_count, first_month, end = 3, 3 * int(word[1]) - 2, start + 1
    elif word in _ORDINALS and tokens.word(start + 1) in ("quarter", "half"):
        month_count = 3 if tokens.word(start + 1) == "quarter" else 6
        first_month, end = month_count * (_ORDINALS[word] - 1) + 1, start + 2
    else:
        lead = word if word in _UNIT_OFFSETS else ""
        end = start + 1 + bool(lead)
        if tokens.word(end - 1) not in _SEASON_STARTS:
            return None
        month_count, first_month = 3, _SEASON_STARTS[tokens.word(end - 1)]
        remark = "the seasons are those of the northern hemisphere"
        if lead:
            return replace(_choose_year(first_month, None, month_count, lead, today, False, end), remark=remark)
    year = _parse_year_after(tokens, end, today)
    if not year:
        return None
    # "winter 2020" starts in the December before. A season is also a line of clothes, so it needs a clearer context.
    days = _span_months(year[0] - (first_month == 12), first_month, month_count, year[1])
    return replace(days, is_explicit=year[2] and not remark, remark=remark)


def _parse_rolling(tokens: Tokens, start: int, today: date) -> DayRange | None:
    """Parse "last 30 days", "past month", "the last year", "next two weeks" or "year to date"."""
    word = tokens.word(start)
    if word == "ytd" or tokens.words[start : start + 3] == ["year", "to", "date"]:
        return DayRange(date(today.year, 1, 1), today, start + (1 if word == "ytd" else 3), is_rolling=True)
    if word not in ("last", "past", "previous", "next", "coming"):
        return None
    length = parse_length(tokens, start + 1)
    is_one_unit = word in ("past", "coming") or tokens.word(start - 1) == "the"  # "last month" is the calendar's
    if not length and is_one_unit and _is_unit(tokens.word(start + 1)):
        length = (1, tokens.word(start + 1), start + 2)
    if not length:
        return None
    count, unit, end = length
    if tokens.word(end) == "of":  # "the last year of the war"
        return None
    if word in ("next", "coming"):
        return DayRange(today, shift_day(today, count, unit), end, is_rolling=True)
    return DayRange(shift_day(today, -count, unit), today, end, is_rolling=True)


def _parse_calendar_unit(tokens: Tokens, start: int, today: date) -> DayRange | None:
    """Parse "this year", "last month's", "next week", "this weekend" or "3 months ago"."""
    length = parse_length(tokens, start)
    if length and tokens.word(length[2]) == "ago":
        count, unit, end = length
        days = span_unit(shift_day(today, -count, unit), unit, end + 1)
        if "few" in tokens.words[start:end]:
            return replace(days, last=span_unit(shift_day(today, -1, unit), unit, end).last)
        return days
    if tokens.words[start : start + 2] == ["earlier", "this"]:
        whole = _parse_calendar_unit(tokens, start + 1, today)
        return whole and replace(whole, last=today, is_rolling=True)
    offset = _UNIT_OFFSETS.get(tokens.word(start))
    if offset is None:
        return None
    unit = tokens.word(start + 1).removesuffix("s")
    if unit == "weekend":
        week = span_unit(shift_day(today, offset, "week"), "week", start + 2)
        return replace(week, first=week.last - timedelta(days=1))
    if not _is_unit(unit) or unit == "day" or tokens.quote(start + 1, start + 2).lower() == unit + "s":
        return None
    return span_unit(shift_day(today, offset, unit), unit, start + 2)


def _parse_named_day(tokens: Tokens, start: int, today: date, looks_ahead: bool) -> DayRange | None:
    """Parse "today", "yesterday", "Monday" or "last Friday"."""
    word = tokens.word(start)
    if word in _DAY_OFFSETS:
        return span_unit(shift_day(today, _DAY_OFFSETS[word], "day"), "day", start + 1)
    end = start + 2 if word in _UNIT_OFFSETS else start + 1
    if tokens.word(end - 1) not in _WEEKDAYS:
        return None
    days_ahead = (_WEEKDAYS.index(tokens.word(end - 1)) - today.weekday()) % 7
    if word == "next":
        days_ahead = days_ahead or 7
    elif word == "last" or (days_ahead and not looks_ahead):
        days_ahead -= 7
    day = today + timedelta(days=days_ahead)
    return DayRange(day, day, end, remark=f"it was read as {day}")
