"""One period or amount, before any comparator or column: "the late 80s", "24,99 €", "2 kg", "8 out of 10"."""

import re
from dataclasses import dataclass, replace
from datetime import date

from ..lexicon import UNITS, WORD_SETS, Unit, match_longest
from ..phrases import Tokens
from ..units import NumericColumns

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBERS = {word: n for n, word in enumerate(_COUNTS)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_DECADES = {word[:-1] + "ies": 10 * n for n, word in enumerate(_TENS, 2)} | {"noughties": 0, "aughts": 0}
_CENTURIES = {f"{n}th": 100 * (n - 1) for n in range(11, 21)} | {"eighteenth": 1700, "nineteenth": 1800}
_CENTURIES |= {"twentieth": 1900, "last": 1900, "previous": 1900}
_CENTURIES |= {"21st": 2000, "this": 2000, "current": 2000, "new": 2000}
_PARTS = {"early": (0.0, 0.4), "mid": (0.3, 0.7), "middle": (0.3, 0.7), "late": (0.6, 1.0), "end": (0.7, 1.0)}
_PARTS |= {
    "beginning": (0.0, 0.3),
    "start": (0.0, 0.3),
    "first": (0.0, 0.5),
    "second": (0.5, 1.0),
    "latter": (0.5, 1.0),
}
_FACTORS = {"hundred": 100, "thousand": 1000, "k": 1000, "grand": 1000, "million": 1e6}


@dataclass(frozen=True)
class Amount:
    low: float
    high: float
    end: int
    units: tuple[Unit, ...] = ()
    """What its unit may be."""
    out_of: float | None = None
    """The 10 of "8/10"."""
    is_period: bool = False
    is_age: bool = False
    """"30 years old": more of it is an earlier year."""
    may_be_amount: bool = False
    """A period that is only a number, as "2000" is."""
    may_be_decimal: bool = False
    """"1.250" and "1,250" are read as thousands."""


def parse_amount(tokens: Tokens, at: int, measures: NumericColumns, bare: bool) -> Amount | None:
    """`bare` says that a comparator or a link has gone before."""
    while bare and tokens.word(at) in ("the", "year", "about", "like", "around", ":"):
        at += 1
    ordinal = re.fullmatch(r"([0-9]{1,3})(st|nd|rd|th)", tokens.word(at))
    if ordinal and measures.is_column_word(tokens.word(at + 1)):  # "3rd floor"
        return Amount(int(ordinal[1]), int(ordinal[1]), at + 1)
    return _period(tokens, at, measures) or _amount(tokens, at)


def merge_into_range(first: Amount, last: Amount) -> Amount:
    """The range between two atoms, which share a unit if only one has any."""
    if first.is_period and not (last.is_period or last.units) and last.high < 100:  # 1990-95
        year = first.low // 100 * 100 + last.high
        last = replace(last, low=year, high=year + 100 * (year < first.low), is_period=True)
    plain = [atom for atom in (last, first) if not atom.may_be_amount]
    model = next((atom for atom in plain if atom.units or atom.is_period), [*plain, last][0])
    scale = first.units[0].size / last.units[0].size if first.units and last.units else 1
    return replace(model, low=min(first.low * scale, last.low), high=max(first.high * scale, last.high), end=last.end)


def parse_unit(tokens: Tokens, at: int) -> tuple[tuple[Unit, ...], int]:
    """The units that the words after a number may be, and where they end."""
    units, end = match_longest(UNITS, tokens.singulars, at) or ([], at)
    if tokens.word(at) in ("in", '"'):  # inches, only if they touch the number and close no quote
        closes = tokens.word(at) == '"' and re.search(r'(?<!\S)["\u201c][^"\u201d]*$', tokens.text[: tokens[at].start])
        if closes or tokens[at - 1].end < tokens[at].start:
            return (), at
    opens_price = not tokens.word(at).isalpha() and end < len(tokens) and tokens[at].end == tokens[end].start
    if opens_price and parse_number(tokens, end) and tokens[at - 1].end < tokens[at].start:  # "size 8 $20"
        return (), at
    return tuple(units), end


def _period(tokens: Tokens, at: int, measures: NumericColumns) -> Amount | None:
    shares: list[float] = []
    while tokens.word(at) in _PARTS or (shares and tokens.word(at) in ("to", "or", "/", "half", "part", "of", "the")):
        shares += _PARTS.get(tokens.word(at), ())
        at += 1
    if not (atom := _whole_period(tokens, at, measures)):
        return None
    if shares and (length := atom.high - atom.low + 1) > 1:
        low, high = (atom.low + round(share * length) for share in (min(shares), max(shares)))
        return replace(atom, low=low, high=high - 1)
    return atom


def _whole_period(tokens: Tokens, at: int, measures: NumericColumns) -> Amount | None:
    word, following, now = tokens.word(at), tokens.word(at + 1), date.today().year
    if word == "nineteen" and following in _DECADES:
        return Amount(1900 + _DECADES[following], 1909 + _DECADES[following], at + 2, is_period=True)
    if word in _DECADES or re.fullmatch(r"(18|19|20)?\d0s", word):
        if WORD_SETS.possessives & set(tokens.words[max(at - 2, 0) : at]):  # an age
            return None
        first = _in_full(_DECADES[word] if word in _DECADES else int(word[:-1]), measures)
        return Amount(first, first + (99 if word in ("1800s", "1900s") else 9), at + 1, is_period=True)
    if word in _CENTURIES and following in ("century", "millennium"):
        return Amount(_CENTURIES[word], _CENTURIES[word] + 99, at + 2, is_period=True)
    if (word, following) == ("this", "decade"):
        return Amount(now // 10 * 10, now, at + 2, is_period=True)
    if word in ("last", "past"):
        count = parse_number(tokens, at + 1) or (
            (5 if following == "few" else 2, at + 2) if following in ("few", "couple") else None
        )
        if following == "decade" or (count and tokens.word(count[1]) == "years"):
            return Amount(now - (count[0] if count else 10), now, count[1] + 1 if count else at + 2, is_period=True)
    if word.isdecimal() and not parse_unit(tokens, at + 1)[0]:
        if len(word) == 2 and tokens.text[: tokens[at].start].endswith(("'", "\u2019", "\u2018")):
            return Amount(year := _in_full(int(word), measures), year, at + 1, is_period=True)
        if len(word) == 4 and 1000 <= int(word) <= 2100:
            return Amount(int(word), int(word), at + 1, is_period=True, may_be_amount=True)
    return None


def _in_full(year: int, measures: NumericColumns) -> int:
    """A two-digit year in the century in which the catalogue has more items of that decade."""
    if year >= 100:
        return year
    column = measures.find_primary("year")
    if year >= 30 or year < 20 or column is None:
        return year + (1900 if year >= 30 else 2000)
    decades = column.cells // 10
    return year + (1900 if (decades == 192).sum() > (decades == 202).sum() else 2000)


def _amount(tokens: Tokens, at: int) -> Amount | None:
    word = tokens.word(at)
    signs = tuple(unit for unit in UNITS.get((word,), ()) if unit.dimension == "price")
    signs = signs if signs and (word == signs[0].name or not word.isalpha()) else ()  # "$20", "EUR 20"
    if tokens.words[at : at + 3] == ["half", "an", "hour"]:
        return Amount(30, 30, at + 3, tuple(UNITS[("minute",)]))
    one = word in ("a", "an") and tokens.word(at + 1) in ("hour", "dollar", "euro", "kilo", "litre", "liter")
    if not (found := (1.0, at + 1) if one else parse_number(tokens, at + bool(signs))):
        return None
    number, end = _and_a_half(tokens, *found)
    if tokens.singulars[end : end + 2] in (["year", "old"], ["year", "ago"]):
        return Amount(number, number, end + 2, is_period=True, is_age=True)
    over = end + 1 if tokens.word(end) == "/" else end + 2 if tokens.words[end : end + 2] == ["out", "of"] else None
    if over and (scale := parse_number(tokens, over)) and scale[0] in (5, 10, 100) and number <= scale[0]:
        end = scale[1] + (tokens.word(scale[1]) in ("stars", "points"))
        return Amount(number, number, end, tuple(UNITS[("star",)]), out_of=scale[0])
    units, after = parse_unit(tokens, end)
    if units and (not signs or units[0].dimension == "price"):
        number, end = _and_a_half(tokens, number, after)
        if units[0].dimension == "duration" and (rest := parse_number(tokens, end)):  # "1 hour 30 minutes"
            smaller, after = parse_unit(tokens, rest[1])
            if smaller and smaller[0].dimension == units[0].dimension and smaller[0].size < units[0].size:
                number, end = number + rest[0] * smaller[0].size / units[0].size, after
    decimal = bool(re.fullmatch(r"\d{1,3}[.,]\d{3}", tokens.word(at + bool(signs))))
    return Amount(number, number, end, signs or units, may_be_decimal=decimal)


def _and_a_half(tokens: Tokens, number: float, end: int) -> tuple[float, int]:
    return (number + 0.5, end + 3) if tokens.words[end : end + 3] == ["and", "a", "half"] else (number, end)


def parse_number(tokens: Tokens, at: int) -> tuple[float, int] | None:
    word, end = tokens.word(at), at + 1
    if re.fullmatch(r"[0-9]+([,.\s][0-9]+)*", word):
        number = float(re.sub(r"(?<!^0)[,.\s](?=\d{3})|\s", "", word).replace(",", "."))
    elif word in _NUMBERS or (word == "a" and tokens.word(end) in _FACTORS.keys() - {"k", "grand"}):
        number = _NUMBERS.get(word, 1)
        if number >= 20 and 0 < _NUMBERS.get(tokens.word(end), 0) < 10:
            number, end = number + _NUMBERS[tokens.word(end)], end + 1
    else:
        return None
    if factor := _FACTORS.get(tokens.word(end)):
        number, end = number * factor, end + 1
    return (number, end) if number < 1e15 else None
