"""Approximate dense retrieval for a large catalogue, by product quantisation (PQ).

FAISS scans short codes of all vectors, and the best are then scored exactly. A graph or inverted
lists would skip most items, and so miss those that a filter leaves far from the query. The scan sees
every allowed item, and its codes are quick to build.
"""

import math
from collections.abc import Callable, Sequence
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
"""How many dimensions share one code of four bits."""
TRAINING_SAMPLE_SIZE = 20_000
INDEX_SETTINGS = f"rotated, 4 bits for {DIMENSIONS_PER_CODE} dimensions, trained on {TRAINING_SAMPLE_SIZE}"
SHORTLIST_FACTOR = 10
"""How many items are scored exactly for each one that is wanted."""
_MIN_SHORTLIST_DEPTH = 100
"""The shortlist is sized as if at least this many items were wanted."""
_BLOCK_SIZE = 16_384


def build_pq_index(vectors: np.ndarray) -> Arrays:
    """Quantise the vectors, and return the serialised FAISS index under the name `index`.

    A random rotation first spreads the variance evenly, whatever the encoder. FAISS seeds both the
    rotation and the training, so the result is repeatable.
    """
    import faiss

    dimensions = vectors.shape[1]
    code_count = math.ceil(dimensions / DIMENSIONS_PER_CODE)
    description = f"RR{code_count * DIMENSIONS_PER_CODE},PQ{code_count}x4fs"
    index = faiss.index_factory(dimensions, description, faiss.METRIC_INNER_PRODUCT)
    sample = np.random.default_rng(0).permutation(len(vectors))[:TRAINING_SAMPLE_SIZE]
    index.train(vectors[sample])
    starts = range(0, len(vectors), _BLOCK_SIZE)
    for start in track_progress(starts, "Compressing the embeddings, once"):
        index.add(vectors[start : start + _BLOCK_SIZE])
    return {"index": faiss.serialize_index(index)}


class ApproximateIndex(DenseIndex):
    """A dense index that shortlists by PQ codes, and reranks the shortlist by the exact cosine.

    Args:
        vectors: Unit vectors, with the shape (items, dimensions).
        load_codes: Returns what `build_pq_index` does. It is called when a search first needs it.
        half_vectors: The same vectors in float16, which requests then read instead. They take half the memory, and
            move a cosine by about 0.00001.
    """

    def __init__(
        self, vectors: np.ndarray, load_codes: Callable[[], Arrays], half_vectors: np.ndarray | None = None
    ) -> None:
        super().__init__(vectors)
        self._served_vectors = vectors if half_vectors is None else half_vectors
        self._load_codes = load_codes
        self._lazy = LazyValues()

    @property
    def _index(self) -> Any:
        import faiss

        return self._lazy("index", lambda: faiss.deserialize_index(self._load_codes()["index"]))

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the float32 vectors of some rows."""
        return self._served_vectors[rows].astype(np.float32, copy=False)

    def find_nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        """Return up to k rows of the mask `allowed`, nearest to the query vector first.

        The search is exact if the mask allows few rows, or if FAISS is not used.
        """
        if np.count_nonzero(allowed) <= MAX_EXACT_SEARCH_ITEMS:
            rows = np.flatnonzero(allowed)
        elif dense.USE_FAISS:
            shortlist_size = SHORTLIST_FACTOR * max(k, _MIN_SHORTLIST_DEPTH)
            rows = np.sort(super().find_nearest(query, allowed, shortlist_size))
        else:
            return super().find_nearest(query, allowed, k)
        cosines = cosine_similarity(self.take(rows), query)
        return rows[top_k_rows(cosines, np.ones(len(rows), bool), k)]
