"""Days and months as bounds on a column of dates: "before March 2016", "added in the last 30 days".

A request's times are often the user's own, as in "a comedy today" and "I need it before Friday". So one with no year is
a bound only where the words before it speak of the items.
"""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import takewhile
from typing import cast

from ...catalog.filters import Op
from ...text.titles import title_key_from_text
from ...text.tokens import singularize, split_words
from ..lexicon import COMPARATORS, CUES, MONTHS, TRAILING_COMPARATORS, WORD_SETS, match_longest
from ..phrases import Phrase, Tokens, make_unchecked_phrase
from ..time_columns import TimeColumn
from ..vocabulary import Vocabulary
from .day_ranges import DayRange, may_have_day_range, parse_day_range, parse_length, parse_year, shift_day

_RANGE_LINKS = ("to", "-", "through", "thru", "until", "till")
_PREPOSITIONS = ("from", "in", "of", "on", "during", "within", "over")
_PERSONAL_WORDS = frozenset("i ive im id we weve my our he she they".split())
_DEADLINE_WORDS = frozenset("need needs arrive arrives deliver delivered delivery ship ships shipped get ready".split())
_ITEM_WORDS = frozenset("something anything everything ones new newest latest not nothing only just".split())
_RELATIVE_TIME = re.compile(
    r"\b(?:today|yesterday|tomorrow|recent|recently|upcoming|yet|ago|since (?!\d)"
    r"|(?:last|past|this|current|next|coming) (?:\w+ ){0,3}(?:day|week|month|season|year|decade|summer|winter)s?"
    r"|(?:day|week|month|year|decade)s? old|(?:older|newer) than (?:\w+ ){1,3}(?:day|week|month|year|decade)s?)\b"
)
_AGE_OPS = {"below": "min", "max": "min", "above": "below", "min": "max"}
"""What a bound on an age is for a date: "less than a month old" is from a month ago on."""
_ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class _DateExpression:
    """A time as it was written, from the position `first` to `days.end`."""

    first: int
    days: DayRange
    op: str | None
    """The class of its comparator, "range" for two ends, "within" for "within 30 days", or None."""


def find_dates(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    """Return a phrase for each time that is finer than a year or is relative to today, in order.

    It is unchecked if no column has such times, or if there is no such day.
    """
    if not may_have_day_range(tokens):
        return []
    today = date.today()
    looks_ahead = any(column.is_schedule for column in vocabulary.time_columns)
    phrases: list[Phrase] = []
    start = 0
    while start < len(tokens):
        try:
            expression = _parse_expression(tokens, start, today, looks_ahead)
        except ValueError:
            phrases.append(_report_impossible_date(tokens, start))
            start = phrases[-1].end
            continue
        if not expression:
            start += 1
            continue
        if phrase := _build_phrase(expression, tokens, vocabulary, phrases, today):
            phrases.append(phrase)
        start = expression.days.end
    return phrases


def may_be_relative(text: str) -> bool:
    """Return whether a text has words by which its times may depend on the day that it is read."""
    return bool(_RELATIVE_TIME.search(" ".join(split_words(text))))


def to_day_span(bounds: dict[Op, date]) -> tuple[date, date]:
    """Return the first and the last day that some bounds allow."""
    first = bounds["above"] + _ONE_DAY if "above" in bounds else bounds.get("min", date.min)
    last = bounds["below"] - _ONE_DAY if "below" in bounds else bounds.get("max", date.max)
    return first, last


def _report_impossible_date(tokens: Tokens, start: int) -> Phrase:
    """Return an unchecked phrase for "before 30 February 2023", so that its numbers are not read as others."""
    first_digit = next(position for position in range(start, len(tokens)) if tokens.word(position)[0].isdigit())
    end = first_digit + 1
    for position in range(end, len(tokens)):
        word = tokens.word(position)
        if word[0].isdigit() or (word,) in MONTHS:
            end = position + 1
        elif word not in ("-", "/", ".", ",", "of"):
            break
    return Phrase("unchecked", start, end, remark="there is no such day")


def _parse_expression(tokens: Tokens, start: int, today: date, looks_ahead: bool) -> _DateExpression | None:
    """Parse a time with any comparator, or a range: "since June", "between March and June 2016"."""
    word = tokens.word(start)
    op = None
    days_start = start + 1 if word == "between" else start
    comparator = match_longest(COMPARATORS, tokens.words, start)
    if comparator and (age := _parse_age(tokens, start, *comparator, today, looks_ahead)):
        return age
    if word == "by":
        comparator = ("max", start + 1)
    if comparator and not parse_day_range(tokens, start, today, looks_ahead):  # "past month" has no comparator
        op, days_start = comparator
    days = parse_day_range(tokens, days_start, today, looks_ahead)

    opening = days or parse_year(tokens, days_start)
    whole = opening and _parse_range(tokens, opening, word == "between", today, looks_ahead)
    if opening and whole and (days or whole.end > opening.end + 2):  # "1990 to 1995" and "1990 to now" are amounts
        return _DateExpression(start, whole, "range")
    if not days or word == "between":
        return None
    if days.edge and op in ("below", "max"):  # "before the end of March"
        return _DateExpression(start, replace(days, last=days.edge - _ONE_DAY, remark=""), "max")
    if days.edge and op in ("above", "min"):
        return _DateExpression(start, replace(days, first=days.edge, remark=""), "min")
    if op == "near":
        margin = max((days.last - days.first) / 2, timedelta(days=7))
        return _DateExpression(start, replace(days, first=days.first - margin, last=days.last + margin), "range")
    if word in ("within", "over") or (days.is_rolling and op == "min"):  # "over the last month"
        return _DateExpression(start, days, "range")
    if op is None:
        op, end = _parse_trailing_comparator(tokens, days.end)
        days = replace(days, end=end)
    return _DateExpression(start, days, op)


def _parse_range(
    tokens: Tokens, opening: DayRange, has_between: bool, today: date, looks_ahead: bool
) -> DayRange | None:
    """Return the days from `opening` to the end of the time that is linked to it, or None."""
    link = tokens.word(opening.end)
    is_hyphenated = tokens.text[tokens[opening.end - 1].end :].startswith(("-", "\u2013")) and link != "-"
    if not (link in _RANGE_LINKS or is_hyphenated or (has_between and link in ("and", "&"))):
        return None
    start = opening.end if is_hyphenated else opening.end + 1
    closing = parse_day_range(tokens, start, today, looks_ahead) or parse_year(tokens, start)
    if not closing and tokens.word(start) in ("now", "date"):
        closing = DayRange(today, today, start + 1)
    if not closing:
        return None
    if not opening.is_explicit and closing.last < opening.first:  # "from November to February", in December
        opening = replace(opening, first=shift_day(opening.first, -1, "year"))
    elif not opening.is_explicit and not closing.is_explicit and (closing.first - opening.first).days > 366:
        closing = replace(closing, last=shift_day(closing.last, -1, "year"))
    first = min(opening.first, closing.first)
    last = max(opening.last if opening.is_explicit else first, closing.last)
    remark = f"it was read as {first} to {last}" if opening.remark or closing.remark else ""
    return DayRange(first, last, closing.end, opening.is_explicit or closing.is_explicit, remark=remark)


def _parse_trailing_comparator(tokens: Tokens, start: int) -> tuple[str | None, int]:
    """Return the class and the end of "or later" or "onwards", or None and `start`."""
    if tokens.word(start) == "on" and tokens.word(start + 1) in ("", ".", ","):
        return "min", start + 1
    match = match_longest(TRAILING_COMPARATORS, tokens.words, start)
    if match and tokens.word(match[1]) in ("", ".", ",", "and", "or", "but", "with", "please", "by", "for", "that"):
        return match
    if match and not match_longest(COMPARATORS, tokens.words, match[1] - 1):  # not "... and under $20"
        return match
    return None, start


def _parse_age(
    tokens: Tokens, start: int, op: str, length_start: int, today: date, looks_ahead: bool
) -> _DateExpression | None:
    """Parse a bound on how long ago: "older than 6 months", "less than a week ago", "within 30 days"."""
    length = parse_length(tokens, length_start)
    if not length or op == "near":
        return None
    count, unit, end = length
    word = tokens.word(start)
    if word in ("before", "after", "since", "until"):  # "since 3 months ago" bounds the date itself
        return None
    if word == "within" and tokens.word(end) == "of" and parse_year(tokens, end + 1):  # a margin
        return None
    if word == "within":
        edge = shift_day(today, count if looks_ahead else -count, unit)
        return _DateExpression(start, DayRange(min(edge, today), max(edge, today), end), "within")
    has_ending = tokens.word(end) in ("old", "ago")
    if not has_ending and word not in ("older", "newer"):
        return None
    edge = shift_day(today, -count, unit)
    date_op = {"older": "below", "newer": "min"}.get(word) or _AGE_OPS[op]
    return _DateExpression(start, DayRange(edge, edge, end + has_ending, is_rolling=True), date_op)


def _build_phrase(
    expression: _DateExpression, tokens: Tokens, vocabulary: Vocabulary, earlier: list[Phrase], today: date
) -> Phrase | None:
    """Return the bounds on the column that a time is about, or None if it is not about the items."""
    columns = vocabulary.time_columns
    first, days = expression.first, expression.days
    events = columns.find_events(tokens, first, days.end)
    continues_list = bool(earlier) and set(tokens.words[earlier[-1].end : first]) <= WORD_SETS.time_links
    if _is_name(expression, tokens, vocabulary):
        return None
    if not (events or continues_list or _is_about_items(expression, tokens, vocabulary, today)):
        return None

    bounds = _make_bounds(expression)
    first_day, last_day = to_day_span(bounds)
    needs_days = (first_day.month, first_day.day, last_day.month, last_day.day) != (1, 1, 12, 31)
    counts_years = days.is_rolling and "year" in tokens.singulars[first : days.end]
    has_origin_days = any(column.has_days and column.is_origin for column in columns)
    choice = columns.choose(events, first_day, last_day, needs_days and (has_origin_days or not counts_years))
    if counts_years and not (choice and choice[0].has_days) and "years" in tokens.words[first : days.end]:
        return None  # whole years are amounts
    if not choice:
        return make_unchecked_phrase(first, days.end, "such a date" if columns else "dates")
    column, remark = choice
    remarks = [days.remark, remark]
    if needs_days and not column.has_days:
        remarks.append("it has only years, so whole years were compared")
    cells = _to_cells(bounds, column)
    return Phrase("quantity", first, days.end, (column.name,), bounds=cells, remark="; ".join(filter(None, remarks)))


def _make_bounds(expression: _DateExpression) -> dict[Op, date]:
    """Return the bounds of a time: "before March" is below its first day, and "after March" above its last."""
    days = expression.days
    if expression.op in ("below", "min"):
        return {cast(Op, expression.op): days.first}
    if expression.op in ("above", "max"):
        return {cast(Op, expression.op): days.last}
    return {"min": days.first, "max": days.last}


def _to_cells(bounds: dict[Op, date], column: TimeColumn) -> dict[Op, float | str]:
    if column.has_days:
        return {op: day.isoformat() for op, day in bounds.items()}
    return {op: day.year for op, day in bounds.items()}


def _is_name(expression: _DateExpression, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """Return whether a month or a day with no year is a name: "by June Carter", "from April Fresh", a title alone."""
    days = expression.days
    if days.is_explicit:
        return False
    last = days.end - 1
    if match_longest(vocabulary.full_names, tokens.singulars, last):
        return True
    if tokens.word(expression.first) == "by" and (tokens.singulars[last],) in vocabulary.surnames:
        return True
    if days.end < len(tokens) and tokens[last].is_capitalized and tokens[days.end].is_capitalized:
        return True
    is_whole_request = expression.first == 0 and days.end == len(tokens)
    return is_whole_request and bool(vocabulary.titles.find_exact(title_key_from_text(tokens.text)))


def _is_about_items(expression: _DateExpression, tokens: Tokens, vocabulary: Vocabulary, today: date) -> bool:
    """Return whether a time is the items', where no verb such as "released" says so."""
    days = expression.days
    columns = vocabulary.time_columns
    lead = list(takewhile(lambda word: word not in ".,", reversed(tokens.words[: expression.first])))[::-1]
    preposition = lead.pop() if lead and lead[-1] in _PREPOSITIONS else ""
    if days.is_explicit:
        return bool(columns or expression.op or preposition == "from")
    if any(column.is_schedule for column in columns) and days.last >= today:
        return True  # "concerts next week"
    is_deadline = expression.op in ("below", "max") and not days.is_rolling and not _DEADLINE_WORDS.isdisjoint(lead)
    is_ahead = days.first > today or (days.is_rolling and days.last > today)
    next_words = [word for word in tokens.words[days.end : days.end + 2] if word != ","]
    starts_statement = not lead and not _PERSONAL_WORDS.isdisjoint(next_words[:1])  # "Since June I have been ill"
    if is_deadline or is_ahead or starts_statement or expression.op == "within" or _is_personal(lead):
        return False
    if tokens.word(days.end - 1) == "old" and ("for" in lead or vocabulary.numeric_columns.find_primary("age")):
        return False  # "for babies under 6 months old"
    follows_items = _follows_items(lead, vocabulary)
    if days.is_rolling:
        is_verb = tokens.word(expression.first) == "last" and not (
            follows_items or preposition
        )  # "it must last 30 days"
        return not is_verb and "for" not in lead[-1:]
    is_month_alone = any((word,) in MONTHS for word in tokens.words[expression.first : days.end])
    if tokens.word(expression.first) == "by":
        return False  # "by June", "by tomorrow"
    if expression.op or preposition == "from":
        return follows_items or not is_month_alone or bool(columns)
    if preposition:
        return bool(columns) and follows_items and preposition != "on" and days.first != days.last
    if is_month_alone or not columns or (days.last - days.first).days < 6:
        return False
    if tokens.word(days.end - 1) != tokens.singulars[days.end - 1]:  # "this year's"
        return True
    is_alone = not lead and tokens.word(days.end) in ("", "please")
    is_long = (days.last - days.first).days > 6 and not days.remark  # "a comedy this week" says when to watch it
    return is_alone or lead[-1:] in (["new"], ["not"]) or (bool(lead) and is_long and follows_items)


def _is_personal(lead: list[str]) -> bool:
    """Return whether a clause tells of someone, and has not gone on to ask: "I have been ill since Monday"."""
    for position in reversed(range(len(lead))):
        cue = match_longest(CUES, lead, position)
        if cue and cue[0] in ("want", "only", "hate", "like"):
            return False
        if lead[position] in _PERSONAL_WORDS:
            return True
    return False


def _follows_items(lead: list[str], vocabulary: Vocabulary) -> bool:
    """Return whether the last word of a clause so far, if there is one, stands for the items: "films", "anything"."""
    if not lead:
        return True
    word = lead[-1]
    is_plural_value = singularize(word) != word and (singularize(word),) in vocabulary.values
    return word in _ITEM_WORDS or CUES.get((word,)) == "medium" or is_plural_value
