"""The margin of an amount: "2000, give or take ten years", "$50 +/- 10%", "within five years of 1990"."""

from dataclasses import dataclass, replace

from ..lexicon import MARGINS, Unit, match_longest
from ..phrases import Tokens
from .amounts import Amount, parse_count, parse_measurement

_YEARS_IN_UNIT = {"year": 1, "yr": 1, "decade": 10}


@dataclass(frozen=True)
class Margin:
    """How far an amount may be off. Its words stop at the position `end`."""

    size: float
    end: int
    units: tuple[Unit, ...] = ()
    counts_years: bool = False
    is_percentage: bool = False


def parse_margin(tokens: Tokens, start: int) -> Margin | None:
    """Parse "give or take ten years" or "ten years either way"."""
    cue = match_longest(MARGINS, tokens.words, start)
    if cue and cue[0] == "before":
        return _parse_size(tokens, cue[1])
    margin = _parse_size(tokens, start)
    cue = match_longest(MARGINS, tokens.words, margin.end) if margin else None
    if margin and cue and cue[0] == "after":
        return replace(margin, end=cue[1])
    return None


def parse_leading_margin(tokens: Tokens, start: int) -> Margin | None:
    """Parse the "within five years of" or "five years either side of" before an amount."""
    margin = parse_margin(tokens, start)
    if tokens.word(start) == "within":
        margin = parse_margin(tokens, start + 1) or _parse_size(tokens, start + 1)
    if margin and tokens.word(margin.end) == "of":
        return replace(margin, end=margin.end + 1)
    return None


def widen_amount(amount: Amount, margin: Margin) -> Amount | None:
    """Return the range that a margin makes of an amount, or None if the two don't measure the same."""
    size = margin.size
    if margin.is_percentage:
        size *= amount.high / 100
    elif margin.units and amount.units:
        if margin.units[0].dimension != amount.units[0].dimension:
            return None
        size *= margin.units[0].size / amount.units[0].size
    elif (margin.counts_years and not amount.is_period) or (
        margin.units and amount.is_period and not amount.may_be_amount
    ):
        return None
    if margin.is_percentage and amount.is_period:
        return None
    return replace(
        amount,
        low=max(amount.low - size, 0),
        high=amount.high + size,
        end=max(amount.end, margin.end),
        units=amount.units or margin.units,
        is_period=amount.is_period and not margin.units,
        may_be_amount=amount.may_be_amount and not (margin.counts_years or margin.units),
    )


def _parse_size(tokens: Tokens, start: int) -> Margin | None:
    """Parse "a decade", "a couple of years", "10%", "$5" or "3"."""
    if count := parse_count(tokens, start):
        number, end = count
        if years := _YEARS_IN_UNIT.get(tokens.word(end).removesuffix("s")):
            if tokens.words[end + 1 : end + 3] == ["or", "two"]:
                number, end = 2, end + 2
            return Margin(number * years, end + 1, counts_years=True)
        if tokens.word(end) in ("%", "percent"):
            return Margin(number, end + 1, is_percentage=True)
        if tokens.word(end).removesuffix("s") in ("day", "week", "month"):
            return None
    amount = parse_measurement(tokens, start)
    return Margin(amount.high, amount.end, amount.units) if amount else None
