"""Periods and amounts: "the late 80s", "between 1970 and 1985", "under $25", "at least 16GB of RAM".

    quantity = [name] (comparator atom | ["between"] atom link atom | atom) [trailing] [name] [trailing]

A name is some words of a column's. atoms.py reads the numbers, and placing.py chooses among columns.
"""

from dataclasses import dataclass, replace
from datetime import date

from ..filters import Op, having
from .atoms import Atom, read_atom, span, unit_at
from .leanings import dimensions_of
from .lexicon import ALONE, COMPARATORS, CUES, DIMENSIONS, SETS, TRAILING_COMPARATORS, is_content, longest
from .measures import Measure, Measures, senses
from .phrases import Phrase, Tokens, unchecked
from .placing import FAR, Placing, among, by_size, by_unit, can_hold
from .vocabulary import Vocabulary

_LINKS = ("to", "-", "through", "thru", "until", "till")
_FLIPPED = {"above": "below", "below": "above", "min": "max", "max": "min"}


@dataclass(frozen=True)
class Said:
    """A quantity as it was put."""

    first: int
    end: int
    atom: Atom
    op: str | None
    """A comparator's class, or "range"."""
    before: list[str]
    after: list[str]
    """The words on each side that may name a column."""


def quantity(tokens: Tokens, at: int, vocabulary: Vocabulary, since: int = 0) -> list[Phrase]:
    """The quantity that starts at a position, as a phrase for each column that it bounds. The words before `since`
    are spoken for."""
    measures = vocabulary.measures
    if not (said := _parse(tokens, at, measures, since)):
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


def _parse(tokens: Tokens, at: int, measures: Measures, since: int) -> Said | None:
    opened = tokens.word(at) == "between"
    op, start = longest(COMPARATORS, tokens.words, at) or (None, at + opened)
    if tokens.word(at) == "past" and read_atom(tokens, at, measures, bare=False):  # "past ten years"
        op, start = None, at
    if not (atom := read_atom(tokens, start, measures, bare=bool(op or opened))):
        return None
    link = tokens.word(atom.end)
    if link in (*_LINKS, "or", "and", "&") and (other := read_atom(tokens, atom.end + 1, measures, bare=True)):
        neighbours = link == "or" and not (atom.is_period or atom.units or op) and other.low == atom.low + 1
        if link in _LINKS or neighbours or (opened and link != "or"):
            atom, op = span(atom, other), "range"
    end = atom.end
    if op is None and (trailing := _trailing(tokens, end, at, measures)):
        op, end = trailing
        if not (atom.units or atom.is_period) and (unit := unit_at(tokens, end))[0]:  # "10+ hours"
            atom, end = replace(atom, units=unit[0]), unit[1]
    before = _name_before(tokens, at, since)
    after, named_end = _name_after(tokens, end, atom, measures)
    if after and not (any(map(measures.names, before)) and _opens_quantity(tokens, named_end, measures)):
        end = named_end
        op, end = (op is None and _trailing(tokens, end, at, measures)) or (op, end)
    else:
        after = []
    return Said(at, end, atom, op, before, after)


def _opens_quantity(tokens: Tokens, at: int, measures: Measures) -> bool:
    _, start = longest(COMPARATORS, tokens.words, at) or (None, at)
    return read_atom(tokens, start, measures, bare=False) is not None


def _trailing(tokens: Tokens, end: int, at: int, measures: Measures) -> tuple[str, int] | None:
    if tokens.word(end) == "on" and "from" in tokens.words[max(at - 2, 0) : at]:
        return None if is_content(tokens.words, end + 1) else ("min", end + 1)
    found = longest(TRAILING_COMPARATORS, tokens.words, end)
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


def _name_after(tokens: Tokens, at: int, atom: Atom, measures: Measures) -> tuple[list[str], int]:
    """The words of a column's name that follow an amount, perhaps after one other: "3 USB ports"."""
    if atom.is_period and not atom.may_be_amount:
        return [], at
    at += tokens.word(at) == "of"
    for start in (at, at + 1) if is_content(tokens.words, at) else (at,):
        # Of "ratings" there are many, but "a rating" is how good.
        ahead = ["review" if word == "ratings" and not atom.units else word for word in tokens.words[start : start + 3]]
        ahead = [word if word == "review" else tokens.singulars[start + n] for n, word in enumerate(ahead)]
        for count in range(len(ahead), 0, -1):
            fitting = [m for m in measures.named(ahead[:count]) if can_hold(m, atom)]
            if fitting and all(senses(word) & fitting[0].words for word in ahead[:count]):
                return ahead[:count], start + count
    return [], at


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
        return not is_among_years or said.op != "range"
    return bool(said.op and price and price.high >= atom.high / 4 and not is_among_years)


def _is_model_name(said: Said, tokens: Tokens, vocabulary: Vocabulary) -> bool:
    """As in "iPhone 12 Max" and "8 + 256 GB"."""
    if said.atom.units or said.after or tokens.word(said.atom.end) not in ("max", "plus", "+"):
        return False
    if tokens.word(said.end)[:1].isdigit():
        return True
    named = is_content(tokens.words, said.first - 1) and tokens.quote(said.first - 1, said.first + 1)
    return bool(named and having(vocabulary.catalog, ["title"], named).any())


def _period(said: Said, tokens: Tokens, measures: Measures) -> list[Phrase]:
    atom, op, opener = said.atom, said.op, tokens.word(said.first)
    if atom.is_age:
        if op is None:
            return []
        atom = replace(atom, low=date.today().year - atom.high, high=date.today().year - atom.low)
        op = {"older": "below", "newer": "above"}.get(opener) or _FLIPPED.get(op, op)
    op = op or ("max" if tokens.word(said.first - 1) == "by" and atom.low == atom.high else "range")
    if not (year := measures.main("year")):
        return [] if _is_unasked(replace(said, op=op), tokens) else [unchecked(said.first, said.end, "year")]
    return [Phrase("quantity", said.first, said.end, (year.name,), bounds=_bounds(op, atom.low, atom.high, margin=3))]


def _place(said: Said, tokens: Tokens, vocabulary: Vocabulary) -> Placing | None:
    atom, measures = said.atom, vocabulary.measures
    named = [m for m in measures.named(said.after) if can_hold(m, atom)] or _named_before(said, measures)
    if named:
        return among(named, atom)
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
        return among([measure], atom) if (measure := measures.main(*dimensions)) and can_hold(measure, atom) else None
    return by_size(atom, measures, is_floor=said.op in ("min", "above"))


def _implied(said: Said, tokens: Tokens) -> list[str]:
    """The dimensions that the words around a bare number speak of: "lighter than 2", "pages under 300"."""
    words = tokens.words[said.first : said.end]
    if set(words) & SETS.time_words:
        return ["year"]
    meant = senses(said.before[-1]) if said.before else set()
    return [name for word in words for name in dimensions_of(word)] or [d for d in DIMENSIONS if DIMENSIONS[d] & meant]


def _unplaced(said: Said, tokens: Tokens) -> list[Phrase]:
    """A limit that no column can check is reported. A mere amount, as in "12 oz tin", is left to be searched for."""
    atom, end = said.atom, said.end
    dimensions = [unit.dimension for unit in atom.units] or _implied(said, tokens)
    asks = said.op or (atom.units and dimensions[0] in ("price", "rating") and len(dimensions) == 1)
    if not asks or _is_unasked(said, tokens) or not (atom.units or tokens.word(atom.end - 1)[0].isdigit()):
        return []
    of = tokens.word(end) == "of"
    if (of or not atom.units) and is_content(tokens.words, end + of):
        last = end + of + 1 + (not tokens.word(end + of).endswith("s") and tokens.word(end + of + 1).endswith("s"))
        last -= not is_content(tokens.words, last - 1)  # "3 USB ports"
        return [unchecked(said.first, last, f"“{tokens.quote(end + of, last)}”")]
    return [unchecked(said.first, end, " or ".join(dimensions) if atom.units else [*dimensions, "that number"][0])]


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
        limits = [(measure, _bounds(op, low, high))]
        if not measure.dimensions & {"price", "rating"}:
            remarks.append(f"it was read as at {'least' if op == 'min' else 'most'} {high:g}")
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
