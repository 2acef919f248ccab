"""Which column an amount is about, what it comes to in that column's unit, and what had to be assumed."""

from dataclasses import dataclass, field

from ....core.text import join_words
from ..lexicon import UNITS, Unit
from ..units import NumericColumn, NumericColumns
from .amounts import Amount

MAX_RANGE_FACTOR = 100
"""An amount that is this many times beyond a column's values is not about that column."""


@dataclass
class ColumnMatch:
    column: NumericColumn
    low: float
    high: float
    remarks: list[str] = field(default_factory=list)


def can_hold_amount(measure: NumericColumn, atom: Amount) -> bool:
    if "year" in measure.dimensions:
        return False
    if atom.units:
        return _unit(measure, atom) is not None or not (measure.dimensions or atom.units[0].dimension == "price")
    return True


def choose_column(candidates: list[NumericColumn], atom: Amount) -> ColumnMatch:
    """The first candidate whose values are near the amount, and of those one in the very unit that was said."""
    placings = [_converted(measure, atom) for measure in candidates]
    near = [p for p in placings if p.column.is_in_range(p.high, 1.5) or p.column.is_in_range(p.low, 1.5)] or placings
    chosen = min(near, key=lambda p: "price" in p.column.dimensions and p.column.unit not in (None, *atom.units))
    rivals = [
        p.column.name for p in placings if p is not chosen and not (p.column.range_end and chosen.column.range_end)
    ]
    if rivals:
        chosen.remarks.insert(0, f"it could also mean {join_words(rivals[:3], 'or')}")
    return chosen


def match_column_by_unit(atom: Amount, measures: NumericColumns, plain_only: bool) -> ColumnMatch | None:
    """For an amount with a unit and no column's name. Grams are the item's weight, and protein's only for want of
    anything else in grams."""
    fitting = [m for m in measures if _unit(m, atom) and ("price" in m.dimensions or _is_within_reach(m, atom))]
    if plain := [measure for measure in fitting if measure.is_primary]:
        return choose_column(plain, atom)
    if len(fitting) != 1 or plain_only:
        return None
    placing = choose_column(fitting, atom)
    placing.remarks.insert(0, "no other column has such a unit")
    return placing


def match_column_by_magnitude(atom: Amount, measures: NumericColumns, is_floor: bool) -> ColumnMatch | None:
    """For a bare number: the price, or else the one column with such values. A floor under every price, as in
    "above 4.5", is rather a rating."""
    usual = [
        m for m in measures if not m.dimensions & {"year", "reviews", "stock"} and m.words and m.is_in_range(atom.high)
    ]
    price, rating = measures.find_primary("price"), measures.find_primary("rating")
    if price and not (is_floor and atom.high < price.low / (1 if rating in usual else 10)):
        prices = [measure for measure in measures if "price" in measure.dimensions]
        placing = choose_column([price], atom)
        if rivals := [m.name for m in dict.fromkeys(prices + usual) if m is not price]:
            placing.remarks.append(f"it could also mean {join_words(rivals[:3], 'or')}")
        return placing
    likely = [rating] if rating and rating in usual else usual
    if len(likely) != 1 or not likely[0].dimensions:
        return None
    placing = choose_column(likely, atom)
    placing.remarks.insert(0, "it names no column, and that one has such values")
    return placing


def _unit(measure: NumericColumn, atom: Amount) -> Unit | None:
    return next((unit for unit in atom.units if unit.dimension in measure.dimensions), None)


def _is_within_reach(measure: NumericColumn, atom: Amount) -> bool:
    return measure.is_in_range(_converted(measure, atom).high, MAX_RANGE_FACTOR if measure.unit else 10)


def _kin(unit: Unit) -> list[Unit]:
    """The unit, and those that a number with none is often in: kilograms for grams, hours for minutes."""
    alike = [other for units in UNITS.values() for other in units if other.dimension == unit.dimension]
    return [
        unit,
        *(other for other in alike if round(max(other.size / unit.size, unit.size / other.size), 6) in (1000, 60)),
    ]


def _converted(measure: NumericColumn, atom: Amount) -> ColumnMatch:
    unit, factor, remarks = _unit(measure, atom), 1.0, []
    if "rating" in measure.dimensions:
        out_of = atom.out_of or (5 if unit and unit.name == "star" and atom.high <= 5 else measure.rating_scale)
        if out_of != measure.rating_scale:
            factor = measure.rating_scale / out_of
            remarks.append(
                f"it runs to {measure.rating_scale}, so {atom.high:g} of {out_of:g} is {atom.high * factor:g}"
            )
    elif unit and unit.dimension == "price":
        if measure.unit and measure.unit != unit:
            remarks.append(f"it is in {measure.unit.name.upper()}, and the amount was not converted")
    elif unit and measure.unit:
        factor = unit.size / measure.unit.size
    elif atom.units:
        unit = unit or atom.units[-1]
        own = next((other for other in _kin(unit) if measure.is_in_range(atom.high * unit.size / other.size, 10)), unit)
        factor = unit.size / own.size
        remarks.append(f"its name gives no unit, so {own.name} was assumed")
    elif (own_unit := measure.unit) and not measure.is_in_range(atom.high, 10):
        likely = [other for other in _kin(own_unit) if measure.is_in_range(atom.high * other.size / own_unit.size, 1.5)]
        if likely:
            factor = likely[0].size / own_unit.size
            remarks.append(f"it gives no unit, so {likely[0].name} was assumed")
    if atom.may_be_decimal and atom.high * factor > MAX_RANGE_FACTOR * measure.high:
        factor /= 1000
    return ColumnMatch(measure, round(atom.low * factor, 6), round(atom.high * factor, 6), remarks)
