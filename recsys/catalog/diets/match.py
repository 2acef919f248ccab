"""Finding the items that break a diet."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ...index_store import Arrays
from ..catalog import Catalog
from .columns import find_diet_columns
from .foods import find_foods, load_or_build_masks, read_text, split_into_blocks
from .table import DIETS, GROUPS, NOUN_PATTERN, Diet, build_pattern

_FREE_OF_PATTERN = "|".join(
    [
        rf"\bfree (?:of|from):? {NOUN_PATTERN}(?:,? (?:and |or )?{NOUN_PATTERN})*",
        rf"\b(?:no|without) (?:added )?\w+(?: n?or {NOUN_PATTERN})*",
        rf"(?:{NOUN_PATTERN} and )?(?:{NOUN_PATTERN}|\b\w+) free\b",
    ]
)
"""Matches what an item says that it lacks. Commas join no list before "free": "Fruit and Nut, Gluten Free"."""
_NOT_FREE_OF_PATTERN = r"\bfree (?:range|run|shipping|delivery)\b|\bkosher (?:salt|dill)"
_DENIAL_PATTERN = r"\b(?:not|non|or|for an?|make it|made|isnt) (?:suitable for |certified )?"
"""Before a claim, these words take it back: "not vegan", "for a vegan version"."""


class DietMatch(NamedTuple):
    """Masks of a catalogue's items. Callers share the arrays."""

    breaks: np.ndarray
    """The items that break the diet."""
    unclear: np.ndarray
    """The foods of which neither a column nor the table can tell."""
    claims: np.ndarray
    """The items whose text says that they suit it."""


def match_diet(catalog: Catalog, diet: Diet) -> DietMatch:
    """Judge every item by the diet's column or, where there is none, by its text."""
    columns = [*catalog.wording_columns, *(column.field for column in find_diet_columns(catalog, diet))]
    return DietMatch(**load_or_build_masks(catalog, diet.name, columns, partial(_judge_rows, diet)))


def _judge_rows(diet: Diet, catalog: Catalog, rows: np.ndarray) -> Arrays:
    is_food = find_foods(catalog)[rows]
    breaks = np.zeros_like(is_food)
    is_claimed = np.zeros_like(is_food)
    for block in split_into_blocks(np.flatnonzero(is_food)):
        breaks[block], is_claimed[block] = _match_text(catalog, diet, rows[block])
    unclear = is_food & ~is_claimed
    for column in find_diet_columns(catalog, diet):
        has_value = column.match_values(catalog)[rows]
        if column.op == "none":
            breaks |= has_value
        else:
            breaks = is_food & ~has_value
            unclear[:] = False
    return {"breaks": breaks, "unclear": unclear & ~breaks, "claims": is_food & is_claimed & ~breaks}


def _match_text(catalog: Catalog, diet: Diet, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row's text shows a refused ingredient, and whether it claims to suit the diet."""
    fields = [field for field in catalog.passage_columns if field not in catalog.flag_columns]
    texts = read_text(catalog, fields, rows).str.replace_all(_NOT_FREE_OF_PATTERN, ".")
    titles = read_text(catalog, ["title", *catalog.prose_columns], rows)
    is_claimed = _match_claims(texts, [other for other in DIETS.values() if other.implies(diet)])
    breaks = np.zeros(len(rows), dtype=bool)
    for name in diet.groups:
        group = GROUPS[name]
        clearing = [other for other in DIETS.values() if name in other.groups and not other.is_partial]
        clearing.append(diet)
        claims = build_pattern(claim for other in clearing for claim in other.claims)
        # "With vegan cheese" clears the cheese, though not the burger that it comes with.
        affirmed = texts.str.replace_all(rf"\bwith {claims} \w+", ".").str.replace_all(_FREE_OF_PATTERN, ".")
        affirmed = affirmed.str.replace_all(build_pattern(group.exceptions), ".")
        breaks |= affirmed.str.contains(build_pattern(group.certain)).to_numpy()
        is_suspect = affirmed.str.contains(build_pattern(group.usual))
        has_substitute = texts.str.contains(rf"{build_pattern(group.substitutes)}|\bmade with {claims}")
        is_suspect |= affirmed.str.contains(build_pattern(group.dishes)) & ~has_substitute
        is_suspect |= titles.str.contains(build_pattern(group.titled))
        breaks |= is_suspect.to_numpy() & ~_match_claims(texts, clearing)
    return breaks, is_claimed


def _match_claims(texts: pl.Series, diets: list[Diet]) -> np.ndarray:
    """Return the mask of the texts that say that the whole item suits one of the diets."""
    claims = build_pattern(claim for diet in diets for claim in diet.claims)
    texts = texts.str.replace_all(rf"(?:{_DENIAL_PATTERN}|\bwith ){claims}", ".")
    lacking = texts.str.extract_all(_FREE_OF_PATTERN).list.join(". ")
    nouns = build_pattern(noun for diet in diets for noun in diet.nouns)
    return (texts.str.contains(claims) | lacking.str.contains(nouns)).to_numpy()
