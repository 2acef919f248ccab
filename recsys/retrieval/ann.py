"""Search by meaning in a large catalogue: FAISS scans short codes of all vectors, and the best are scored exactly.

A graph or inverted lists would skip most items, and so miss those that a filter leaves far from the query. The scan
sees every allowed item, and its codes are quick to build.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.cache import Once
from ...core.progress import progress
from ..index_store import Arrays
from . import dense
from .dense import DenseIndex, cosines
from .topk import best

NARROW = 10_000
"""A filter that allows no more items than this is searched exactly."""
SPAN = 3
"""So many dimensions share four bits."""
TRAINING = 20_000
SETTINGS = f"rotated, 4 bits for {SPAN} dimensions, trained on {TRAINING}"
SHORTLIST = 10
"""So many times as many items as are wanted, and as 100, are scored exactly."""
_BLOCK = 16_384


def build(vectors: np.ndarray) -> Arrays:
    """The rotation spreads the variance evenly, whatever the encoder. FAISS seeds it, and the training."""
    import faiss

    parts = -(-vectors.shape[1] // SPAN)
    index = faiss.index_factory(vectors.shape[1], f"RR{parts * SPAN},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[np.random.default_rng(0).permutation(len(vectors))[:TRAINING]])
    for start in progress(range(0, len(vectors), _BLOCK), "Compressing the embeddings, once"):
        index.add(vectors[start : start + _BLOCK])
    return {"index": faiss.serialize_index(index)}


class ApproximateIndex(DenseIndex):
    def __init__(self, vectors: np.ndarray, codes: Callable[[], Arrays]) -> None:
        super().__init__(vectors)
        self._codes, self._once = codes, Once()

    @property
    def _index(self) -> Any:
        import faiss

        return self._once("index", lambda: faiss.deserialize_index(self._codes()["index"]))

    def nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        if np.count_nonzero(allowed) <= NARROW:
            rows = np.flatnonzero(allowed)
        elif dense.USE_FAISS:
            rows = np.sort(super().nearest(query, allowed, SHORTLIST * max(k, 100)))
        else:
            return super().nearest(query, allowed, k)
        return rows[best(cosines(self.vectors[rows], query), np.ones(len(rows), bool), k)]
