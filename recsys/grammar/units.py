"""What each number column measures, going by its name and its values."""

from dataclasses import dataclass

import numpy as np

from ..catalog.catalog import Catalog
from .lexicon import COLUMN_SYNONYMS, CUES, DEFAULT_UNITS, DIMENSION_WORDS, UNITS, WORD_SETS, Unit, WordKey, to_word_key

_ENDS = {"min": "min", "minimum": "min", "max": "max", "maximum": "max"}


@dataclass(frozen=True, eq=False)
class NumericColumn:
    name: str
    cells: np.ndarray
    low: float
    high: float
    words: frozenset[str]
    """Those that a request can name it by."""
    dimensions: frozenset[str]
    unit: Unit | None
    is_primary: bool
    """Whether it is the item's own weight, say, and not just something in grams."""
    range_end: str | None
    """"min" or "max", if it holds one end of a range, as min_players does."""

    def is_in_range(self, number: float, slack: float = 1) -> bool:
        return self.low / slack <= number <= self.high * slack

    def format_value(self, number: float) -> str:
        """One of its values in words: "weight 1,240 g", "price 7.50 EUR"."""
        name, unit = self.name.split("_"), ""
        if self.unit and len(name) > 1 and UNITS.get(to_word_key(name[-1])) and name[-2] not in WORD_SETS.generic:
            unit = name.pop()
            unit = {"percent": "%", "usd": " USD", "eur": " EUR", "gbp": " GBP", "gb": " GB"}.get(unit, f" {unit}")
        shape = ",.2f" if "price" in self.dimensions and number % 1 else ",.10g"
        shape = ".10g" if "year" in self.dimensions else shape
        scale = f" out of {self.rating_scale}" if "rating" in self.dimensions else ""
        return f"{' '.join(name)} {number:{shape}}{unit}{scale}"

    @property
    def rating_scale(self) -> int:
        """The best mark, if it holds ratings."""
        return 5 if self.high <= 5 else 10 if self.high <= 10 else 100


class NumericColumns(list[NumericColumn]):
    """Of those for one thing, the one that a plain request means comes first."""

    def __init__(self, catalog: Catalog) -> None:
        filled = [name for name, cells in catalog.number_columns.items() if not np.isnan(cells).all()]
        names = sorted((name for name in filled if name not in catalog.flag_columns), key=_precedence)
        super().__init__(_measure(name, catalog.number_columns[name]) for name in names)
        self.words = frozenset(word for measure in self for word in measure.words)

    def find_primary(self, *dimensions: str) -> NumericColumn | None:
        """The column for the first of the dimensions that has one."""
        return next((m for name in dimensions for m in self if name in m.dimensions and m.is_primary), None)

    def is_column_word(self, word: str) -> bool:
        return bool(expand_column_word(word) & self.words)

    def find_by_words(self, said: list[str]) -> list[NumericColumn]:
        """Those whose names have most of the words."""
        meant = set().union(*map(expand_column_word, said))
        most = max((len(meant & measure.words) for measure in self), default=0)
        return [measure for measure in self if most and len(meant & measure.words) == most]


def expand_column_word(word: str) -> set[str]:
    """A word in the singular, and those that it is another word for."""
    return {word} | {usual for usual, others in COLUMN_SYNONYMS.items() if word in others}


def _precedence(name: str) -> tuple[bool, bool, int]:
    key = to_word_key(name)
    return bool(WORD_SETS.side & set(key)), not WORD_SETS.main & set(key), len(key)


def _measure(name: str, cells: np.ndarray) -> NumericColumn:
    key, low, high = to_word_key(name), float(np.nanmin(cells)), float(np.nanmax(cells))
    words = {
        sense for word in key for sense in expand_column_word(word) if CUES.get((word,)) != "medium"
    } - WORD_SETS.generic
    if "rating" in words and (own := _unit(key, None)) and own.dimension != "rating":  # power_rating_w
        words -= {"rating"}
    elif "rating" in words and (WORD_SETS.counts & set(key) or high > 100):  # how many ratings, not how good
        words = set() if key[-1].isdigit() else words - {"rating"} | {"review"}  # ratings_1 counts only some
    elif "review" in words and "rating" in words:
        words -= {"review"}
    named = {dimension for dimension, columns in DIMENSION_WORDS.items() if columns & words}
    if not 1000 <= np.nanmedian(cells) <= 2200:
        named -= {"year"}
    leading = next((dimension for dimension in ("price", "year", "age", "rating") if dimension in named), None)
    unit = _unit(key, leading) or next((DEFAULT_UNITS[word] for word in sorted(words) if word in DEFAULT_UNITS), None)
    if leading:
        dimensions, unit = {leading}, unit if unit and unit.dimension == leading == "price" else None
    else:
        dimensions = {unit.dimension} if unit else named
    if unit:
        words -= {word for word in key if unit in UNITS.get((word,), ())} - DIMENSION_WORDS[unit.dimension]
    end = next((_ENDS[word] for word in key if word in _ENDS and not (unit and word == key[-1])), None)
    is_plain = bool(dimensions & named) or not words - WORD_SETS.main - {"size"}
    return NumericColumn(name, cells, low, high, frozenset(words), frozenset(dimensions), unit, is_plain, end)


def _unit(key: WordKey, dimension: str | None) -> Unit | None:
    """The unit in a name. Short ones count at its end only, which "min_age" and "in_stock" need."""
    key = key[: key.index("per")] if "per" in key[1:] else key
    for at in range(len(key)):
        units = UNITS.get(key[at:]) or (UNITS.get(key[at : at + 1], []) if len(key[at]) > 3 or dimension else [])
        fitting = [unit for unit in units if dimension in (None, unit.dimension)]
        if fitting:
            return fitting[-1]
    return None
