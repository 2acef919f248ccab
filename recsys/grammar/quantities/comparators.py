"""How a quantity is put: "between 1970 and 1985", "4 stars and up", "at least 16GB of RAM".

    quantity = [name] (comparator atom | ["between"] atom link atom | atom) [trailing] [name] [trailing]

A name is some words of a column's.
"""

from dataclasses import dataclass, replace

from ..lexicon import COMPARATORS, CUES, TRAILING_COMPARATORS, is_content_word, match_longest
from ..phrases import Tokens
from ..units import NumericColumns, expand_column_word
from .amounts import Amount, merge_into_range, parse_amount, parse_unit
from .column_match import can_hold_amount

_LINKS = ("to", "-", "through", "thru", "until", "till")


@dataclass(frozen=True)
class QuantityExpression:
    """A quantity as it was put."""

    first: int
    end: int
    amount: Amount
    op: str | None
    """A comparator's class, or "range"."""
    words_before: list[str]
    words_after: list[str]
    """The words on each side that may name a column."""


def parse_quantity_expression(
    tokens: Tokens, at: int, measures: NumericColumns, since: int
) -> QuantityExpression | None:
    opened = tokens.word(at) == "between"
    op, start = match_longest(COMPARATORS, tokens.words, at) or (None, at + opened)
    if tokens.word(at) == "past" and parse_amount(tokens, at, measures, bare=False):  # "past ten years"
        op, start = None, at
    if not (atom := parse_amount(tokens, start, measures, bare=bool(op or opened))):
        return None
    link = tokens.word(atom.end)
    if link in (*_LINKS, "or", "and", "&") and (other := parse_amount(tokens, atom.end + 1, measures, bare=True)):
        neighbours = link == "or" and not (atom.is_period or atom.units or op) and other.low == atom.low + 1
        if link in _LINKS or neighbours or (opened and link != "or"):
            atom, op = merge_into_range(atom, other), "range"
    end = atom.end
    if op is None and (trailing := _trailing(tokens, end, at, measures)):
        op, end = trailing
        if not (atom.units or atom.is_period) and (unit := parse_unit(tokens, end))[0]:  # "10+ hours"
            atom, end = replace(atom, units=unit[0]), unit[1]
    before = _name_before(tokens, at, since)
    after, named_end = _name_after(tokens, at, end, atom, measures)
    if after and not (any(map(measures.is_column_word, before)) and _opens_quantity(tokens, named_end, measures)):
        end = named_end
        op, end = (op is None and _trailing(tokens, end, at, measures)) or (op, end)
    else:
        after = []
    if (
        op is None and tokens.word(at - 1) == "from" and [unit.dimension for unit in atom.units] == ["price"]
    ):  # "from 20 euros"
        op = "min"
    return QuantityExpression(at, end, atom, op, before, after)


def _opens_quantity(tokens: Tokens, at: int, measures: NumericColumns) -> bool:
    _, start = match_longest(COMPARATORS, tokens.words, at) or (None, at)
    return parse_amount(tokens, start, measures, bare=False) is not None


def _trailing(tokens: Tokens, end: int, at: int, measures: NumericColumns) -> tuple[str, int] | None:
    if tokens.word(end) == "on" and "from" in tokens.words[max(at - 2, 0) : at]:
        return None if is_content_word(tokens.words, end + 1) else ("min", end + 1)
    found = match_longest(TRAILING_COMPARATORS, tokens.words, end)
    if not found or (tokens.word(end) == "+" and tokens[end - 1].end == tokens[end].start):
        return found
    leads_on = any(_opens_quantity(tokens, start, measures) for start in range(end, found[1]))
    return None if leads_on else found  # "pre 1960 or after 2000"


def _name_before(tokens: Tokens, at: int, since: int) -> list[str]:
    """The last words before a quantity, past any such as "should not be"."""
    while at > since and (tokens.word(at - 1) == ":" or _is_link(tokens, at - 1)):
        at -= 1
    start = at
    while start > max(since, at - 3) and tokens.word(start - 1).isalpha():
        start -= 1
    return tokens.singulars[start:at]


def _is_link(tokens: Tokens, at: int) -> bool:
    linking = CUES.get((tokens.word(at),)) in ("is", "not", "dont", "want", "hedge")
    return linking or tokens.word(at) in ("of", "at", "that", "a", "must", "to", "from", "in")


def _name_after(tokens: Tokens, first: int, at: int, atom: Amount, measures: NumericColumns) -> tuple[list[str], int]:
    """The words of a column's name that follow an amount, perhaps after one other: "3 USB ports"."""
    if atom.is_period and not atom.may_be_amount:
        return [], at
    if (
        tokens.word(first - 1) == "for"
        and not (atom.units or is_content_word(tokens.words, at))
        and measures.is_column_word("people")
    ):
        return ["people"], at  # "dinner for two"
    at += tokens.word(at) == "of" or " ".join(tokens.words[at : at + 2]) in ("to spend", "to pay", "in stock")
    for start in (at, at + 1) if is_content_word(tokens.words, at) else (at,):
        ahead = tokens.singulars[start : start + 3]
        if tokens.word(start) == "ratings" and not atom.units:  # how many, where "a rating" is how good
            ahead[0] = "review"
        for count in range(len(ahead), 0, -1):
            fitting = [m for m in measures.find_by_words(ahead[:count]) if can_hold_amount(m, atom)]
            fitting = [m for m in fitting if m.dimensions or start == at or not atom.units]  # "500 kcal per serving"
            if fitting and all(expand_column_word(word) & fitting[0].words for word in ahead[:count]):
                return ahead[:count], start + count
    return [], at
