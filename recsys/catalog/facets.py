"""Items' facets as unit vectors, in which a rare value weighs more than a common one."""

from collections.abc import Sequence

import numpy as np

from ..index_store import Arrays
from .catalog import Catalog


class FacetVectors:
    """Items with the same values share one vector. Rows past the catalogue's end get the mean."""

    def __init__(self, catalog: Catalog) -> None:
        self._values = [value for facet in catalog.facet_columns for value in catalog.rows_by_value[facet]]
        arrays = catalog.load_or_build_index("facets", catalog.facet_columns, lambda: _build(catalog))
        self._vectors, self._kinds = arrays["vectors"], arrays["kinds"]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._of_rows(self._vectors, rows)

    def typicality(self, values: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """How much of each row's facets these values make up, from 0 to 1."""
        columns = np.array([value in values for value in self._values], dtype=bool)
        return self._of_rows(np.linalg.norm(self._vectors[:, columns], axis=1), rows)

    def _of_rows(self, figures: np.ndarray, rows: np.ndarray) -> np.ndarray:
        found = figures.take(self._kinds.take(rows, mode="clip"), axis=0)
        if (outside := rows >= len(self._kinds)).any():
            found[outside] = np.average(figures, axis=0, weights=np.bincount(self._kinds))
        return found


def _build(catalog: Catalog) -> Arrays:
    groups = [rows for facet in catalog.facet_columns for rows in catalog.rows_by_value[facet].values()]
    bits = np.zeros((len(catalog), len(groups) // 8 + 1), np.uint8)
    for column, rows in enumerate(groups):
        bits[rows, column // 8] |= 128 >> column % 8
    _, firsts, kinds = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    weights = np.array([np.log1p(len(catalog) / len(rows)) for rows in groups], np.float32)
    vectors = np.unpackbits(bits[firsts], axis=1, count=len(groups)) * weights
    return {"vectors": vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9), "kinds": kinds}
