"""From a period or an amount, as it was put, to bounds on columns."""

from dataclasses import replace
from datetime import date

from ...catalog.filters import Op, match_value
from ..lexicon import DEFAULT_COMPARATORS, DIMENSION_WORDS, WORD_SETS, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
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
from .sort_preferences import sort_word_dimensions

_READINGS = {"min": "at least", "max": "at most", "near": "about"}
_FLIPPED = {"above": "below", "below": "above", "min": "max", "max": "min"}


def parse_quantity(tokens: Tokens, at: int, vocabulary: Vocabulary, since: int = 0) -> list[Phrase]:
    """The quantity that starts at a position, as a phrase for each column that it bounds. The words before `since`
    are spoken for."""
    measures = vocabulary.numeric_columns
    if not (said := parse_quantity_expression(tokens, at, measures, since)):
        return []
    if said.amount.is_age and (age := measures.find_primary("age")):
        return _bounded(said, choose_column([age], said.amount), measures)
    if said.amount.is_period and not _is_amount(said, tokens, measures):
        return _period(said, tokens, measures)
    if _is_model_name(said, tokens, vocabulary):
        return []
    if placing := _place(said, tokens, vocabulary):
        return _bounded(said, placing, measures)
    return _unplaced(said, tokens)


def _named_before(said: QuantityExpression, measures: NumericColumns) -> list[NumericColumn]:
    last = measures.find_by_words(said.words_before[-1:])
    named = [measure for measure in measures.find_by_words(said.words_before) if measure in last] or last
    return [
        m
        for m in named
        if can_hold_amount(m, said.amount) and (said.amount.units or said.amount.low <= MAX_RANGE_FACTOR / 10 * m.high)
    ]


def _is_amount(said: QuantityExpression, tokens: Tokens, measures: NumericColumns) -> bool:
    """Whether "2000" is no year."""
    atom, words = said.amount, set(tokens.words[said.first : said.end])
    if not atom.may_be_amount:
        return False
    if said.words_after or _named_before(said, measures):
        return True
    if words & WORD_SETS.time_words or set(said.words_before[-1:]) & (
        DIMENSION_WORDS["year"] | WORD_SETS.release_words
    ):
        return False
    year, price = measures.find_primary("year"), measures.find_primary("price")
    if price and words & WORD_SETS.amount_words:
        return True
    is_among_years = year is not None and year.low - 5 <= atom.low and atom.high <= year.high + 5
    if atom.low < 1850:
        return not is_among_years or not (said.op == "range" or tokens.word(said.first - 1) in ("from", "in"))
    return bool(said.op and price and price.high >= atom.high / 4 and not is_among_years)


def _is_model_name(said: QuantityExpression, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """As in "iPhone 12 Max" and "8 + 256 GB"."""
    if said.amount.units or said.words_after or tokens.word(said.amount.end) not in ("max", "plus", "+"):
        return False
    if tokens.word(said.end)[:1].isdigit():
        return True
    if not is_content_word(tokens.words, said.first - 1) or vocabulary.numeric_columns.is_column_word(
        tokens.singulars[said.first - 1]
    ):
        return False
    name = tokens.quote(said.first - 1, said.first + 1)
    return tokens[said.amount.end].is_capitalized or bool(match_value(vocabulary.catalog, ["title"], name).any())


def _period(said: QuantityExpression, tokens: Tokens, measures: NumericColumns) -> list[Phrase]:
    atom, op, opener = said.amount, said.op, tokens.word(said.first)
    if atom.is_age:
        if op is None:
            asks = tokens.word(said.first - 2) == "for" and not is_content_word(tokens.words, said.end)
            return [
                make_unchecked_phrase(said.first, said.end, "age") if asks else Phrase("word", said.first, said.end)
            ]
        atom = replace(atom, low=date.today().year - atom.high, high=date.today().year - atom.low)
        op = {"older": "below", "newer": "above"}.get(opener) or _FLIPPED.get(op, op)
    op = op or ("max" if tokens.word(said.first - 1) == "by" and atom.low == atom.high else "range")
    if not (year := measures.find_primary("year")):
        return (
            [] if _is_unasked(replace(said, op=op), tokens) else [make_unchecked_phrase(said.first, said.end, "year")]
        )
    return [Phrase("quantity", said.first, said.end, (year.name,), bounds=_bounds(op, atom.low, atom.high, margin=3))]


def _place(said: QuantityExpression, tokens: Tokens, vocabulary: Vocabulary) -> ColumnMatch | None:
    atom, measures = said.amount, vocabulary.numeric_columns
    named = [m for m in measures.find_by_words(said.words_after) if can_hold_amount(m, atom)] or _named_before(
        said, measures
    )
    if named:  # "ratings" are those of ratings_count, though "reviews" could be
        typed = {*said.words_before[-2:], *tokens.singulars[said.first : said.end]}
        chosen = choose_column(
            [m for m in named if typed & set(to_word_key(m.name)) & WORD_SETS.tallies] or named, atom
        )
        return chosen if said.op or chosen.high <= 10 * chosen.column.high else None  # "a 4k screen"
    follows = said.end + (tokens.word(said.end) == "of")
    unknown = is_content_word(tokens.words, follows) and not match_longest(vocabulary.values, tokens.singulars, follows)
    if atom.units:
        placing = match_column_by_unit(atom, measures, plain_only=unknown)
        if not placing or placing.column.dimensions & {"price", "rating"}:
            return placing
        of_something_else = unknown and follows > said.end  # "10 g of fat"
        return None if of_something_else or not (said.op or placing.column.is_in_range(placing.high, 1.1)) else placing
    if said.op is None or unknown or set(said.words_before[-1:]) & WORD_SETS.audiences:
        return None
    if dimensions := _implied(said, tokens):
        measure = measures.find_primary(*dimensions)
        return (
            choose_column([measure], atom)
            if measure and (can_hold_amount(measure, atom) or measure.is_in_range(atom.high))
            else None
        )
    return match_column_by_magnitude(atom, measures, is_floor=said.op in ("min", "above"))


def _implied(said: QuantityExpression, tokens: Tokens) -> list[str]:
    """The dimensions that the words around a bare number speak of: "lighter than 2", "pages under 300"."""
    words = tokens.words[said.first : said.end]
    if set(words) & WORD_SETS.time_words:
        return ["year"]
    last = [word for word in said.words_before if word not in WORD_SETS.generic][-1:]
    meant = expand_column_word(last[0]) if last else set()
    return [name for word in words for name in sort_word_dimensions(word)] or [
        d for d in DIMENSION_WORDS if DIMENSION_WORDS[d] & meant
    ]


def _unplaced(said: QuantityExpression, tokens: Tokens) -> list[Phrase]:
    """A limit that no column can check is reported. A mere amount, as in "12 oz tin", is left to be searched for."""
    atom, end = said.amount, said.end
    dimensions = [unit.dimension for unit in atom.units] or _implied(said, tokens)
    counted = any(
        tokens.singulars[atom.end - 1] in DIMENSION_WORDS[unit.dimension] for unit in atom.units
    )  # "200 pages"
    asks = said.op or (counted and atom.high) or (atom.units and dimensions in (["price"], ["rating"]))
    if not asks or _is_unasked(said, tokens) or not (atom.units or tokens.word(atom.end - 1)[0].isdigit()):
        return []
    of = tokens.word(end) == "of"
    if (of or not atom.units) and is_content_word(tokens.words, end + of):
        last = end + of + 1 + (not tokens.word(end + of).endswith("s") and tokens.word(end + of + 1).endswith("s"))
        last -= not is_content_word(tokens.words, last - 1)  # "3 USB ports"
        return [make_unchecked_phrase(said.first, last, f"“{tokens.quote(end + of, last)}”")]
    if not dimensions:
        return [Phrase("unchecked", said.first, end, remark="it is not clear which column it is about, if any")]
    return [make_unchecked_phrase(said.first, end, *dimensions)]


def _is_unasked(said: QuantityExpression, tokens: Tokens) -> bool:
    opened = tokens.word(said.first - 1) in ("from", "in", "the") or tokens.word(said.first) == "between"
    priced = [unit.dimension for unit in said.amount.units] == ["price"]
    return said.op == "range" and not opened and not priced


def _bounded(said: QuantityExpression, placing: ColumnMatch, measures: NumericColumns) -> list[Phrase]:
    measure, low, high, remarks, op = placing.column, placing.low, placing.high, placing.remarks, said.op
    ends = {m.range_end: m for m in measures if measure.range_end and m.range_end and m.words == measure.words}
    if ends and op in (None, "range"):  # "for 5 players" must lie between an item's least and most
        limits = [(m, _bounds("max" if end == "min" else "min", high, low)) for end, m in ends.items()]
    elif op:
        measure = ends.get("max" if op in ("min", "above") else "min", measure)
        limits = [(measure, _bounds(op, low, high, margin=0.2 * high))]
    elif op := _alone(measure):
        rounded = "rating" in measure.dimensions and measure.high < low == measure.rating_scale  # no average is perfect
        low = 0.9 * low if rounded else low
        limits = [(measure, _bounds(op, low, high, margin=0.2 * high))]
        if rounded or not measure.dimensions & {"price", "rating"}:
            remarks.append(f"it was read as {_READINGS[op]} {low:g}")
    else:
        limits = [(measure, _just(measure, high, is_converted=high != said.amount.high))]
    remark = "; ".join(remarks)
    return [Phrase("quantity", said.first, said.end, (m.name,), bounds=bounds, remark=remark) for m, bounds in limits]


def _alone(measure: NumericColumn) -> str | None:
    if measure.words & WORD_SETS.more_is_better:
        return "min"
    return next((op for dimension, op in DEFAULT_COMPARATORS.items() if dimension in measure.dimensions), None)


def _just(measure: NumericColumn, number: float, is_converted: bool) -> dict[Op, float]:
    """The amount itself, as people round it: a 15 inch screen may have 15.6."""
    if is_converted and number not in measure.cells:
        return {"min": round(0.95 * number, 6), "max": round(1.05 * number, 6)}
    if number % 1 == 0 and ((number < measure.cells) & (measure.cells < number + 1)).any():
        return {"min": number, "below": number + 1}
    return {"min": number, "max": number}


def _bounds(op: str, low: float, high: float, margin: float = 0) -> dict[Op, float]:
    if op == "near":
        return {"min": round(low - margin, 6), "max": round(high + margin, 6)}
    edges: dict[Op, float] = {"below": low, "min": low, "above": high, "max": high}
    return {name: edge for name, edge in edges.items() if name == op} or {"min": low, "max": high}
