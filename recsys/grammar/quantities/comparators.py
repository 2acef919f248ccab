"""The syntax of a quantity: "between 1970 and 1985", "4 stars and up", "at least 16GB of RAM".

    quantity = [name] core [margin] [trailing] [name] [trailing]
    core     = comparator amount | ["between"] amount link amount | margin "of" amount | amount

A name is some words of a column's name, and `trailing` is a comparator such as "or less".
"""

from dataclasses import dataclass, replace

from ..lexicon import COMPARATORS, CUES, MARGINS, TRAILING_COMPARATORS, is_content_word, match_longest
from ..phrases import Tokens
from ..units import NumericColumns, expand_column_word
from .amounts import Amount, merge_into_range, parse_amount, parse_unit
from .column_match import can_hold_amount
from .margins import parse_leading_margin, parse_margin, widen_amount

_RANGE_LINKS = ("to", "-", "through", "thru", "until", "till")
_MAX_NAME_WORDS = 3


@dataclass(frozen=True)
class QuantityExpression:
    """A quantity as it was written, before it is matched to a column."""

    first: int
    end: int
    amount: Amount
    op: str | None
    """The class of its comparator ("below", "above", "min", "max" or "near"), "range", or None."""
    words_before: list[str]
    """The words before it that may name a column, in the singular. They lie outside its span."""
    words_after: list[str]
    """The words after the amount that name a column, in the singular. They lie inside its span."""


def parse_quantity_expression(
    tokens: Tokens, start: int, columns: NumericColumns, claimed_end: int
) -> QuantityExpression | None:
    """Parse the quantity that starts at `start`, or return None.

    The words before `claimed_end` belong to other phrases, and so can't name its column.
    """
    core = _parse_core_with_margin(tokens, start, columns)
    if not core:
        return None
    amount, op = core
    end = amount.end
    if op is None:
        op, end = _parse_trailing_comparator(tokens, end, start, columns)
        if op and not (amount.units or amount.is_period):  # "10+ hours"
            units, end = parse_unit(tokens, end)
            amount = replace(amount, units=units)

    words_before = _find_name_before(tokens, start, claimed_end)
    words_after, name_end = _parse_name_after(tokens, end, start, amount, columns)
    is_named_twice = words_after and any(map(columns.is_column_word, words_before))
    if is_named_twice and _starts_quantity(tokens, name_end, columns):
        words_after = []  # in "price under 900 rating over 4", "rating" names the next quantity
    if words_after:
        end = name_end
        if op is None:  # "2 bedrooms or more"
            op, end = _parse_trailing_comparator(tokens, end, start, columns)

    is_price = [unit.dimension for unit in amount.units] == ["price"]
    if op is None and is_price and tokens.word(start - 1) == "from":  # "from 20 euros"
        op = "min"
    return QuantityExpression(start, end, amount, op, words_before, words_after)


def _parse_core_with_margin(tokens: Tokens, start: int, columns: NumericColumns) -> tuple[Amount, str | None] | None:
    """Do as `_parse_core` does, and make a range of an amount that has a margin before or after it."""
    if margin := parse_leading_margin(tokens, start):
        center = parse_amount(tokens, margin.end, columns, is_expected=True)
        if widened := center and widen_amount(center, margin):
            return widened, "range"
    core = _parse_core(tokens, start, columns)
    if not core or core[1] not in (None, "near", "range"):
        return core
    amount, op = core
    position = amount.end + (tokens.word(amount.end) in (",", "(", "-"))
    if margin := parse_margin(tokens, position):
        widened = widen_amount(amount, margin)
        return (widened, "range") if widened else core
    vague = match_longest(MARGINS, tokens.words, position)
    if vague and tokens.word(vague[1]) in ("", ".", ",", ")") and vague[0] == "before":  # "2000, give or take"
        return replace(amount, end=vague[1]), "near"
    if vague and vague[0] == "vague" and amount.is_period and not amount.is_age:  # "1990 or so"
        return replace(amount, end=vague[1]), "near"
    return amount, op


def _parse_core(tokens: Tokens, start: int, columns: NumericColumns) -> tuple[Amount, str | None] | None:
    """Return the amount or range, and its operator if it has one so far: "under 20", "20 to 30"."""
    has_between = tokens.word(start) == "between"
    op = None
    amount_start = start + 1 if has_between else start
    # "past" is a comparator in "past 1990", and a part of the period in "past ten years".
    starts_period = tokens.word(start) == "past" and parse_amount(tokens, start, columns, is_expected=False)
    comparator = match_longest(COMPARATORS, tokens.words, start)
    if comparator and not starts_period:
        op, amount_start = comparator
    amount = parse_amount(tokens, amount_start, columns, is_expected=bool(op or has_between))
    if not amount:
        return None

    link = tokens.word(amount.end)
    if link not in (*_RANGE_LINKS, "or", "and", "&"):
        return amount, op
    second = parse_amount(tokens, amount.end + 1, columns, is_expected=True)
    if not second:
        return amount, op
    if link == "or":  # only neighbouring plain numbers: "2 or 3 bedrooms"
        is_range = not (amount.is_period or amount.units or op) and second.low == amount.low + 1
    else:
        is_range = link in _RANGE_LINKS or has_between
    if is_range:
        return merge_into_range(amount, second), "range"
    return amount, op


def _starts_quantity(tokens: Tokens, start: int, columns: NumericColumns) -> bool:
    """Return whether an amount starts here, with or without a comparator."""
    if comparator := match_longest(COMPARATORS, tokens.words, start):
        _, start = comparator
    return parse_amount(tokens, start, columns, is_expected=False) is not None


def _parse_trailing_comparator(
    tokens: Tokens, start: int, quantity_start: int, columns: NumericColumns
) -> tuple[str | None, int]:
    """Return the class and end of a comparator such as "or less" or "+", or None and `start`."""
    if tokens.word(start) == "on" and "from" in tokens.words_before(quantity_start, 2):
        if is_content_word(tokens.words, start + 1):  # "from 1990 on DVD"
            return None, start
        return "min", start + 1  # "from 1990 on"
    match = match_longest(TRAILING_COMPARATORS, tokens.words, start)
    if not match:
        return None, start
    op, end = match
    if tokens.word(start) == "+" and tokens[start - 1].end == tokens[start].start:  # "4+"
        return op, end
    if any(_starts_quantity(tokens, position, columns) for position in range(start, end)):
        return None, start  # the words belong to the next quantity: "pre 1960 or after 2000"
    return op, end


def _find_name_before(tokens: Tokens, quantity_start: int, claimed_end: int) -> list[str]:
    """Return the last words before a quantity, past any links: "the price should not be over 20"."""
    end = quantity_start
    while end > claimed_end and _is_linking_word(tokens.word(end - 1)):
        end -= 1
    start = end
    while start > max(claimed_end, end - _MAX_NAME_WORDS) and tokens.word(start - 1).isalpha():
        start -= 1
    return tokens.singulars[start:end]


def _is_linking_word(word: str) -> bool:
    if CUES.get((word,)) in ("is", "not", "dont", "want", "hedge"):
        return True
    return word in (":", "of", "at", "that", "a", "must", "to", "from", "in")


def _parse_name_after(
    tokens: Tokens, start: int, quantity_start: int, amount: Amount, columns: NumericColumns
) -> tuple[list[str], int]:
    """Return the words of a column's name that follow an amount, and their end: "16GB of RAM".

    One other word may come first, as in "3 USB ports". With no name, the words are empty.
    """
    if amount.is_period and not amount.may_be_amount:
        return [], start
    is_bare = not (amount.units or is_content_word(tokens.words, start))
    if tokens.word(quantity_start - 1) == "for" and is_bare and columns.is_column_word("people"):
        return ["people"], start  # "dinner for two"

    next_two_words = " ".join(tokens.words[start : start + 2])
    if tokens.word(start) == "of" or next_two_words in ("to spend", "to pay", "in stock"):
        start += 1
    name_starts = [start]
    if is_content_word(tokens.words, start):
        name_starts.append(start + 1)
    for name_start in name_starts:
        words = tokens.singulars[name_start : name_start + _MAX_NAME_WORDS]
        if tokens.word(name_start) == "ratings" and not amount.units:
            words[0] = "review"  # "500 ratings" is how many, where "a 4 rating" is how good
        for length in range(len(words), 0, -1):
            name = words[:length]
            fitting = [column for column in columns.find_by_words(name) if can_hold_amount(column, amount)]
            if name_start > start and amount.units:  # "500 kcal per serving" counts no servings
                fitting = [column for column in fitting if column.dimensions]
            if fitting and all(expand_column_word(word) & fitting[0].words for word in name):
                return name, name_start + length
    return [], start
