"""From a period or an amount, as it was put, to bounds on columns."""

from dataclasses import replace
from datetime import date

from ...catalog.filters import Op, having
from ..lexicon import ALONE, DIMENSIONS, SETS, is_content, key_of, longest
from ..phrases import Phrase, Tokens, unchecked
from ..units import Measure, Measures, senses
from ..vocabulary import Vocabulary
from .column_match import FAR, Placing, among, by_size, by_unit, can_hold
from .comparators import Said, parse
from .sort_preferences import dimensions_of

_READINGS = {"min": "at least", "max": "at most", "near": "about"}
_FLIPPED = {"above": "below", "below": "above", "min": "max", "max": "min"}


def quantity(tokens: Tokens, at: int, vocabulary: Vocabulary, since: int = 0) -> list[Phrase]:
    """The quantity that starts at a position, as a phrase for each column that it bounds. The words before `since`
    are spoken for."""
    measures = vocabulary.measures
    if not (said := parse(tokens, at, measures, since)):
        return []
    if said.atom.is_age and (age := measures.main("age")):
        return _bounded(said, among([age], said.atom), measures)
    if said.atom.is_period and not _is_amount(said, tokens, measures):
        return _period(said, tokens, measures)
    if _is_model_name(said, tokens, vocabulary):
        return []
    if placing := _place(said, tokens, vocabulary):
        return _bounded(said, placing, measures)
    return _unplaced(said, tokens)


def _named_before(said: Said, measures: Measures) -> list[Measure]:
    last = measures.named(said.before[-1:])
    named = [measure for measure in measures.named(said.before) if measure in last] or last
    return [m for m in named if can_hold(m, said.atom) and (said.atom.units or said.atom.low <= FAR / 10 * m.high)]


def _is_amount(said: Said, tokens: Tokens, measures: Measures) -> bool:
    """Whether "2000" is no year."""
    atom, words = said.atom, set(tokens.words[said.first : said.end])
    if not atom.may_be_amount:
        return False
    if said.after or _named_before(said, measures):
        return True
    if words & SETS.time_words or set(said.before[-1:]) & (DIMENSIONS["year"] | SETS.release_words):
        return False
    year, price = measures.main("year"), measures.main("price")
    if price and words & SETS.amount_words:
        return True
    is_among_years = year is not None and year.low - 5 <= atom.low and atom.high <= year.high + 5
    if atom.low < 1850:
        return not is_among_years or not (said.op == "range" or tokens.word(said.first - 1) in ("from", "in"))
    return bool(said.op and price and price.high >= atom.high / 4 and not is_among_years)


def _is_model_name(said: Said, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """As in "iPhone 12 Max" and "8 + 256 GB"."""
    if said.atom.units or said.after or tokens.word(said.atom.end) not in ("max", "plus", "+"):
        return False
    if tokens.word(said.end)[:1].isdigit():
        return True
    if not is_content(tokens.words, said.first - 1) or vocabulary.measures.names(tokens.singulars[said.first - 1]):
        return False
    name = tokens.quote(said.first - 1, said.first + 1)
    return tokens[said.atom.end].capital or bool(having(vocabulary.catalog, ["title"], name).any())


def _period(said: Said, tokens: Tokens, measures: Measures) -> list[Phrase]:
    atom, op, opener = said.atom, said.op, tokens.word(said.first)
    if atom.is_age:
        if op is None:
            asks = tokens.word(said.first - 2) == "for" and not is_content(tokens.words, said.end)
            return [unchecked(said.first, said.end, "age") if asks else Phrase("word", said.first, said.end)]
        atom = replace(atom, low=date.today().year - atom.high, high=date.today().year - atom.low)
        op = {"older": "below", "newer": "above"}.get(opener) or _FLIPPED.get(op, op)
    op = op or ("max" if tokens.word(said.first - 1) == "by" and atom.low == atom.high else "range")
    if not (year := measures.main("year")):
        return [] if _is_unasked(replace(said, op=op), tokens) else [unchecked(said.first, said.end, "year")]
    return [Phrase("quantity", said.first, said.end, (year.name,), bounds=_bounds(op, atom.low, atom.high, margin=3))]


def _place(said: Said, tokens: Tokens, vocabulary: Vocabulary) -> Placing | None:
    atom, measures = said.atom, vocabulary.measures
    named = [m for m in measures.named(said.after) if can_hold(m, atom)] or _named_before(said, measures)
    if named:  # "ratings" are those of ratings_count, though "reviews" could be
        typed = {*said.before[-2:], *tokens.singulars[said.first : said.end]}
        chosen = among([m for m in named if typed & set(key_of(m.name)) & SETS.tallies] or named, atom)
        return chosen if said.op or chosen.high <= 10 * chosen.measure.high else None  # "a 4k screen"
    follows = said.end + (tokens.word(said.end) == "of")
    unknown = is_content(tokens.words, follows) and not longest(vocabulary.values, tokens.singulars, follows)
    if atom.units:
        placing = by_unit(atom, measures, plain_only=unknown)
        if not placing or placing.measure.dimensions & {"price", "rating"}:
            return placing
        of_something_else = unknown and follows > said.end  # "10 g of fat"
        return None if of_something_else or not (said.op or placing.measure.holds(placing.high, 1.1)) else placing
    if said.op is None or unknown or set(said.before[-1:]) & SETS.audiences:
        return None
    if dimensions := _implied(said, tokens):
        measure = measures.main(*dimensions)
        return among([measure], atom) if measure and (can_hold(measure, atom) or measure.holds(atom.high)) else None
    return by_size(atom, measures, is_floor=said.op in ("min", "above"))


def _implied(said: Said, tokens: Tokens) -> list[str]:
    """The dimensions that the words around a bare number speak of: "lighter than 2", "pages under 300"."""
    words = tokens.words[said.first : said.end]
    if set(words) & SETS.time_words:
        return ["year"]
    last = [word for word in said.before if word not in SETS.generic][-1:]
    meant = senses(last[0]) if last else set()
    return [name for word in words for name in dimensions_of(word)] or [d for d in DIMENSIONS if DIMENSIONS[d] & meant]


def _unplaced(said: Said, tokens: Tokens) -> list[Phrase]:
    """A limit that no column can check is reported. A mere amount, as in "12 oz tin", is left to be searched for."""
    atom, end = said.atom, said.end
    dimensions = [unit.dimension for unit in atom.units] or _implied(said, tokens)
    counted = any(tokens.singulars[atom.end - 1] in DIMENSIONS[unit.dimension] for unit in atom.units)  # "200 pages"
    asks = said.op or (counted and atom.high) or (atom.units and dimensions in (["price"], ["rating"]))
    if not asks or _is_unasked(said, tokens) or not (atom.units or tokens.word(atom.end - 1)[0].isdigit()):
        return []
    of = tokens.word(end) == "of"
    if (of or not atom.units) and is_content(tokens.words, end + of):
        last = end + of + 1 + (not tokens.word(end + of).endswith("s") and tokens.word(end + of + 1).endswith("s"))
        last -= not is_content(tokens.words, last - 1)  # "3 USB ports"
        return [unchecked(said.first, last, f"“{tokens.quote(end + of, last)}”")]
    if not dimensions:
        return [Phrase("unchecked", said.first, end, remark="it is not clear which column it is about, if any")]
    return [unchecked(said.first, end, *dimensions)]


def _is_unasked(said: Said, tokens: Tokens) -> bool:
    opened = tokens.word(said.first - 1) in ("from", "in", "the") or tokens.word(said.first) == "between"
    priced = [unit.dimension for unit in said.atom.units] == ["price"]
    return said.op == "range" and not opened and not priced


def _bounded(said: Said, placing: Placing, measures: Measures) -> list[Phrase]:
    measure, low, high, remarks, op = placing.measure, placing.low, placing.high, placing.remarks, said.op
    ends = {m.end: m for m in measures if measure.end and m.end and m.words == measure.words}
    if ends and op in (None, "range"):  # "for 5 players" must lie between an item's least and most
        limits = [(m, _bounds("max" if end == "min" else "min", high, low)) for end, m in ends.items()]
    elif op:
        measure = ends.get("max" if op in ("min", "above") else "min", measure)
        limits = [(measure, _bounds(op, low, high, margin=0.2 * high))]
    elif op := _alone(measure):
        rounded = "rating" in measure.dimensions and measure.high < low == measure.scale  # no average is perfect
        low = 0.9 * low if rounded else low
        limits = [(measure, _bounds(op, low, high, margin=0.2 * high))]
        if rounded or not measure.dimensions & {"price", "rating"}:
            remarks.append(f"it was read as {_READINGS[op]} {low:g}")
    else:
        limits = [(measure, _just(measure, high, is_converted=high != said.atom.high))]
    remark = "; ".join(remarks)
    return [Phrase("quantity", said.first, said.end, (m.name,), bounds=bounds, remark=remark) for m, bounds in limits]


def _alone(measure: Measure) -> str | None:
    if measure.words & SETS.more_is_better:
        return "min"
    return next((op for dimension, op in ALONE.items() if dimension in measure.dimensions), None)


def _just(measure: Measure, number: float, is_converted: bool) -> dict[Op, float]:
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
