"""Telling foods from other items, so that a walnut table or the film Big Fish breaks no diet."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ....core.cache import LazyValues
from ....core.hashing import hash_json
from ...index_store import Arrays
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


def load_or_build_masks(catalog: Catalog, name: str, build: Callable[[], Arrays]) -> Arrays:
    """Return masks that take a pass over all items' text. They are built once, and stored for a large catalogue."""
    index_name = f"diet-{hash_json([name, TABLE_DIGEST])}"
    cache = _masks.setdefault(catalog, LazyValues())
    return cache(name, lambda: catalog.load_or_build_index(index_name, catalog.passage_columns, build))


def read_text(catalog: Catalog, fields: Sequence[str], rows: np.ndarray) -> pl.Series:
    """Return each row's cells as one text in the form that the patterns match. A full stop ends each value."""
    cells = []
    for field in fields:
        is_list = catalog.column_types[field] == "categories"
        cells.append(pl.col(field).list.join(". ") if is_list else pl.col(field))
    text = pl.concat_str(cells, separator=". ", ignore_nulls=True).str.normalize("NFKD").str.to_lowercase()
    text = text.str.replace_all("[\u0300-\u036f'\u2019]", "").str.replace_all("&", " and ")
    return catalog.frame[rows].select(text.str.replace_all(r"[\s_\p{Pd}]+", " ")).to_series()


def find_foods(catalog: Catalog) -> np.ndarray:
    """Return the mask of the items that are eaten or drunk. Callers share the array."""
    return load_or_build_masks(catalog, "foods", lambda: {"foods": _classify_items(catalog)})["foods"]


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
