"""What each number column measures, going by its name and its values."""

from dataclasses import dataclass

import numpy as np

from ..catalog.catalog import Catalog
from .lexicon import COLUMN_WORDS, CUES, DIMENSIONS, SETS, UNITS, USUAL_UNITS, Key, Unit, key_of

_ENDS = {"min": "min", "minimum": "min", "max": "max", "maximum": "max"}


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    cells: np.ndarray
    low: float
    high: float
    words: frozenset[str]
    """Those that a request can name it by."""
    dimensions: frozenset[str]
    unit: Unit | None
    is_plain: bool
    """Whether it is the item's own weight, say, and not just something in grams."""
    end: str | None
    """"min" or "max", if it holds one end of a range, as min_players does."""

    def holds(self, number: float, slack: float = 1) -> bool:
        return self.low / slack <= number <= self.high * slack

    def told(self, number: float) -> str:
        """One of its values in words: "weight 1,240 g", "price 7.50 EUR"."""
        name, unit = self.name.split("_"), ""
        if self.unit and len(name) > 1 and UNITS.get(key_of(name[-1])) and name[-2] not in SETS.generic:
            unit = name.pop()
            unit = {"percent": "%", "usd": " USD", "eur": " EUR", "gbp": " GBP", "gb": " GB"}.get(unit, f" {unit}")
        shape = ",.2f" if "price" in self.dimensions and number % 1 else ",.10g"
        shape = ".10g" if "year" in self.dimensions else shape
        scale = f" out of {self.scale}" if "rating" in self.dimensions else ""
        return f"{' '.join(name)} {number:{shape}}{unit}{scale}"

    @property
    def scale(self) -> int:
        """The best mark, if it holds ratings."""
        return 5 if self.high <= 5 else 10 if self.high <= 10 else 100


class Measures(list[Measure]):
    """Of those for one thing, the one that a plain request means comes first."""

    def __init__(self, catalog: Catalog) -> None:
        filled = [name for name, cells in catalog.numbers.items() if not np.isnan(cells).all()]
        names = sorted((name for name in filled if name not in catalog.flags), key=_precedence)
        super().__init__(_measure(name, catalog.numbers[name]) for name in names)
        self.words = frozenset(word for measure in self for word in measure.words)

    def main(self, *dimensions: str) -> Measure | None:
        """The column for the first of the dimensions that has one."""
        return next((m for name in dimensions for m in self if name in m.dimensions and m.is_plain), None)

    def names(self, word: str) -> bool:
        return bool(senses(word) & self.words)

    def named(self, said: list[str]) -> list[Measure]:
        """Those whose names have most of the words."""
        meant = set().union(*map(senses, said))
        most = max((len(meant & measure.words) for measure in self), default=0)
        return [measure for measure in self if most and len(meant & measure.words) == most]


def senses(word: str) -> set[str]:
    """A word in the singular, and those that it is another word for."""
    return {word} | {usual for usual, others in COLUMN_WORDS.items() if word in others}


def _precedence(name: str) -> tuple[bool, bool, int]:
    key = key_of(name)
    return bool(SETS.side & set(key)), not SETS.main & set(key), len(key)


def _measure(name: str, cells: np.ndarray) -> Measure:
    key, low, high = key_of(name), float(np.nanmin(cells)), float(np.nanmax(cells))
    words = {sense for word in key for sense in senses(word) if CUES.get((word,)) != "medium"} - SETS.generic
    if "rating" in words and (own := _unit(key, None)) and own.dimension != "rating":  # power_rating_w
        words -= {"rating"}
    elif "rating" in words and (SETS.counts & set(key) or high > 100):  # how many ratings, not how good
        words = set() if key[-1].isdigit() else words - {"rating"} | {"review"}  # ratings_1 counts only some
    elif "review" in words and "rating" in words:
        words -= {"review"}
    named = {dimension for dimension, columns in DIMENSIONS.items() if columns & words}
    if not 1000 <= np.nanmedian(cells) <= 2200:
        named -= {"year"}
    leading = next((dimension for dimension in ("price", "year", "age", "rating") if dimension in named), None)
    unit = _unit(key, leading) or next((USUAL_UNITS[word] for word in sorted(words) if word in USUAL_UNITS), None)
    if leading:
        dimensions, unit = {leading}, unit if unit and unit.dimension == leading == "price" else None
    else:
        dimensions = {unit.dimension} if unit else named
    if unit:
        words -= {word for word in key if unit in UNITS.get((word,), ())} - DIMENSIONS[unit.dimension]
    end = next((_ENDS[word] for word in key if word in _ENDS and not (unit and word == key[-1])), None)
    is_plain = bool(dimensions & named) or not words - SETS.main - {"size"}
    return Measure(name, cells, low, high, frozenset(words), frozenset(dimensions), unit, is_plain, end)


def _unit(key: Key, dimension: str | None) -> Unit | None:
    """The unit in a name. Short ones count at its end only, which "min_age" and "in_stock" need."""
    key = key[: key.index("per")] if "per" in key[1:] else key
    for at in range(len(key)):
        units = UNITS.get(key[at:]) or (UNITS.get(key[at : at + 1], []) if len(key[at]) > 3 or dimension else [])
        fitting = [unit for unit in units if dimension in (None, unit.dimension)]
        if fitting:
            return fitting[-1]
    return None
