"""Items' facets as unit vectors, in which a rare value weighs more than a common one."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from ..index_store import Arrays
from ..text.posting_edits import copy_with_rows
from .catalog import Catalog


class FacetVectors:
    """IDF-weighted vectors, with one dimension for each value of each facet column.

    Items with the same combination of values share one vector. External items, whose rows lie past
    the catalogue's end, get the mean over the catalogue.
    """

    def __init__(self, catalog: Catalog) -> None:
        facets = catalog.facet_columns
        self._dimensions = [(facet, value) for facet in facets for value in catalog.rows_by_value[facet]]
        self._idf = _compute_idf(catalog)
        arrays = catalog.load_or_build_index("facets", facets, lambda: _build_vectors(catalog))
        self._vectors = arrays["vectors"]
        self._combination_of_row = arrays["kinds"]

    def revise(self, catalog: Catalog, rows: np.ndarray) -> Self:
        """Return the vectors for a later version of the catalogue, in which these rows differ. New values have none."""
        items = [catalog.item(row) for row in rows]
        has_value = [[value in item.text_values(facet) for facet, value in self._dimensions] for item in items]
        edited = _normalize(np.array(has_value, dtype=bool) * self._idf)
        revised = copy(self)
        revised._vectors = np.concatenate([self._vectors, edited])
        combinations = len(self._vectors) + np.arange(len(rows))
        revised._combination_of_row = copy_with_rows(self._combination_of_row, rows, combinations, len(catalog))
        return revised

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows' vectors, with the shape (rows, facet values)."""
        return self._gather(self._vectors, rows)

    def typicality(self, values: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Return how much of each row's facet vector these values make up, from 0 to 1."""
        dimensions = np.array([value in values for _, value in self._dimensions], dtype=bool)
        return self._gather(np.linalg.norm(self._vectors[:, dimensions], axis=1), rows)

    def _gather(self, by_combination: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Pick each row's entry from an array that has one for each combination of values."""
        by_row = by_combination.take(self._combination_of_row.take(rows, mode="clip"), axis=0)
        is_external = rows >= len(self._combination_of_row)
        if is_external.any():
            item_counts = np.bincount(self._combination_of_row, minlength=len(by_combination))
            by_row[is_external] = np.average(by_combination, axis=0, weights=item_counts)
        return by_row


def _build_vectors(catalog: Catalog) -> Arrays:
    """Return a vector for each distinct combination of values, and each row's combination."""
    value_rows: list[np.ndarray] = []
    for facet in catalog.facet_columns:
        value_rows.extend(catalog.rows_by_value[facet].values())

    # With a bit for each value, an item is one string of bytes, which np.unique compares quickly.
    bits = np.zeros((len(catalog), len(value_rows) // 8 + 1), np.uint8)
    for dimension, rows in enumerate(value_rows):
        bits[rows, dimension // 8] |= 128 >> (dimension % 8)
    packed = bits.view(f"V{bits.shape[1]}").ravel()
    _, first_rows, combination_of_row = np.unique(packed, return_index=True, return_inverse=True)

    vectors = np.unpackbits(bits[first_rows], axis=1, count=len(value_rows)) * _compute_idf(catalog)
    return {"vectors": _normalize(vectors), "kinds": combination_of_row}


def _compute_idf(catalog: Catalog) -> np.ndarray:
    counts = [len(rows) for facet in catalog.facet_columns for rows in catalog.rows_by_value[facet].values()]
    return np.log1p(len(catalog) / np.array(counts)).astype(np.float32)


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
