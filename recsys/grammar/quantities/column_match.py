"""Which column an amount is about, what it comes to in that column's unit, and what was assumed."""

from dataclasses import dataclass, field

from ....core.text import join_words
from ..lexicon import UNITS, WORD_SETS, Unit
from ..units import NumericColumn, NumericColumns
from .amounts import Amount

MAX_RANGE_FACTOR = 100
"""An amount that is this many times beyond a column's values is not about that column."""
_PLAUSIBLE_FACTOR = 10
"""An amount within this factor of a column's values may be in the column's unit."""
_NEAR_FACTOR = 1.5
"""An amount within this factor of a column's values is near them."""
_MAX_NAMED_RIVALS = 3


@dataclass
class ColumnMatch:
    """A column, and an amount in that column's unit, from `low` to `high`."""

    column: NumericColumn
    low: float
    high: float
    remarks: list[str] = field(default_factory=list)
    """What had to be assumed, for the note to the user."""


def can_hold_amount(column: NumericColumn, amount: Amount) -> bool:
    """Return whether an amount's unit allows the column: "2 kg" is no price.

    A column of years holds only periods. One that measures nothing known takes any unit but money.
    """
    if "year" in column.dimensions:
        return False
    if not amount.units or _find_fitting_unit(column, amount):
        return True
    return not column.dimensions and amount.units[0].dimension != "price"


def choose_column(candidates: list[NumericColumn], amount: Amount) -> ColumnMatch:
    """Return the first candidate whose values are near the amount, with a remark on the others.

    If none is near, all are considered. Of prices, one in the amount's currency comes first: "€30"
    goes to `price_eur` and not to `price_usd`.
    """
    matches = [_convert_amount(column, amount) for column in candidates]
    near = [match for match in matches if _is_near(match)] or matches
    chosen = min(near, key=lambda match: _is_in_other_currency(match.column, amount))
    rivals = []
    for match in matches:
        is_other_end = match.column.range_end and chosen.column.range_end  # min_players, max_players
        is_side_price = chosen.column.name == "price" and match.column.words & WORD_SETS.side  # regular_price
        if match is not chosen and not (is_other_end or is_side_price):
            rivals.append(match.column)
    if rivals:
        chosen.remarks.insert(0, _describe_rivals(rivals))
    return chosen


def match_column_by_unit(amount: Amount, columns: NumericColumns, primary_only: bool) -> ColumnMatch | None:
    """Match an amount that has a unit and names no column: "under 500 g".

    Grams are the item's weight. They are its protein only if nothing else is in grams, and
    `primary_only` is not set.
    """
    fitting = [column for column in columns if _fits_unit_and_size(column, amount)]
    primary = [column for column in fitting if column.is_primary]
    if primary:
        return choose_column(primary, amount)
    if len(fitting) != 1 or primary_only:
        return None
    match = choose_column(fitting, amount)
    match.remarks.insert(0, "no other column has such a unit")
    return match


def match_column_by_magnitude(amount: Amount, columns: NumericColumns, is_floor: bool) -> ColumnMatch | None:
    """Match a bare number, as in "below 25", to the price, or else to the one column with such values.

    `is_floor` says that the number is a lower bound. One under every price, as in "above 4.5", is
    more likely a rating.
    """
    in_range = []
    for column in columns:
        needs_naming = column.dimensions & {"year", "reviews", "stock"}
        if not needs_naming and column.words and column.is_in_range(amount.high):
            in_range.append(column)
    price = columns.find_primary("price")
    rating = columns.find_primary("rating")
    if price:
        lowest_floor = price.low if rating in in_range else price.low / _PLAUSIBLE_FACTOR
        if not (is_floor and amount.high < lowest_floor):
            match = choose_column([price], amount)
            prices = [column for column in columns if "price" in column.dimensions]
            rivals = [column for column in dict.fromkeys(prices + in_range) if column is not price]
            if rivals:
                match.remarks.append(_describe_rivals(rivals))
            return match
    if rating and rating in in_range:
        match = choose_column([rating], amount)
    elif len(in_range) == 1 and in_range[0].dimensions:
        match = choose_column(in_range, amount)
    else:
        return None
    match.remarks.insert(0, "it names no column, and that one has such values")
    return match


def _describe_rivals(rivals: list[NumericColumn]) -> str:
    names = [column.name for column in rivals[:_MAX_NAMED_RIVALS]]
    return f"it could also mean {join_words(names, 'or')}"


def _is_near(match: ColumnMatch) -> bool:
    return any(match.column.is_in_range(number, _NEAR_FACTOR) for number in (match.high, match.low))


def _is_in_other_currency(column: NumericColumn, amount: Amount) -> bool:
    return "price" in column.dimensions and column.unit not in (None, *amount.units)


def _find_fitting_unit(column: NumericColumn, amount: Amount) -> Unit | None:
    """Return the amount's unit that measures what the column does, or None."""
    return next((unit for unit in amount.units if unit.dimension in column.dimensions), None)


def _fits_unit_and_size(column: NumericColumn, amount: Amount) -> bool:
    """Return whether the unit fits and, but for a price, the amount is not far from the values."""
    if not _find_fitting_unit(column, amount):
        return False
    if "price" in column.dimensions:
        return True
    slack = MAX_RANGE_FACTOR if column.unit else _PLAUSIBLE_FACTOR
    return column.is_in_range(_convert_amount(column, amount).high, slack)


def _list_related_units(unit: Unit) -> list[Unit]:
    """Return the unit, then those 1000 or 60 times its size or vice versa: g and kg, minute and hour."""
    related = [unit]
    for units in UNITS.values():
        for other in units:
            if other.dimension == unit.dimension:
                ratio = max(other.size / unit.size, unit.size / other.size)
                if round(ratio, 6) in (1000, 60):
                    related.append(other)
    return related


def _convert_amount(column: NumericColumn, amount: Amount) -> ColumnMatch:
    """Return the amount in the column's unit: "2 kg" is 2000 in `weight_g`."""
    factor, remark = _find_conversion(column, amount)
    if amount.may_be_decimal and amount.high * factor > MAX_RANGE_FACTOR * column.high:
        factor /= 1000  # "1.250 kg" is no 1250 kg
    match = ColumnMatch(column, round(amount.low * factor, 6), round(amount.high * factor, 6))
    if remark:
        match.remarks.append(remark)
    return match


def _find_conversion(column: NumericColumn, amount: Amount) -> tuple[float, str]:
    """Return the factor from the amount's unit to the column's, and what was assumed, or ""."""
    unit = _find_fitting_unit(column, amount)
    if "rating" in column.dimensions:
        return _convert_rating(column, amount, unit)
    if unit and unit.dimension == "price":
        if column.unit and column.unit != unit:  # "$30" for `price_eur`
            return 1.0, f"it is in {column.unit.name.upper()}, and the amount was not converted"
        return 1.0, ""
    if unit and column.unit:
        return unit.size / column.unit.size, ""
    if amount.units:  # "500 g" for a `weight` from 0.3 to 4
        unit = unit or amount.units[-1]
        column_unit = _guess_column_unit(column, amount, unit)
        return unit.size / column_unit.size, f"its name gives no unit, so {column_unit.name} was assumed"
    if column.unit and not column.is_in_range(amount.high, _PLAUSIBLE_FACTOR):
        for guess in _list_related_units(column.unit):  # "lighter than 2" for `weight_g`
            if column.is_in_range(amount.high * guess.size / column.unit.size, _NEAR_FACTOR):
                return guess.size / column.unit.size, f"it gives no unit, so {guess.name} was assumed"
    return 1.0, ""


def _convert_rating(column: NumericColumn, amount: Amount, unit: Unit | None) -> tuple[float, str]:
    """Return the factor to the column's scale, and a remark or "": "4 stars" is 8 out of 10."""
    scale = column.rating_scale
    if amount.out_of:
        out_of = amount.out_of
    elif unit and unit.name == "star" and amount.high <= 5:
        out_of = 5
    else:
        out_of = scale
    if out_of == scale:
        return 1.0, ""
    factor = scale / out_of
    return factor, f"it runs to {scale}, so {amount.high:g} of {out_of:g} is {amount.high * factor:g}"


def _guess_column_unit(column: NumericColumn, amount: Amount, unit: Unit) -> Unit:
    """Return the first related unit in which the amount is plausible for the column, or else `unit`."""
    for guess in _list_related_units(unit):
        if column.is_in_range(amount.high * unit.size / guess.size, _PLAUSIBLE_FACTOR):
            return guess
    return unit
