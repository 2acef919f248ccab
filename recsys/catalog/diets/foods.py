"""Telling foods from other items, so that a walnut table or the film Big Fish breaks no diet."""

from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ....core.cache import LazyValues
from ....core.hashing import hash_json
from ...index_store import Arrays
from ...text.posting_edits import copy_with_rows
from ..catalog import Catalog
from .table import FOOD_PATTERN, GOODS_PATTERN, TABLE_DIGEST

MIN_SHARE_OF_DEPARTMENT = 0.7
"""Where this share of a category's items or of the catalogue's look like food, all of them are."""
MIN_SHARE_OF_CATALOG = 0.08
"""Where fewer items look like food, those outside such categories only have a food in their name, as films may."""
_BLOCK_SIZE = 20_000
_PRIOR_ITEM_COUNT = 2
"""A category is taken to have this many more items that aren't food, so that a tiny one proves nothing."""

_masks: WeakKeyDictionary[Catalog, LazyValues] = WeakKeyDictionary()


def load_or_build_masks(
    catalog: Catalog, name: str, columns: Sequence[str], judge: Callable[[Catalog, np.ndarray], Arrays]
) -> Arrays:
    """Return masks that take a pass over all items' text. They are built once, and stored for a large catalogue.

    Args:
        catalog: The items. Only those that live edits have changed are judged again.
        name: Tells the masks from others.
        columns: The columns that they depend on.
        judge: Returns the masks' entries for some rows of a catalogue.
    """
    base = catalog.base

    def load() -> Arrays:
        build = partial(judge, base, np.arange(len(base)))
        return base.load_or_build_index(f"diet-{hash_json([name, TABLE_DIGEST])}", base.passage_columns, build)

    def revise(masks: Arrays, rows: np.ndarray) -> Arrays:
        return {
            key: copy_with_rows(masks[key], rows, cells, len(catalog)) for key, cells in judge(catalog, rows).items()
        }

    cache = _masks.setdefault(base, LazyValues())
    return catalog.derive(("diet", name), columns, partial(cache, name, load), revise)


def read_text(catalog: Catalog, fields: Sequence[str], rows: np.ndarray) -> pl.Series:
    """Return each row's cells as one text in the form that the patterns match. A full stop ends each value."""
    cells = []
    for field in fields:
        is_list = catalog.column_types[field] == "categories"
        cells.append(pl.col(field).list.join(". ") if is_list else pl.col(field))
    text = pl.concat_str(cells, separator=". ", ignore_nulls=True).str.normalize("NFKD").str.to_lowercase()
    text = text.str.replace_all("[\u0300-\u036f'\u2019]", "").str.replace_all("&", " and ")
    return catalog.take(rows).select(text.str.replace_all(r"[\s_\p{Pd}]+", " ")).to_series()


def find_foods(catalog: Catalog) -> np.ndarray:
    """Return the mask of the items that are eaten or drunk. Callers share the array."""
    return load_or_build_masks(catalog, "foods", catalog.wording_columns, _judge_foods)["foods"]


def split_into_blocks(rows: np.ndarray) -> list[np.ndarray]:
    """Split rows so that the copies of their texts stay small. No rows give no block."""
    return [rows[start : start + _BLOCK_SIZE] for start in range(0, len(rows), _BLOCK_SIZE)]


def _flag_food_words(catalog: Catalog, rows: np.ndarray) -> np.ndarray:
    """Return whether each row's own words are those of a food."""
    names = read_text(catalog, ["title", *catalog.label_columns], rows)
    texts = read_text(catalog, ["title", *catalog.label_columns, *catalog.prose_columns], rows)
    has_food_word = names.str.contains(FOOD_PATTERN).to_numpy()
    # One word of food in a plot or a blurb says little.
    has_food_prose = texts.str.count_matches(FOOD_PATTERN).to_numpy() >= 3
    return (has_food_word | has_food_prose) & ~names.str.contains(GOODS_PATTERN).to_numpy()


def _judge_foods(catalog: Catalog, rows: np.ndarray) -> Arrays:
    """Classify all stored items together, or else some edited ones by their words and by the stored ones."""
    base = catalog.base
    if catalog is base:
        return {"foods": _classify_items(catalog)}
    stored = find_foods(base)
    is_food = np.full(len(rows), stored.all())
    if stored.any():
        is_food |= _flag_food_words(catalog, rows)
    for position, row in enumerate(rows):
        item = catalog.item(row)
        for field in base.label_columns:
            departments = [base.rows_by_value[field].get(value) for value in item.text_values(field)]
            is_food[position] |= any(stored[members].all() for members in departments if members is not None)
    return {"foods": is_food}


def _classify_items(catalog: Catalog) -> np.ndarray:
    looks_like_food = np.zeros(len(catalog), dtype=bool)
    for rows in split_into_blocks(np.arange(len(catalog))):
        looks_like_food[rows] = _flag_food_words(catalog, rows)

    is_food = np.zeros(len(catalog), dtype=bool)
    if looks_like_food.sum() >= MIN_SHARE_OF_CATALOG * len(catalog):
        is_food |= looks_like_food
    departments = [rows for field in catalog.label_columns for rows in catalog.rows_by_value[field].values()]
    for rows in [np.arange(len(catalog)), *departments]:
        if looks_like_food[rows].sum() >= MIN_SHARE_OF_DEPARTMENT * (len(rows) + _PRIOR_ITEM_COUNT):
            is_food[rows] = True
    return is_food
