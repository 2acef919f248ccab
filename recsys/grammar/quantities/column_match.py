"""Which column an amount is about, what it comes to in that column's unit, and what had to be assumed."""

from dataclasses import dataclass, field

from ....core.text import listed
from ..lexicon import UNITS, Unit
from ..units import Measure, Measures
from .amounts import Atom

FAR = 100
"""An amount that is this many times beyond a column's values is not about that column."""


@dataclass
class Placing:
    measure: Measure
    low: float
    high: float
    remarks: list[str] = field(default_factory=list)


def can_hold(measure: Measure, atom: Atom) -> bool:
    if "year" in measure.dimensions:
        return False
    if atom.units:
        return _unit(measure, atom) is not None or not (measure.dimensions or atom.units[0].dimension == "price")
    return True


def among(candidates: list[Measure], atom: Atom) -> Placing:
    """The first candidate whose values are near the amount, and of those one in the very unit that was said."""
    placings = [_converted(measure, atom) for measure in candidates]
    near = [p for p in placings if p.measure.holds(p.high, 1.5) or p.measure.holds(p.low, 1.5)] or placings
    chosen = min(near, key=lambda p: "price" in p.measure.dimensions and p.measure.unit not in (None, *atom.units))
    rivals = [p.measure.name for p in placings if p is not chosen and not (p.measure.end and chosen.measure.end)]
    if rivals:
        chosen.remarks.insert(0, f"it could also mean {listed(rivals[:3], 'or')}")
    return chosen


def by_unit(atom: Atom, measures: Measures, plain_only: bool) -> Placing | None:
    """For an amount with a unit and no column's name. Grams are the item's weight, and protein's only for want of
    anything else in grams."""
    fitting = [m for m in measures if _unit(m, atom) and ("price" in m.dimensions or _is_within_reach(m, atom))]
    if plain := [measure for measure in fitting if measure.is_plain]:
        return among(plain, atom)
    if len(fitting) != 1 or plain_only:
        return None
    placing = among(fitting, atom)
    placing.remarks.insert(0, "no other column has such a unit")
    return placing


def by_size(atom: Atom, measures: Measures, is_floor: bool) -> Placing | None:
    """For a bare number: the price, or else the one column with such values. A floor under every price, as in
    "above 4.5", is rather a rating."""
    usual = [m for m in measures if not m.dimensions & {"year", "reviews", "stock"} and m.words and m.holds(atom.high)]
    price, rating = measures.main("price"), measures.main("rating")
    if price and not (is_floor and atom.high < price.low / (1 if rating in usual else 10)):
        prices = [measure for measure in measures if "price" in measure.dimensions]
        placing = among([price], atom)
        if rivals := [m.name for m in dict.fromkeys(prices + usual) if m is not price]:
            placing.remarks.append(f"it could also mean {listed(rivals[:3], 'or')}")
        return placing
    likely = [rating] if rating and rating in usual else usual
    if len(likely) != 1 or not likely[0].dimensions:
        return None
    placing = among(likely, atom)
    placing.remarks.insert(0, "it names no column, and that one has such values")
    return placing


def _unit(measure: Measure, atom: Atom) -> Unit | None:
    return next((unit for unit in atom.units if unit.dimension in measure.dimensions), None)


def _is_within_reach(measure: Measure, atom: Atom) -> bool:
    return measure.holds(_converted(measure, atom).high, FAR if measure.unit else 10)


def _kin(unit: Unit) -> list[Unit]:
    """The unit, and those that a number with none is often in: kilograms for grams, hours for minutes."""
    alike = [other for units in UNITS.values() for other in units if other.dimension == unit.dimension]
    return [
        unit,
        *(other for other in alike if round(max(other.size / unit.size, unit.size / other.size), 6) in (1000, 60)),
    ]


def _converted(measure: Measure, atom: Atom) -> Placing:
    unit, factor, remarks = _unit(measure, atom), 1.0, []
    if "rating" in measure.dimensions:
        out_of = atom.out_of or (5 if unit and unit.name == "star" and atom.high <= 5 else measure.scale)
        if out_of != measure.scale:
            factor = measure.scale / out_of
            remarks.append(f"it runs to {measure.scale}, so {atom.high:g} of {out_of:g} is {atom.high * factor:g}")
    elif unit and unit.dimension == "price":
        if measure.unit and measure.unit != unit:
            remarks.append(f"it is in {measure.unit.name.upper()}, and the amount was not converted")
    elif unit and measure.unit:
        factor = unit.size / measure.unit.size
    elif atom.units:
        unit = unit or atom.units[-1]
        own = next((other for other in _kin(unit) if measure.holds(atom.high * unit.size / other.size, 10)), unit)
        factor = unit.size / own.size
        remarks.append(f"its name gives no unit, so {own.name} was assumed")
    elif (own_unit := measure.unit) and not measure.holds(atom.high, 10):
        likely = [other for other in _kin(own_unit) if measure.holds(atom.high * other.size / own_unit.size, 1.5)]
        if likely:
            factor = likely[0].size / own_unit.size
            remarks.append(f"it gives no unit, so {likely[0].name} was assumed")
    if atom.may_be_decimal and atom.high * factor > FAR * measure.high:
        factor /= 1000
    return Placing(measure, round(atom.low * factor, 6), round(atom.high * factor, 6), remarks)
