"""Turning a quantity into bounds on columns: "lighter than 2 kg" is `weight_g` below 2000."""

from datetime import MAXYEAR, MINYEAR, date
from typing import cast

from ...catalog.filters import Op, match_value
from ..lexicon import DEFAULT_COMPARATORS, DIMENSION_WORDS, WORD_SETS, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
from ..time_columns import TimeColumns
from ..units import NumericColumn, NumericColumns, expand_column_word
from ..vocabulary import Vocabulary
from .column_match import (
    MAX_RANGE_FACTOR,
    ColumnMatch,
    can_hold_amount,
    choose_column,
    match_column_by_magnitude,
    match_column_by_unit,
)
from .comparators import QuantityExpression, parse_quantity_expression
from .dates import to_day_span
from .margins import parse_margin
from .sort_preferences import sort_word_dimensions

_OP_DESCRIPTIONS = {"min": "at least", "max": "at most", "near": "about"}
_MIRRORED_OPS = {"above": "below", "below": "above", "min": "max", "max": "min"}
_NEAR_YEARS = 3
"""The margin of "around 1990"."""
_NEAR_SHARE = 0.2
"""The margin of "around $50", as a share of the amount."""


def parse_quantity(tokens: Tokens, start: int, vocabulary: Vocabulary, claimed_end: int = 0) -> list[Phrase]:
    """Parse the quantity that starts at `start`: "under $25", "the late 80s", "for 5 players".

    Args:
        tokens: The request's tokens.
        start: The position to parse from.
        vocabulary: The catalogue's vocabulary.
        claimed_end: The words before this position belong to other phrases, and can't name a column.

    Returns:
        A phrase for each column that the quantity bounds, or an unchecked phrase for a limit that no
        column can check, or nothing if no quantity starts there.
    """
    columns = vocabulary.numeric_columns
    quantity = parse_quantity_expression(tokens, start, columns, claimed_end)
    if not quantity:
        if margin := parse_margin(tokens, start):
            return [Phrase("unchecked", start, margin.end, remark="give the two ends of the range instead")]
        return []
    amount = quantity.amount
    age_column = columns.find_primary("age")
    if amount.is_age and age_column:
        return _build_bound_phrases(quantity, choose_column([age_column], amount), columns)
    if amount.is_period and not _is_amount_not_year(quantity, tokens, columns):
        return _build_period_phrases(quantity, tokens, vocabulary.time_columns)
    if _is_model_name(quantity, tokens, vocabulary):
        return []
    if match := _match_column(quantity, tokens, vocabulary):
        return _build_bound_phrases(quantity, match, columns)
    return _build_unchecked_phrases(quantity, tokens)


def _is_amount_not_year(quantity: QuantityExpression, tokens: Tokens, columns: NumericColumns) -> bool:
    """Return whether a number such as 2000 is an amount here, and not a year."""
    amount = quantity.amount
    if not amount.may_be_amount:
        return False
    if quantity.words_after or _find_columns_named_before(quantity, columns):
        return True  # "2000 reviews", "price 2000"
    words = set(tokens.words[quantity.first : quantity.end])
    year_words = DIMENSION_WORDS["year"] | WORD_SETS.release_words
    if words & WORD_SETS.time_words or set(quantity.words_before[-1:]) & year_words:
        return False  # "before 2000", "released in 2000"
    price = columns.find_primary("price")
    if price and words & WORD_SETS.amount_words:  # "under 2000"
        return True
    year = columns.find_primary("year")
    is_among_years = year is not None and year.low - 5 <= amount.low and amount.high <= year.high + 5
    if amount.low < 1850:  # so early a year needs items of that time, and a wording like "from 1812"
        is_worded_as_year = quantity.op == "range" or tokens.word(quantity.first - 1) in ("from", "in")
        return not (is_among_years and is_worded_as_year)
    may_be_price = price is not None and price.high >= amount.high / 4
    return bool(quantity.op) and may_be_price and not is_among_years  # "around 1900"


def _is_model_name(quantity: QuantityExpression, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """Return whether a number and a "max" or "plus" after it are part of a name: "iPhone 12 Max"."""
    amount = quantity.amount
    if amount.units or quantity.words_after or tokens.word(amount.end) not in ("max", "plus", "+"):
        return False
    if tokens.word(quantity.end)[:1].isdigit():  # "8+256 GB"
        return True
    previous = quantity.first - 1
    if not is_content_word(tokens.words, previous):
        return False
    if vocabulary.numeric_columns.is_column_word(tokens.singulars[previous]):  # "price 900 max"
        return False
    if tokens[amount.end].is_capitalized:
        return True
    name = tokens.quote(previous, quantity.first + 1)
    return bool(match_value(vocabulary.catalog, ["title"], name).any())


def _build_period_phrases(quantity: QuantityExpression, tokens: Tokens, columns: TimeColumns) -> list[Phrase]:
    """Return the bounds on the year for a period: "the 80s", "before 1970", "over 30 years old"."""
    first = quantity.first
    end = quantity.end
    op = quantity.op
    low = quantity.amount.low
    high = quantity.amount.high
    if quantity.amount.is_age:
        if op is None:  # a person's age: "for my 8 year old" asks, "a 30 year old spy" describes
            if tokens.word(first - 2) == "for" and not is_content_word(tokens.words, end):
                return [make_unchecked_phrase(first, end, "age")]
            return [Phrase("word", first, end)]
        this_year = date.today().year
        low, high = this_year - high, this_year - low
        # "more than 30 years old" is before that year. "older" and "newer" speak of years already.
        op = {"older": "below", "newer": "above"}.get(tokens.word(first)) or _MIRRORED_OPS.get(op, op)
    elif op is None:
        is_deadline = tokens.word(first - 1) == "by" and low == high  # "made by 1990"
        op = "max" if is_deadline else "range"
    bounds = _make_bounds(op, low, high, margin=_NEAR_YEARS)
    events = columns.find_events(tokens, first, end)
    is_asked_for = bool(events) or op != "range" or _is_range_asked_for(quantity, tokens)
    if phrase := _build_year_phrase(first, end, bounds, events, columns, is_asked_for):
        return [phrase]
    if not is_asked_for:
        return []
    return [make_unchecked_phrase(first, end, "such a date" if events and columns else "year")]


def _build_year_phrase(
    first: int, end: int, bounds: dict[Op, float], events: set[str], columns: TimeColumns, is_asked_for: bool
) -> Phrase | None:
    """Return the bounds of whole years on the column that they are about, which may hold dates, or None."""
    days: dict[Op, date] = {}
    for op, year in bounds.items():
        month, day = (1, 1) if op in ("min", "below") else (12, 31)
        days[op] = date(int(min(max(year, MINYEAR + 1), MAXYEAR - 1)), month, day)
    span = to_day_span(days)
    choice = columns.choose(events, *span, needs_days=False)
    if not choice:
        return None
    column, remark = choice
    if not column.has_days:
        return Phrase("quantity", first, end, (column.name,), bounds=bounds, remark=remark)
    # "a dress from the 80s" is not about when the shop listed it.
    if not (events or column.is_origin or (is_asked_for and column.overlaps(*span))):
        return None
    cells = {op: day.isoformat() for op, day in days.items()}
    return Phrase("quantity", first, end, (column.name,), bounds=cells, remark=remark)


def _match_column(quantity: QuantityExpression, tokens: Tokens, vocabulary: Vocabulary) -> ColumnMatch | None:
    """Find the column by its name, else by the unit, else by the comparator, else by its values."""
    amount = quantity.amount
    columns = vocabulary.numeric_columns
    named_after = columns.find_by_words(quantity.words_after)
    named = [column for column in named_after if can_hold_amount(column, amount)]
    named = named or _find_columns_named_before(quantity, columns)
    if named:
        return _match_named_column(quantity, named, tokens)

    has_of = tokens.word(quantity.end) == "of"
    noun_start = quantity.end + 1 if has_of else quantity.end
    precedes_unknown_noun = _is_unknown_noun(tokens, noun_start, vocabulary)
    if amount.units:
        match = match_column_by_unit(amount, columns, primary_only=precedes_unknown_noun)
        if not match or match.column.dimensions & {"price", "rating"}:
            return match
        if has_of and precedes_unknown_noun:  # "10 g of fat" is not the item's weight
            return None
        if not quantity.op and not match.column.is_in_range(match.high, 1.1):  # "5G" is not 5 grams
            return None
        return match

    follows_audience = set(quantity.words_before[-1:]) & WORD_SETS.audiences  # "kids under 5"
    if quantity.op is None or precedes_unknown_noun or follows_audience:
        return None
    dimensions = _infer_dimensions(quantity, tokens)
    if not dimensions:
        return match_column_by_magnitude(amount, columns, is_floor=quantity.op in ("min", "above"))
    column = columns.find_primary(*dimensions)
    if column and (can_hold_amount(column, amount) or column.is_in_range(amount.high)):
        return choose_column([column], amount)
    return None


def _is_unknown_noun(tokens: Tokens, position: int, vocabulary: Vocabulary) -> bool:
    """Return whether a plain word, and no value, stands at a position: "over 3 sockets"."""
    if not is_content_word(tokens.words, position):
        return False
    return not match_longest(vocabulary.values, tokens.singulars, position)


def _find_columns_named_before(quantity: QuantityExpression, columns: NumericColumns) -> list[NumericColumn]:
    """Return the columns that the last word before a quantity names: "price under 900".

    Earlier words narrow them down, as in "list price". A bare number far above a column's values
    is not about it.
    """
    amount = quantity.amount
    by_last_word = columns.find_by_words(quantity.words_before[-1:])
    by_all_words = columns.find_by_words(quantity.words_before)
    named = [column for column in by_all_words if column in by_last_word] or by_last_word
    fitting = [column for column in named if can_hold_amount(column, amount)]
    if amount.units:
        return fitting
    return [column for column in fitting if amount.low <= MAX_RANGE_FACTOR / 10 * column.high]


def _match_named_column(quantity: QuantityExpression, named: list[NumericColumn], tokens: Tokens) -> ColumnMatch | None:
    """Choose among the columns that the words beside a quantity name."""
    # "500 ratings" means `ratings_count`, though `reviews_count` answers to that word too.
    typed_words = {*quantity.words_before[-2:], *tokens.singulars[quantity.first : quantity.end]}
    typed_tallies = typed_words & WORD_SETS.tallies
    named_exactly = [column for column in named if typed_tallies & set(to_word_key(column.name))]
    match = choose_column(named_exactly or named, quantity.amount)
    if quantity.op or match.high <= 10 * match.column.high:
        return match
    return None  # "a 4k screen" is not 4000 inches


def _infer_dimensions(quantity: QuantityExpression, tokens: Tokens) -> list[str]:
    """Return what the words around a bare number speak of: "lighter than 2", "pages under 300"."""
    words = tokens.words[quantity.first : quantity.end]
    if set(words) & WORD_SETS.time_words:
        return ["year"]
    dimensions = [dimension for word in words for dimension in sort_word_dimensions(word)]
    if dimensions:
        return dimensions
    words_before = [word for word in quantity.words_before if word not in WORD_SETS.generic]
    if not words_before:
        return []
    senses = expand_column_word(words_before[-1])
    return [dimension for dimension, names in DIMENSION_WORDS.items() if names & senses]


def _build_unchecked_phrases(quantity: QuantityExpression, tokens: Tokens) -> list[Phrase]:
    """Report a limit that no column can check: "under 300 pages" where none has pages.

    A mere amount, as in "12 oz tin", is left to be searched for.
    """
    if not _is_limit(quantity, tokens):
        return []
    units = quantity.amount.units
    has_of = tokens.word(quantity.end) == "of"
    noun_start = quantity.end + 1 if has_of else quantity.end
    if (has_of or not units) and is_content_word(tokens.words, noun_start):  # "under 10 g of fat"
        noun_end = _find_noun_end(tokens, noun_start)
        noun = tokens.quote(noun_start, noun_end)
        return [make_unchecked_phrase(quantity.first, noun_end, f"“{noun}”")]
    dimensions = [unit.dimension for unit in units] or _infer_dimensions(quantity, tokens)
    if not dimensions:
        remark = "it is not clear which column it is about, if any"
        return [Phrase("unchecked", quantity.first, quantity.end, remark=remark)]
    return [make_unchecked_phrase(quantity.first, quantity.end, *dimensions)]


def _is_limit(quantity: QuantityExpression, tokens: Tokens) -> bool:
    """Return whether a quantity sets a limit, and doesn't only describe."""
    amount = quantity.amount
    if not amount.units and not tokens.word(amount.end - 1)[0].isdigit():  # "more than one"
        return False
    if quantity.op == "range":
        return _is_range_asked_for(quantity, tokens)
    if quantity.op:
        return True
    dimensions = [unit.dimension for unit in amount.units]
    if dimensions in (["price"], ["rating"]):  # "$20", "4 stars"
        return True
    unit_word = tokens.singulars[amount.end - 1]
    unit_names_column = any(unit_word in DIMENSION_WORDS[dimension] for dimension in dimensions)
    return unit_names_column and amount.high != 0  # "200 pages"


def _is_range_asked_for(quantity: QuantityExpression, tokens: Tokens) -> bool:
    """Tell "from the 80s", "between 2 and 3" and "$20-30" from "80s style" and "2-3 pack"."""
    return (
        tokens.word(quantity.first - 1) in ("from", "in", "the")
        or tokens.word(quantity.first) == "between"
        or [unit.dimension for unit in quantity.amount.units] == ["price"]
    )


def _find_noun_end(tokens: Tokens, start: int) -> int:
    """Return the end of what is counted: one word, or two if the second is the plural: "USB ports"."""
    second_is_plural = tokens.word(start + 1).endswith("s") and is_content_word(tokens.words, start + 1)
    if second_is_plural and not tokens.word(start).endswith("s"):
        return start + 2
    return start + 1


def _build_bound_phrases(quantity: QuantityExpression, match: ColumnMatch, columns: NumericColumns) -> list[Phrase]:
    """Return a phrase for the matched column, or for each column of its range."""
    op = quantity.op
    range_columns = _find_range_columns(match.column, columns)
    bounds_by_column: dict[NumericColumn, dict[Op, float]] = {}
    if range_columns and op in (None, "range"):
        # "for 5 players" must lie between an item's `min_players` and its `max_players`.
        for range_end, column in range_columns.items():
            if range_end == "min":
                bounds_by_column[column] = {"max": match.low}
            else:
                bounds_by_column[column] = {"min": match.high}
    elif op:
        # "at least 5 players" bounds `max_players`, and "under 5 players" bounds `min_players`.
        range_end = "max" if op in ("min", "above") else "min"
        column = range_columns.get(range_end, match.column)
        bounds_by_column[column] = _make_bounds(op, match.low, match.high, _NEAR_SHARE * match.high)
    else:
        bounds_by_column[match.column] = _make_implied_bounds(match, quantity.amount.high)
    remark = "; ".join(match.remarks)
    return [
        Phrase("quantity", quantity.first, quantity.end, (column.name,), bounds=bounds, remark=remark)
        for column, bounds in bounds_by_column.items()
    ]


def _find_range_columns(column: NumericColumn, columns: NumericColumns) -> dict[str, NumericColumn]:
    """Return the "min" and "max" columns of the range that a column is an end of, or {}."""
    if not column.range_end:
        return {}
    return {other.range_end: other for other in columns if other.range_end and other.words == column.words}


def _make_implied_bounds(match: ColumnMatch, typed_number: float) -> dict[Op, float]:
    """Return the bounds of an amount with no comparator: "$30" is a ceiling, "16GB RAM" a floor.

    Where that reading isn't obvious, this adds a remark to the match.
    """
    column = match.column
    op = _find_default_op(column)
    if not op:
        return _make_exact_bounds(column, match.high, is_converted=match.high != typed_number)
    low = match.low
    is_perfect_rating = "rating" in column.dimensions and column.high < low == column.rating_scale
    if is_perfect_rating:  # "5 stars", where no average is perfect
        low = 0.9 * low
    if is_perfect_rating or not column.dimensions & {"price", "rating"}:
        match.remarks.append(f"it was read as {_OP_DESCRIPTIONS[op]} {low:g}")
    return _make_bounds(op, low, match.high, _NEAR_SHARE * match.high)


def _find_default_op(column: NumericColumn) -> str | None:
    """Return what an amount with no comparator asks of a column, or None for that very amount."""
    if column.words & WORD_SETS.more_is_better:
        return "min"
    for dimension, op in DEFAULT_COMPARATORS.items():
        if dimension in column.dimensions:
            return op
    return None


def _make_exact_bounds(column: NumericColumn, number: float, is_converted: bool) -> dict[Op, float]:
    """Return bounds for the amount itself, as people round it: a "15 inch" screen may have 15.6."""
    if is_converted and number not in column.cells:  # "3 lbs" is not 1360.777 g to the gram
        return {"min": round(0.95 * number, 6), "max": round(1.05 * number, 6)}
    if number % 1 == 0 and ((number < column.cells) & (column.cells < number + 1)).any():
        return {"min": number, "below": number + 1}
    return {"min": number, "max": number}


def _make_bounds(op: str, low: float, high: float, margin: float) -> dict[Op, float]:
    """Return the bounds for an operator and a range: "before the 80s" is below 1980, "after" above 1989.

    `margin` widens the range for the operator "near".
    """
    if op in ("below", "min"):
        return {cast(Op, op): low}
    if op in ("above", "max"):
        return {cast(Op, op): high}
    if op == "near":
        return {"min": round(low - margin, 6), "max": round(high + margin, 6)}
    return {"min": low, "max": high}
