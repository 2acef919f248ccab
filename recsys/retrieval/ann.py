"""Search by meaning in a large catalogue: FAISS scans short codes of all vectors, and the best are scored exactly.

A graph or inverted lists would skip most items, and so miss those that a filter leaves far from the query. The scan
sees every allowed item, and its codes are quick to build.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.cache import LazyValues
from ...core.progress import track_progress
from ..index_store import Arrays
from . import dense
from .dense import DenseIndex, cosine_similarity
from .topk import top_k_rows

MAX_EXACT_SEARCH_ITEMS = 10_000
"""A filter that allows no more items than this is searched exactly."""
DIMENSIONS_PER_CODE = 3
"""So many dimensions share four bits."""
TRAINING_SAMPLE_SIZE = 20_000
INDEX_SETTINGS = f"rotated, 4 bits for {DIMENSIONS_PER_CODE} dimensions, trained on {TRAINING_SAMPLE_SIZE}"
SHORTLIST_FACTOR = 10
"""So many times as many items as are wanted, and as 100, are scored exactly."""
_BLOCK = 16_384


def build_pq_index(vectors: np.ndarray) -> Arrays:
    """The rotation spreads the variance evenly, whatever the encoder. FAISS seeds it, and the training."""
    import faiss

    parts = -(-vectors.shape[1] // DIMENSIONS_PER_CODE)
    index = faiss.index_factory(
        vectors.shape[1], f"RR{parts * DIMENSIONS_PER_CODE},PQ{parts}x4fs", faiss.METRIC_INNER_PRODUCT
    )
    index.train(vectors[np.random.default_rng(0).permutation(len(vectors))[:TRAINING_SAMPLE_SIZE]])
    for start in track_progress(range(0, len(vectors), _BLOCK), "Compressing the embeddings, once"):
        index.add(vectors[start : start + _BLOCK])
    return {"index": faiss.serialize_index(index)}


class ApproximateIndex(DenseIndex):
    def __init__(self, vectors: np.ndarray, codes: Callable[[], Arrays]) -> None:
        super().__init__(vectors)
        self._codes, self._once = codes, LazyValues()

    @property
    def _index(self) -> Any:
        import faiss

        return self._once("index", lambda: faiss.deserialize_index(self._codes()["index"]))

    def find_nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        if np.count_nonzero(allowed) <= MAX_EXACT_SEARCH_ITEMS:
            rows = np.flatnonzero(allowed)
        elif dense.USE_FAISS:
            rows = np.sort(super().find_nearest(query, allowed, SHORTLIST_FACTOR * max(k, 100)))
        else:
            return super().find_nearest(query, allowed, k)
        return rows[top_k_rows(cosine_similarity(self.vectors[rows], query), np.ones(len(rows), bool), k)]
