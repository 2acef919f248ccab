"""What each numeric column measures, and in which unit, going by its name and its values."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..catalog.catalog import Catalog
from .lexicon import (
    COLUMN_SYNONYMS,
    CUES,
    DEFAULT_UNITS,
    DIMENSION_WORDS,
    EVENTS,
    UNITS,
    WORD_SETS,
    Unit,
    WordKey,
    to_word_key,
)

_RANGE_ENDS = {"min": "min", "minimum": "min", "max": "max", "maximum": "max"}
_UNIT_SUFFIXES = {"percent": "%", "usd": " USD", "eur": " EUR", "gbp": " GBP", "gb": " GB"}
_MAX_RATING = 100
_MIN_PRODUCTION_BUDGET = 1e6
"""A `budget` with such values is what a film cost to make, and no price."""


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """A numeric column, with what it measures."""

    name: str
    cells: np.ndarray
    """Shape (items,), with NaN for an empty cell."""
    low: float
    high: float
    """`low` and `high` are its smallest and largest values."""
    words: frozenset[str]
    """The words that a request can name it by."""
    dimensions: frozenset[str]
    """What it may measure, from the dimensions of measures.toml. Empty if that is unknown."""
    unit: Unit | None
    is_primary: bool
    """Whether it is the item's own weight, say, and not just something in grams, as `protein_g` is."""
    range_end: str | None
    """Either "min" or "max" if it holds one end of a range, as `min_players` does."""

    def is_in_range(self, number: float, slack: float = 1) -> bool:
        """Return whether a number lies among the values, or within a factor of `slack` of them."""
        return self.low / slack <= number <= self.high * slack

    def format_value(self, number: float) -> str:
        """Return one of its values in words: "weight 1,240 g", "price 7.50 EUR"."""
        return " ".join(self.format_name_and_amount(number))

    def format_name_and_amount(self, number: float) -> tuple[str, str]:
        """Return the column's name without its unit, and one of its values with it: "weight" and "1,240 g"."""
        words = self.name.split("_")
        suffix = ""
        ends_in_unit = self.unit and len(words) > 1 and UNITS.get(to_word_key(words[-1]))
        if ends_in_unit and words[-2] not in WORD_SETS.generic:
            unit = words.pop()
            suffix = _UNIT_SUFFIXES.get(unit, f" {unit}")
        if "rating" in self.dimensions:
            suffix += f" out of {self.rating_scale}"
        if "year" in self.dimensions:
            format_spec = ".10g"
        elif "price" in self.dimensions and number % 1:
            format_spec = ",.2f"
        else:
            format_spec = ",.10g"
        return " ".join(words), f"{number:{format_spec}}{suffix}"

    @property
    def rating_scale(self) -> int:
        """The best possible rating, if the column holds ratings: 5, 10 or 100."""
        for scale in (5, 10):
            if self.high <= scale:
                return scale
        return _MAX_RATING


class NumericColumns(list[NumericColumn]):
    """A catalogue's numeric columns, except flags and empty ones.

    Of several for one thing, the one that a plain request means comes first: `sale_price` before
    `list_price`.
    """

    def __init__(self, catalog: Catalog) -> None:
        names = [
            name
            for name, cells in catalog.number_columns.items()
            if name not in catalog.flag_columns and not np.isnan(cells).all()
        ]
        names.sort(key=_precedence_key)
        super().__init__(_describe_column(name, catalog.number_columns[name]) for name in names)
        self.words = frozenset(word for column in self for word in column.words)

    def revise(self, catalog: Catalog, rows: np.ndarray) -> Self:
        """Return the columns of a later version of the catalogue, in which these rows differ. Ranges only grow."""
        revised = copy(self)
        for position, column in enumerate(self):
            cells = catalog.number_columns[column.name]
            values = [column.low, column.high, *cells[rows]]
            revised[position] = replace(
                column, cells=cells, low=float(np.nanmin(values)), high=float(np.nanmax(values))
            )
        return revised

    def find_primary(self, *dimensions: str) -> NumericColumn | None:
        """Return the primary column of the first dimension that has one, or None."""
        for dimension in dimensions:
            for column in self:
                if dimension in column.dimensions and column.is_primary:
                    return column
        return None

    def is_column_word(self, word: str) -> bool:
        """Return whether a word in the singular names some column, as "cost" does `price`."""
        return bool(expand_column_word(word) & self.words)

    def find_by_words(self, words: list[str]) -> list[NumericColumn]:
        """Return the columns whose names have the most of these singular words, if any has one."""
        senses = set().union(*map(expand_column_word, words))
        best_overlap = max((len(senses & column.words) for column in self), default=0)
        if not best_overlap:
            return []
        return [column for column in self if len(senses & column.words) == best_overlap]


def expand_column_word(word: str) -> set[str]:
    """Return a singular word, and those that it is a synonym of: {"cost", "price"} for "cost"."""
    return {word} | {usual for usual, synonyms in COLUMN_SYNONYMS.items() if word in synonyms}


def _precedence_key(name: str) -> tuple[bool, bool, int]:
    """Sort `sale_price` before `price`, that before `list_price`, and shorter names first."""
    key = to_word_key(name)
    is_side = bool(WORD_SETS.side & set(key))
    is_original_year = "year" in key and any(EVENTS.get((word,)) == "first" for word in key)
    is_main = bool(WORD_SETS.main & set(key)) or is_original_year
    return is_side, not is_main, len(key)


def _describe_column(name: str, cells: np.ndarray) -> NumericColumn:
    """Infer what a column measures: `weight_g` is a weight in grams, and `runtime` is in minutes."""
    key = to_word_key(name)
    low = float(np.nanmin(cells))
    high = float(np.nanmax(cells))
    words = _list_column_words(key, high)
    named_dimensions = {dimension for dimension, names in DIMENSION_WORDS.items() if names & words}
    if not 1000 <= np.nanmedian(cells) <= 2200:  # `warranty_years` holds no calendar years
        named_dimensions.discard("year")

    dominant = _find_dominant_dimension(named_dimensions)
    unit = _find_unit_in_name(key, dominant) or _find_default_unit(words)
    if dominant:
        dimensions = {dominant}
        if unit and not unit.dimension == dominant == "price":  # only a currency counts as its unit
            unit = None
    elif unit:
        dimensions = {unit.dimension}
    else:
        dimensions = named_dimensions

    if unit:  # the "g" of `weight_g` doesn't name the column, but the "pages" of `num_pages` does
        unit_words = {word for word in key if unit in UNITS.get((word,), ())}
        words -= unit_words - DIMENSION_WORDS[unit.dimension]
    has_specific_words = bool(words - WORD_SETS.main - {"size"})
    is_production_budget = "budget" in key and high >= _MIN_PRODUCTION_BUDGET
    return NumericColumn(
        name=name,
        cells=cells,
        low=low,
        high=high,
        words=frozenset(words),
        dimensions=frozenset(dimensions),
        unit=unit,
        is_primary=(bool(dimensions & named_dimensions) or not has_specific_words) and not is_production_budget,
        range_end=_find_range_end(key, has_unit=unit is not None),
    )


def _list_column_words(key: WordKey, max_value: float) -> set[str]:
    """Return the words that can name a column. Not every name with "rating" in it holds ratings."""
    if WORD_SETS.instalments.intersection(key[-1:]):
        return {key[-1]}
    words: set[str] = set()
    for word in key:
        if CUES.get((word,)) != "medium":
            words |= expand_column_word(word)
    words -= WORD_SETS.generic
    if "review" in words and WORD_SETS.averages & set(key) and max_value <= _MAX_RATING:  # vote_average
        return (words - {"review", "vote"}) | {"rating", "average"}
    if key == ("imdb",) and max_value <= _MAX_RATING:
        words.add("rating")
    if "rating" not in words:
        return words
    unit = _find_unit_in_name(key, None)
    if unit and unit.dimension != "rating":  # power_rating_w
        return words - {"rating"}
    if WORD_SETS.counts & set(key) or max_value > _MAX_RATING:  # how many ratings, not how good
        if key[-1].isdigit():  # ratings_1 counts only some of them
            return set()
        return (words - {"rating"}) | {"review"}
    return words - {"review"}  # review_score


def _find_dominant_dimension(dimensions: set[str]) -> str | None:
    """Return the dimension that overrides a name's others: `age_rating` holds ages, not ratings."""
    for dimension in ("price", "year", "age", "rating"):
        if dimension in dimensions:
            return dimension
    return None


def _find_unit_in_name(key: WordKey, dimension: str | None) -> Unit | None:
    """Return the unit in a column's name, of the given dimension if there is one.

    With no dimension, a short unit counts only at the end: `min_age` is not in minutes, nor
    `in_stock` in inches.
    """
    if "per" in key[1:]:
        key = key[: key.index("per")]
    for index, word in enumerate(key):
        units = UNITS.get(key[index:], [])
        if not units and (len(word) > 3 or dimension):
            units = UNITS.get((word,), [])
        fitting = [unit for unit in units if dimension in (None, unit.dimension)]
        if fitting:
            return fitting[-1]
    return None


def _find_default_unit(words: set[str]) -> Unit | None:
    return next((DEFAULT_UNITS[word] for word in sorted(words) if word in DEFAULT_UNITS), None)


def _find_range_end(key: WordKey, has_unit: bool) -> str | None:
    """Return "min" for `min_players`, but None for `prep_time_min`, whose "min" is its unit."""
    for word in key:
        if word in _RANGE_ENDS and not (has_unit and word == key[-1]):
            return _RANGE_ENDS[word]
    return None
