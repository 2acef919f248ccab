"""Finding the column that says whether an item suits a diet."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...text.tokens import singularize, split_words
from ..catalog import Catalog
from .table import DIETS, GROUPS, Diet, build_pattern

_FILLER_WORDS = {"is", "has", "contains", "contain", "may", "with", "suitable", "for", "friendly", "certified", "diet"}
_ALLERGEN_COLUMN_WORDS = {"allergen", "allergy", "contain", "trace"}
_FREE_FROM_COLUMN_WORDS = {"free", "without"}


@dataclass(frozen=True)
class DietColumn:
    """An item suits the diet if it has `any` of these values in the column, or `none` of them."""

    field: str
    op: Literal["any", "none"]
    values: list

    def match_values(self, catalog: Catalog) -> np.ndarray:
        """Return the mask of the items that have one of the values."""
        if self.field in catalog.number_columns:
            return np.isin(catalog.number_columns[self.field], self.values)
        mask = np.zeros(len(catalog), dtype=bool)
        for value in self.values:
            mask[catalog.rows_by_value[self.field].get(value, [])] = True
        return mask


def find_diet_columns(catalog: Catalog, diet: Diet) -> list[DietColumn]:
    """Return the columns that answer for a diet.

    That is a flag such as `is_vegan` or `contains_nuts`, or else a list with the diet among its values, or else
    every list of allergens that has one of its ingredients.
    """
    return _find_flag(catalog, diet) or _find_diet_list(catalog, diet) or _find_allergen_lists(catalog, diet)


def _normalize(text: str) -> str:
    return " ".join(word for word in split_words(text) if word not in _FILLER_WORDS)


def _is_one_of(text: str, phrases: tuple[str, ...]) -> bool:
    return bool(re.fullmatch(build_pattern(phrases), _normalize(text)))


def _has_name_word(field: str, words: set[str]) -> bool:
    return not words.isdisjoint(map(singularize, split_words(field)))


def _find_flag(catalog: Catalog, diet: Diet) -> list[DietColumn]:
    for field, (yes_values, no_values) in catalog.flag_columns.items():
        if _is_one_of(field, diet.claims):
            return [DietColumn(field, "any", yes_values)]
        if _is_one_of(field, diet.nouns):
            return [DietColumn(field, "any", no_values)]
    return []


def _find_diet_list(catalog: Catalog, diet: Diet) -> list[DietColumn]:
    stricter_claims = tuple(claim for other in DIETS.values() if other.implies(diet) for claim in other.claims)
    for field in catalog.facet_columns:
        nouns = diet.nouns if _has_name_word(field, _FREE_FROM_COLUMN_WORDS) else ()
        values = list(catalog.rows_by_value[field])
        if any(_is_one_of(value, diet.claims + nouns) for value in values):
            return [DietColumn(field, "any", [value for value in values if _is_one_of(value, stricter_claims + nouns)])]
    return []


def _find_allergen_lists(catalog: Catalog, diet: Diet) -> list[DietColumn]:
    ingredients = [word for name in diet.groups for word in GROUPS[name].words]
    pattern = build_pattern([*diet.nouns, *ingredients])
    columns = []
    for field, values in catalog.rows_by_value.items():
        is_allergen_list = _has_name_word(field, _ALLERGEN_COLUMN_WORDS) and field not in catalog.flag_columns
        if is_allergen_list and not _has_name_word(field, _FREE_FROM_COLUMN_WORDS):
            found = [value for value in values if re.search(pattern, " ".join(split_words(value)))]
            if found:
                columns.append(DietColumn(field, "none", found))
    return columns
