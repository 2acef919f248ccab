"""One period or amount, without its comparator or column: "the late 80s", "24,99 €", "8 out of 10"."""

import re
from dataclasses import dataclass, replace
from datetime import date

from ..lexicon import UNITS, WORD_SETS, Unit, match_longest
from ..phrases import Tokens
from ..units import NumericColumns

_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBER_WORDS = {
    **{word: number for number, word in enumerate(_SMALL_NUMBERS)},
    **{word: 10 * tens for tens, word in enumerate(_TENS, 2)},
}
_MULTIPLIERS = {"hundred": 100, "thousand": 1000, "k": 1000, "grand": 1000, "million": 1e6}
_MAX_NUMBER = 1e15

DECADES = {
    **{word[:-1] + "ies": 10 * tens for tens, word in enumerate(_TENS, 2)},
    "noughties": 0,
    "aughts": 0,
}
_CENTURY_STARTS = {
    **{f"{ordinal}th": 100 * (ordinal - 1) for ordinal in range(11, 21)},
    "eighteenth": 1700,
    "nineteenth": 1800,
    **dict.fromkeys(["twentieth", "last", "previous"], 1900),
    **dict.fromkeys(["21st", "this", "current", "new"], 2000),
}
PERIOD_PARTS = {
    "early": (0.0, 0.4),
    "mid": (0.3, 0.7),
    "middle": (0.3, 0.7),
    "late": (0.6, 1.0),
    "beginning": (0.0, 0.3),
    "start": (0.0, 0.3),
    "end": (0.7, 1.0),
    "first": (0.0, 0.5),
    "second": (0.5, 1.0),
    "latter": (0.5, 1.0),
}
"""Where each part of a period starts and ends, as fractions of its length."""
_PERIOD_PART_LINKS = ("to", "or", "/", "half", "part", "of", "the")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
_PART_INDEXES = {
    **{word: index for index, word in enumerate(_ORDINALS)},
    **{word: index for index, word in enumerate("1st 2nd 3rd 4th 5th 6th 7th 8th 9th 10th".split())},
    **dict.fromkeys(["opening", "early"], 0),
    **dict.fromkeys(["last", "final", "closing"], -1),
}
_PARTS_IN_WHOLE = {"half": 2, "third": 3, "quarter": 4}
_TURN_YEARS = 5
"""The margin of "the turn of the 20th century"."""
VAGUE_COUNTS = {"few": 5, "couple": 2}


@dataclass(frozen=True)
class Amount:
    """A number or a range, from `low` to `high` inclusive, whose words stop at the position `end`."""

    low: float
    high: float
    end: int
    units: tuple[Unit, ...] = ()
    """What its unit may be: a pound is a price or a weight."""
    out_of: float | None = None
    """The 10 of "8/10"."""
    is_period: bool = False
    """Whether it counts years: "the 80s", "1995", "30 years old"."""
    is_age: bool = False
    """Whether it counts years back from now, as "30 years old" does: more of it is an earlier year."""
    may_be_amount: bool = False
    """Whether it is a period that is only a number, as "2000" is."""
    may_be_decimal: bool = False
    """Whether it is written like "1.250" or "1,250", which are read as thousands."""


def parse_amount(tokens: Tokens, start: int, columns: NumericColumns, is_expected: bool) -> Amount | None:
    """Parse a period or an amount: "late 80s", "2 kg", the "3rd" of "3rd floor".

    `is_expected` says that a comparator or the link of a range has gone before. Then words such as
    "the year" may come first: "before the year 2000".
    """
    while is_expected and tokens.word(start) in ("the", "year", "about", "like", "around", ":"):
        start += 1
    ordinal = re.fullmatch(r"([0-9]{1,3})(st|nd|rd|th)", tokens.word(start))
    if ordinal and columns.is_column_word(tokens.word(start + 1)):
        return Amount(int(ordinal[1]), int(ordinal[1]), start + 1)
    return _parse_period(tokens, start, columns) or parse_measurement(tokens, start)


def merge_into_range(first: Amount, last: Amount) -> Amount:
    """Return the range between two amounts. If only one has a unit, they share it: "2-3 kg"."""
    if first.is_period and not (last.is_period or last.units) and last.high < 100:  # "1990-95"
        year = first.low // 100 * 100 + last.high
        if year < first.low:  # "1995-05"
            year += 100
        last = replace(last, low=year, high=year, is_period=True)
    # The range is of the same sort as its most definite end: in "500 to 2000", 2000 is no year.
    definite = [amount for amount in (last, first) if not amount.may_be_amount]
    typed = [amount for amount in definite if amount.units or amount.is_period]
    template = (typed or definite or [last])[0]
    scale: float = 1
    if first.units and last.units:  # "500 g to 2 kg"
        scale = first.units[0].size / last.units[0].size
    low = min(first.low * scale, last.low)
    high = max(first.high * scale, last.high)
    return replace(template, low=low, high=high, end=last.end)


def parse_unit(tokens: Tokens, start: int) -> tuple[tuple[Unit, ...], int]:
    """Return the units that the words after a number may be, and their end, or () and `start`."""
    match = match_longest(UNITS, tokens.singulars, start)
    if not match:
        return (), start
    units, end = match
    word = tokens.word(start)
    touches_number = tokens[start - 1].end >= tokens[start].start
    if word in ("in", '"') and not touches_number:  # "15in" has inches, and "15 in black" has not
        return (), start
    if word == '"' and _is_inside_quotation(tokens, start):
        return (), start
    touches_next = end < len(tokens) and tokens[start].end == tokens[end].start
    if not word.isalpha() and touches_next and not touches_number and parse_number(tokens, end):
        return (), start  # the sign belongs to the next number: "size 8 $20"
    return tuple(units), end


def _is_inside_quotation(tokens: Tokens, position: int) -> bool:
    """Return whether a quotation mark was opened before a position, and is not yet closed."""
    text_before = tokens.text[: tokens[position].start]
    return bool(re.search(r'(?<!\S)["\u201c][^"\u201d]*$', text_before))


def parse_number(tokens: Tokens, start: int) -> tuple[float, int] | None:
    """Return a number and its end, or None: "1,299.50", "24,99", "1.5k", "twenty five", "a hundred"."""
    word = tokens.word(start)
    end = start + 1
    if re.fullmatch(r"[0-9]+([,.\s][0-9]+)*", word):
        # A mark before three digits separates thousands, except in "0.125".
        digits = re.sub(r"(?<!^0)[,.\s](?=\d{3})|\s", "", word)
        number = float(digits.replace(",", "."))
    elif word in _NUMBER_WORDS:
        is_pronoun = word == "one" and tokens.word(start - 1) in ("the", "that", "this", "last")
        if is_pronoun and not (parse_unit(tokens, end)[0] or tokens.word(end) in _MULTIPLIERS):
            return None  # "cheaper than the one with the red case"
        number = _NUMBER_WORDS[word]
        ones = _NUMBER_WORDS.get(tokens.word(end), 0)
        if number >= 20 and 0 < ones < 10:
            number += ones
            end += 1
    elif word == "a" and tokens.word(end) in _MULTIPLIERS.keys() - {"k", "grand"}:
        number = 1
    else:
        return None
    if tokens.word(end) in _MULTIPLIERS:
        number *= _MULTIPLIERS[tokens.word(end)]
        end += 1
    if number >= _MAX_NUMBER:
        return None
    return number, end


def parse_count(tokens: Tokens, start: int) -> tuple[float, int] | None:
    """Return the count before a unit, and its end, or None: "ten", "a", "a few", "a couple of"."""
    position = start + (tokens.word(start) == "a")
    if tokens.word(position) in VAGUE_COUNTS:
        return VAGUE_COUNTS[tokens.word(position)], position + 1 + (tokens.word(position + 1) == "of")
    return parse_number(tokens, start) or ((1, position) if position > start else None)


def _parse_period(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    """Parse a period or a part of one: "80s", "mid to late 80s", "first half of the 20th century"."""
    if part := _parse_counted_part(tokens, start, columns) or _parse_turn(tokens, start, columns):
        return part
    fractions: list[float] = []
    while tokens.word(start) in PERIOD_PARTS or (fractions and tokens.word(start) in _PERIOD_PART_LINKS):
        fractions += PERIOD_PARTS.get(tokens.word(start), ())
        start += 1
    period = _parse_whole_period(tokens, start, columns)
    if not period:
        return None
    length = period.high - period.low + 1
    if not fractions or length <= 1:
        return period
    low = period.low + round(min(fractions) * length)
    high = period.low + round(max(fractions) * length) - 1
    return replace(period, low=low, high=high)


def _parse_counted_part(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    """Parse "first decade of this century", "last three years of the 80s" or "final third of the 1900s"."""
    index = _PART_INDEXES.get(tokens.word(start))
    if index is None:
        return None
    count, position = parse_count(tokens, start + 1) or (1, start + 1)
    unit = tokens.word(position)
    whole = _parse_period_after_of(tokens, position + 1, columns)
    if not whole:
        return None
    length = whole.high - whole.low + 1
    if unit in _PARTS_IN_WHOLE:
        size = count * length / _PARTS_IN_WHOLE[unit]
    elif unit in ("year", "decade") or (unit in ("years", "decades") and position > start + 1):
        size = count * (10 if unit.startswith("decade") else 1)
    elif unit in ("years", "decades"):
        size = length * PERIOD_PARTS["early"][1]
    else:
        return None
    offset = index * size if index >= 0 else length - size
    if size < 1 or offset < 0 or round(offset + size) > length:
        return None
    return replace(whole, low=whole.low + round(offset), high=whole.low + round(offset + size) - 1)


def _parse_turn(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    """Parse "turn of the 20th century" as the years around its first."""
    whole = _parse_period_after_of(tokens, start + 1, columns) if tokens.word(start) == "turn" else None
    return whole and replace(whole, low=whole.low - _TURN_YEARS, high=whole.low + _TURN_YEARS)


def _parse_period_after_of(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    if tokens.word(start) != "of":
        return None
    period = _parse_whole_period(tokens, start + 1 + (tokens.word(start + 1) == "the"), columns)
    return period if period and period.high > period.low else None


def _parse_whole_period(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    word = tokens.word(start)
    next_word = tokens.word(start + 1)
    if word == "nineteen" and next_word in DECADES:  # "nineteen eighties"
        first_year = 1900 + DECADES[next_word]
        return Amount(first_year, first_year + 9, start + 2, is_period=True)
    if word in DECADES or re.fullmatch(r"(18|19|20)?\d0s", word):  # "eighties", "80s", "1980s"
        if WORD_SETS.possessives & set(tokens.words_before(start, 2)):  # "in my 30s" is an age
            return None
        decade = DECADES[word] if word in DECADES else int(word[:-1])
        first_year = _add_century(decade, columns)
        length = 100 if word in ("1800s", "1900s") else 10
        return Amount(first_year, first_year + length - 1, start + 1, is_period=True)
    if word in _CENTURY_STARTS and next_word in ("century", "millennium"):  # "20th century"
        first_year = _CENTURY_STARTS[word]
        return Amount(first_year, first_year + 99, start + 2, is_period=True)
    recent = _parse_recent_period(tokens, start)
    if recent and tokens.words[recent.end : recent.end + 3] == ["of", "the", "century"]:
        return None  # it doesn't end now, and which century is not said
    return recent or _parse_single_year(tokens, start, columns)


def _parse_recent_period(tokens: Tokens, start: int) -> Amount | None:
    """Parse a period that ends now: "this decade", "last ten years", "past few years"."""
    this_year = date.today().year
    word = tokens.word(start)
    next_word = tokens.word(start + 1)
    if word == "this" and next_word == "decade":
        return Amount(this_year // 10 * 10, this_year, start + 2, is_period=True)
    if word not in ("last", "past"):
        return None
    if next_word == "decade":
        return Amount(this_year - 10, this_year, start + 2, is_period=True)
    count = parse_number(tokens, start + 1)
    if next_word in VAGUE_COUNTS:
        count = (VAGUE_COUNTS[next_word], start + 2)
    if not count:
        return None
    years, end = count
    if tokens.word(end) != "years":
        return None
    return Amount(this_year - years, this_year, end + 1, is_period=True)


def _parse_single_year(tokens: Tokens, start: int, columns: NumericColumns) -> Amount | None:
    """Parse "1995" or "'95", unless a unit follows it."""
    word = tokens.word(start)
    if not word.isdecimal():
        return None
    units, _ = parse_unit(tokens, start + 1)
    if units:
        return None
    if len(word) == 2 and tokens.text[: tokens[start].start].endswith(("'", "\u2019", "\u2018")):
        year = _add_century(int(word), columns)
        return Amount(year, year, start + 1, is_period=True)
    if len(word) == 4 and 1000 <= int(word) <= 2100:
        return Amount(int(word), int(word), start + 1, is_period=True, may_be_amount=True)
    return None


def _add_century(year: int, columns: NumericColumns) -> int:
    """Write a two-digit year in full. "the 20s" are the 1920s if the catalogue has more of those."""
    if year >= 100:
        return year
    if year >= 30:
        return 1900 + year
    column = columns.find_primary("year")
    if year >= 20 and column:
        decades = column.cells // 10
        if (decades == 192).sum() > (decades == 202).sum():
            return 1900 + year
    return 2000 + year


def parse_measurement(tokens: Tokens, start: int) -> Amount | None:
    """Parse a number with any unit: "$20", "2 kg", "an hour and a half", "30 years old", "8/10"."""
    if tokens.words[start : start + 3] == ["half", "an", "hour"]:
        return Amount(30, 30, start + 3, tuple(UNITS[("minute",)]))
    currency = _parse_currency_prefix(tokens.word(start))
    if currency:
        start += 1
        match = parse_number(tokens, start)
    else:
        match = _parse_article_as_one(tokens, start) or parse_number(tokens, start)
    if not match:
        return None
    number, end = _add_half(tokens, *match)
    if tokens.singulars[end : end + 2] in (["year", "old"], ["year", "ago"]):
        return Amount(number, number, end + 2, is_period=True, is_age=True)
    if rating := _parse_rating_scale(tokens, number, end):
        return rating
    units, units_end = parse_unit(tokens, end)
    if units and (not currency or units[0].dimension == "price"):
        number, end = _add_half(tokens, number, units_end)
        if units[0].dimension == "duration":
            number, end = _add_smaller_unit(tokens, number, end, units[0])
    may_be_decimal = bool(re.fullmatch(r"\d{1,3}[.,]\d{3}", tokens.word(start)))
    return Amount(number, number, end, currency or units, may_be_decimal=may_be_decimal)


def _parse_currency_prefix(word: str) -> tuple[Unit, ...]:
    """Return the currency that a sign or a code before a number is, or (): "$20", "EUR 20"."""
    currencies = tuple(unit for unit in UNITS.get((word,), ()) if unit.dimension == "price")
    if currencies and (word == currencies[0].name or not word.isalpha()):
        return currencies
    return ()


def _parse_article_as_one(tokens: Tokens, start: int) -> tuple[float, int] | None:
    """Read the article of "an hour" or "a kilo" as 1, and return that and its end."""
    units = ("hour", "dollar", "euro", "kilo", "litre", "liter")
    if tokens.word(start) in ("a", "an") and tokens.word(start + 1) in units:
        return 1.0, start + 1
    return None


def _parse_rating_scale(tokens: Tokens, number: float, start: int) -> Amount | None:
    """Parse the "/10" or "out of 5 stars" after a number, and return the whole as a rating."""
    if tokens.word(start) == "/":
        match = parse_number(tokens, start + 1)
    elif tokens.words[start : start + 2] == ["out", "of"]:
        match = parse_number(tokens, start + 2)
    else:
        return None
    if not match:
        return None
    scale, end = match
    if scale not in (5, 10, 100) or number > scale:
        return None
    if tokens.word(end) in ("stars", "points"):
        end += 1
    return Amount(number, number, end, tuple(UNITS[("star",)]), out_of=scale)


def _add_half(tokens: Tokens, number: float, end: int) -> tuple[float, int]:
    """Extend a number and its end by any "and a half" that follows."""
    if tokens.words[end : end + 3] == ["and", "a", "half"]:
        return number + 0.5, end + 3
    return number, end


def _add_smaller_unit(tokens: Tokens, number: float, end: int, unit: Unit) -> tuple[float, int]:
    """Extend a number and its end by any amount in a smaller unit: "1 hour 30 minutes" is 1.5."""
    match = parse_number(tokens, end)
    if not match:
        return number, end
    extra, extra_end = match
    extra_units, units_end = parse_unit(tokens, extra_end)
    if extra_units and extra_units[0].dimension == unit.dimension and extra_units[0].size < unit.size:
        return number + extra * extra_units[0].size / unit.size, units_end
    return number, end
