"""Dense retrieval: exact search of sentence embeddings with FAISS."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.neural.encoder import Encoder
from ...core.progress import track_progress
from .topk import top_k_rows

USE_FAISS = sys.platform != "darwin"
"""On macOS the wheels of faiss and torch each bring an OpenMP runtime, and can crash when both are loaded."""
CROWDING_NEIGHBORS = 10
CROWDING_SAMPLE_SIZE = 4096


def cosine_similarity(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of unit vectors with one other, or with several. Not `@`: BLAS's threads go on spinning after so small a job,
    which on two cores halves the speed of the encoder's next call."""
    return np.einsum("ij,...j->i...", vectors, others)


def embed_passages(
    passages: Sequence[str], rows: np.ndarray, encoder: Encoder, vectors: np.ndarray | None
) -> np.ndarray:
    """Fills these rows of the passages' vectors."""
    order = rows[np.argsort([-len(passages[row]) for row in rows], kind="stable")]  # like lengths need little padding
    if vectors is None or len(rows):
        width = encoder.encode([passages[order[0]]]).shape[1]  # loads the encoder, or fails, before the bar is drawn
        vectors = np.empty((len(passages), width), dtype=np.float32) if vectors is None else vectors
        for start in track_progress(range(0, len(rows), 128), f"Embedding {len(rows):,} items, once"):
            batch = order[start : start + 128]
            vectors[batch] = encoder.encode([passages[row] for row in batch])
    return vectors


def compute_crowding(vectors: np.ndarray) -> np.ndarray:
    """Each vector's mean cosine with its nearest others, as in CSLS (Conneau et al., 2018). In a large catalogue they
    are sought in a sample."""
    stride = -(-len(vectors) // CROWDING_SAMPLE_SIZE)
    sample = vectors[::stride]
    crowd = min(CROWDING_NEIGHBORS, len(sample) - 1)
    means = np.zeros(len(vectors), dtype=np.float32)
    starts = range(0, len(vectors) if crowd else 0, 1024)
    for start in track_progress(starts, "Measuring how crowded items are, once") if stride > 10 else starts:
        rows = np.arange(start, min(start + 1024, len(vectors)))
        nearness, sampled = vectors[rows] @ sample.T, rows[rows % stride == 0]
        nearness[sampled - start, sampled // stride] = -1
        means[rows] = np.partition(nearness, -crowd, axis=1)[:, -crowd:].mean(axis=1)
    return means


class DenseIndex:
    """Exact search by cosine, so a filter that allows few items still finds them all."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors

    @cached_property
    def _index(self) -> Any:
        import faiss

        index = faiss.IndexFlatIP(self.vectors.shape[1])
        index.add(self.vectors)
        return index

    def find_nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        if not USE_FAISS:
            return top_k_rows(cosine_similarity(self.vectors, query), allowed, k)
        import faiss

        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        scores, rows = self._index.search(query[None], k, params=parameters)
        found = rows[0] >= 0
        return rows[0][found][np.lexsort((rows[0][found], -scores[0][found]))]
