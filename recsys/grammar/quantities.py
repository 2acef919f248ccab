"""Periods and amounts: "the late 80s", "between 1970 and 1985", "under $25", "4 stars and up".

quantity = comparator atom | atom trailing-comparator | ["between"] atom link atom | atom
atom     = year | decade | century | recent years | amount
"""

import math
import re
from dataclasses import dataclass, replace
from datetime import date

from ..filters import Op
from ..words import singular
from .lexicon import COMPARATORS, CUES, DIMENSIONS, SETS, TRAILING_COMPARATORS, UNITS, is_content, longest
from .phrases import Phrase, Tokens
from .vocabulary import Vocabulary, key_of

_COUNTS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_NUMBERS = {word: n for n, word in enumerate(_COUNTS)} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_DECADES = {word[:-1] + "ies": 10 * n for n, word in enumerate(_TENS, 2)} | {"noughties": 0, "aughts": 0}
_CENTURIES = {"19th": 1800, "nineteenth": 1800, "20th": 1900, "twentieth": 1900, "last": 1900, "previous": 1900}
_CENTURIES |= {"21st": 2000, "this": 2000, "current": 2000, "new": 2000}
_PARTS = {"early": (0.0, 0.4), "mid": (0.3, 0.7), "middle": (0.3, 0.7), "late": (0.6, 1.0), "end": (0.7, 1.0)}
_PARTS |= {
    "beginning": (0.0, 0.3),
    "start": (0.0, 0.3),
    "first": (0.0, 0.5),
    "second": (0.5, 1.0),
    "latter": (0.5, 1.0),
}
_LINKS = ("to", "-", "through", "thru", "until", "till")
_CURRENCIES = ("$", "€", "£")


@dataclass(frozen=True)
class Atom:
    low: float
    high: float
    end: int
    dimension: str | None = None
    size: float = 1
    """Of its unit."""
    is_age: bool = False
    """"30 years old": more of it is an earlier year."""


def quantity(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    opened = tokens.word(at) == "between"
    op, start = longest(COMPARATORS, tokens.words, at) or (None, at + opened)
    if not (atom := _atom(tokens, start, vocabulary, bare=bool(op or opened))):
        return None
    linked = tokens.word(atom.end) in _LINKS or (opened and tokens.word(atom.end) in ("and", "&"))
    if linked and (other := _atom(tokens, atom.end + 1, vocabulary, bare=True)):
        atom, op = _range(atom, other), "range"
    if op is None and (trailing := _trailing(tokens, atom, at, vocabulary)):
        op, atom = trailing[0], replace(atom, end=trailing[1])
        if atom.dimension is None and (unit := UNITS.get(singular(tokens.word(atom.end)))):
            atom = replace(atom, end=atom.end + 1, dimension=unit[0], size=unit[1])
    if op is None:
        if atom.dimension == "year" and not atom.is_age:
            op = "max" if tokens.word(at - 1) == "by" and atom.low == atom.high else "range"
        elif not (op := {"price": "max", "rating": "min"}.get(atom.dimension or "")):
            return None
    return _phrase(tokens, at, atom, op, vocabulary)


def _phrase(tokens: Tokens, at: int, atom: Atom, op: str, vocabulary: Vocabulary) -> Phrase | None:
    column, end = _column(tokens, at, atom, vocabulary)
    if column is None:
        unasked = op == "range" and tokens.word(at - 1) not in ("from", "in", "the") and tokens.word(at) != "between"
        if unasked or (atom.dimension is None and not tokens.word(atom.end - 1)[0].isdigit()):
            return None
        return Phrase("unchecked", at, end, values=[atom.dimension or "it"])
    scale = atom.size / vocabulary.unit(column) if atom.dimension else 1
    low, high = round(atom.low * scale, 6), round(atom.high * scale, 6)
    if atom.is_age:
        op = {"above": "below", "below": "above", "min": "max", "max": "min"}.get(op, op)
        op = "below" if tokens.word(at) == "older" else "above" if tokens.word(at) == "newer" else op
    if op == "near":
        margin = 3 if atom.dimension == "year" else 0.2 * high
        low, high = low - margin, high + margin
    edges: dict[Op, float] = {"below": low, "min": low, "above": high, "max": high}
    bounds = {name: edge for name, edge in edges.items() if name == op}
    return Phrase("quantity", at, end, (column,), bounds=bounds or {"min": low, "max": high})


def _column(tokens: Tokens, at: int, atom: Atom, vocabulary: Vocabulary) -> tuple[str | None, int]:
    """The column that the words beside a number name, or else the one for its unit; a bare number is a price."""
    if atom.dimension == "year":
        return vocabulary.column("year"), atom.end
    before, after = tokens.singulars[max(at - 3, 0) : at], tokens.singulars[atom.end : atom.end + 3]
    if counted := [name for name in vocabulary.catalog.numbers if name == f"{tokens.word(atom.end)}_count"]:
        return counted[0], atom.end + 1
    for word in [*after[:1], *reversed(before), *after[1:], tokens.singulars[atom.end - 1]]:
        dimension = next((name for name, named in DIMENSIONS.items() if word in named), None)
        columns = [name for name in vocabulary.catalog.numbers if word in key_of(name) and (word,) not in CUES]
        column = (dimension and vocabulary.column(dimension)) or next(iter(columns), None)
        if column and _can_hold(column, atom.dimension, vocabulary):
            return column, atom.end + (word in after[:1])
    if atom.dimension:
        return vocabulary.column(atom.dimension), atom.end
    if is_content(tokens.words, atom.end):
        return None, atom.end + 1
    return None if set(before[-1:]) & SETS.audiences else vocabulary.column("price"), atom.end


def _can_hold(column: str, dimension: str | None, vocabulary: Vocabulary) -> bool:
    units = {UNITS[word][0] for word in key_of(column) if word in UNITS}
    return dimension is None or dimension in units or column == vocabulary.column(dimension)


def _trailing(tokens: Tokens, atom: Atom, at: int, vocabulary: Vocabulary) -> tuple[str, int] | None:
    if tokens.word(atom.end) == "on" and "from" in tokens.words[max(at - 2, 0) : at]:
        return None if is_content(tokens.words, atom.end + 1) else ("min", atom.end + 1)
    found = longest(TRAILING_COMPARATORS, tokens.words, atom.end)
    return None if found and _atom(tokens, found[1], vocabulary, bare=False) else found  # "pre 1960 or after 2000"


def _range(first: Atom, last: Atom) -> Atom:
    if first.dimension == "year" and last.dimension is None and last.high < 100:  # 1990-95
        year = first.low // 100 * 100 + last.high
        last = replace(last, low=year, high=year + 100 * (year < first.low), dimension="year")
    unit = last if last.dimension else first
    scale = first.size / unit.size if first.dimension else 1
    return replace(unit, low=min(first.low * scale, last.low), high=max(first.high * scale, last.high), end=last.end)


def _atom(tokens: Tokens, at: int, vocabulary: Vocabulary, bare: bool) -> Atom | None:
    while bare and tokens.word(at) in ("the", "year", "about", "like"):
        at += 1
    return _period(tokens, at, vocabulary) or _amount(tokens, at)


def _period(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Atom | None:
    shares: list[float] = []
    while tokens.word(at) in _PARTS or (shares and tokens.word(at) in ("to", "or", "/", "half", "part", "of", "the")):
        shares += _PARTS.get(tokens.word(at), ())
        at += 1
    if not (atom := _whole_period(tokens, at, vocabulary)):
        return None
    if shares and (length := atom.high - atom.low + 1) > 1:
        low, high = (atom.low + round(share * length) for share in (min(shares), max(shares)))
        return replace(atom, low=low, high=high - 1)
    return atom


def _whole_period(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Atom | None:
    word, following, now = tokens.word(at), tokens.word(at + 1), date.today().year
    if word == "nineteen" and following in _DECADES:
        return Atom(1900 + _DECADES[following], 1909 + _DECADES[following], at + 2, "year")
    if word in _DECADES or re.fullmatch(r"(18|19|20)?\d0s", word):
        if {"my", "his", "her", "their", "our", "your"} & set(tokens.words[max(at - 2, 0) : at]):  # an age
            return None
        first = _in_full(_DECADES[word] if word in _DECADES else int(word[:-1]), vocabulary)
        return Atom(first, first + (99 if word in ("1800s", "1900s") else 9), at + 1, "year")
    if word in _CENTURIES and following in ("century", "millennium"):
        return Atom(_CENTURIES[word], _CENTURIES[word] + 99, at + 2, "year")
    if (word, following) == ("this", "decade"):
        return Atom(now // 10 * 10, now, at + 2, "year")
    if word in ("last", "past"):
        count = read_number(tokens, at + 1) or (
            (5 if following == "few" else 2, at + 2) if following in ("few", "couple") else None
        )
        if following == "decade" or (count and tokens.word(count[1]) == "years"):
            return Atom(now - (count[0] if count else 10), now, count[1] + 1 if count else at + 2, "year")
    if word.isdecimal() and tokens.word(at - 1) not in _CURRENCIES and singular(following) not in UNITS:
        shortened = len(word) == 2 and tokens.text[tokens[at].start - 1] in "'\u2019\u2018"
        if shortened or (len(word) == 4 and 1850 <= int(word) <= 2100 and _may_be_year(vocabulary, tokens, at)):
            return Atom(year := _in_full(int(word), vocabulary), year, at + 1, "year")
    return None


def _may_be_year(vocabulary: Vocabulary, tokens: Tokens, at: int) -> bool:
    """Where there are prices, "under 2000" is one."""
    return not (tokens.word(at - 1) in ("under", "below", "over", "above") and vocabulary.column("price"))


def _in_full(year: int, vocabulary: Vocabulary) -> int:
    """A two-digit year in the century in which the catalogue has more items of that decade."""
    if year >= 100:
        return year
    column = vocabulary.column("year")
    if year >= 30 or year < 20 or column is None:
        return year + (1900 if year >= 30 else 2000)
    decades = vocabulary.catalog.numbers[column] // 10
    return year + (1900 if (decades == 192).sum() > (decades == 202).sum() else 2000)


def _amount(tokens: Tokens, at: int) -> Atom | None:
    priced = tokens.word(at) in _CURRENCIES
    if tokens.words[at : at + 3] == ["half", "an", "hour"]:
        return Atom(30, 30, at + 3, "duration")
    one = tokens.word(at) in ("a", "an") and tokens.word(at + 1) in ("hour", "dollar", "euro")
    if not (found := (1.0, at + 1) if one else read_number(tokens, at + priced)):
        return None
    number, end = _and_a_half(tokens, *found)
    if tokens.singulars[end : end + 2] in (["year", "old"], ["year", "ago"]):
        year = date.today().year - number
        return Atom(year, year, end + 2, "year", is_age=True)
    if unit := UNITS.get(singular(tokens.word(end))):
        number, end = _and_a_half(tokens, number, end + 1)
        return Atom(number, number, end + (tokens.word(end) == "long"), *unit)
    return Atom(number, number, end, "price" if priced else None)


def _and_a_half(tokens: Tokens, number: float, end: int) -> tuple[float, int]:
    return (number + 0.5, end + 3) if tokens.words[end : end + 3] == ["and", "a", "half"] else (number, end)


def read_number(tokens: Tokens, at: int) -> tuple[float, int] | None:
    word, end = tokens.word(at), at + 1
    if re.fullmatch(r"[0-9][0-9,.]*", word):
        number = float(re.sub(r",(?=\d{3})", "", word).replace(",", "."))
    elif word in _NUMBERS or (word == "a" and tokens.word(end) in ("hundred", "thousand")):
        number = _NUMBERS.get(word, 1)
        if number >= 20 and 0 < _NUMBERS.get(tokens.word(end), 0) < 10:
            number, end = number + _NUMBERS[tokens.word(end)], end + 1
    else:
        return None
    if factor := {"hundred": 100, "thousand": 1000, "k": 1000}.get(tokens.word(end)):
        number, end = number * factor, end + 1
    return (number, end) if math.isfinite(number) and number < 1e15 else None
