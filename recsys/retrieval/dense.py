"""Dense retrieval: embedding passages, and exact search of the embeddings with FAISS."""

import math
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.neural.encoder import Encoder
from ...core.progress import track_progress
from .topk import top_k_rows

USE_FAISS = sys.platform != "darwin"
"""On macOS the wheels of faiss and torch each bring an OpenMP runtime, and can crash together."""
CROWDING_NEIGHBORS = 10
CROWDING_SAMPLE_SIZE = 4096
SAMPLE_SIZE = 2000
"""About how many vectors stand for the whole catalogue."""
_CROWDING_BLOCK_SIZE = 1024
_EMBEDDING_BATCH_SIZE = 128


def l2_normalize(vectors: np.ndarray) -> np.ndarray:
    """Scale to unit length along the last axis. A zero vector stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def cosine_similarity(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the cosines between unit vectors.

    `vectors` has the shape (n, d). If `others` is (d,) the result is (n,), and if it is (m, d) the
    result is (n, m).
    """
    # Not `@`: BLAS's threads go on spinning after so small a job, which on two cores halves the
    # speed of the encoder's next call.
    return np.einsum("ij,...j->i...", vectors, others)


def embed_passages(
    passages: Sequence[str], rows: np.ndarray, encoder: Encoder, vectors: np.ndarray | None, subject: str = "items"
) -> np.ndarray:
    """Embed some of the passages, and return the array of all passages' vectors.

    Args:
        passages: The text of every row.
        rows: The rows to embed.
        encoder: The embedding model.
        vectors: The (passages, dimensions) array to fill in place, or None to allocate one.
        subject: What the progress bar calls the passages.
    """
    if vectors is not None and not len(rows):
        return vectors
    # Longest first, since passages of like length need little padding.
    ordered_rows = rows[np.argsort([-len(passages[row]) for row in rows], kind="stable")]
    encoder.prepare_for(len(rows))
    # This loads the encoder, or fails, before the progress bar is drawn.
    dimensions = encoder.encode([passages[ordered_rows[0]]]).shape[1]
    if vectors is None:
        vectors = np.empty((len(passages), dimensions), dtype=np.float32)
    starts = range(0, len(rows), _EMBEDDING_BATCH_SIZE)
    for start in track_progress(starts, f"Embedding {len(rows):,} {subject}, once"):
        batch = ordered_rows[start : start + _EMBEDDING_BATCH_SIZE]
        vectors[batch] = encoder.encode([passages[row] for row in batch])
    return vectors


def compute_crowding(vectors: np.ndarray) -> np.ndarray:
    """Return each vector's mean cosine with its nearest neighbours, a measure of hubness.

    This is the local scaling term of CSLS (Conneau et al., 2018). In a large catalogue the
    neighbours are sought in a sample.
    """
    stride = math.ceil(len(vectors) / CROWDING_SAMPLE_SIZE)
    sample = vectors[::stride]
    crowding = np.zeros(len(vectors), dtype=np.float32)
    starts: Iterable[int] = range(0, len(vectors), _CROWDING_BLOCK_SIZE)
    if stride > 10:  # a smaller catalogue is done too soon for a progress bar
        starts = track_progress(starts, "Measuring how crowded items are, once")
    for start in starts:
        rows = np.arange(start, min(start + _CROWDING_BLOCK_SIZE, len(vectors)))
        crowding[rows] = measure_crowding(vectors[rows], rows, sample, stride)
    return crowding


def measure_crowding(vectors: np.ndarray, rows: np.ndarray, sample: np.ndarray, stride: int) -> np.ndarray:
    """Return the crowding of some rows' vectors, given a sample that holds every `stride`-th row's."""
    neighbor_count = min(CROWDING_NEIGHBORS, len(sample) - 1)
    if not neighbor_count:
        return np.zeros(len(rows), dtype=np.float32)
    cosines = vectors @ sample.T
    is_sampled = (rows % stride == 0) & (rows // stride < len(sample))
    cosines[is_sampled, rows[is_sampled] // stride] = -1  # none is its own neighbour
    return np.partition(cosines, -neighbor_count, axis=1)[:, -neighbor_count:].mean(axis=1)


class DenseIndex:
    """Exact search by cosine, so a filter that allows few items still finds them all.

    `vectors` holds unit vectors, with the shape (items, dimensions).
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the float32 vectors of some rows. A request reads this, since `vectors` may be on disk."""
        return self.vectors[rows]

    def compute_cosines(self, query: np.ndarray) -> np.ndarray:
        """Return every row's cosine with a query vector."""
        return cosine_similarity(self.vectors, query)

    @cached_property
    def sample(self) -> np.ndarray:
        """The vectors of evenly spaced rows, by which to judge what is usual in the catalogue."""
        return self.take(np.arange(0, len(self), len(self) // SAMPLE_SIZE + 1))

    @cached_property
    def _index(self) -> Any:
        import faiss

        index = faiss.IndexFlatIP(self.vectors.shape[1])
        index.add(self.vectors)
        return index

    def find_nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        """Return up to k rows of the mask `allowed`, nearest to the query vector first."""
        if not USE_FAISS:
            return top_k_rows(cosine_similarity(self.vectors, query), allowed, k)
        import faiss

        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        (scores,), (rows,) = self._index.search(query[None], k, params=parameters)
        is_hit = rows >= 0  # FAISS pads a short result with -1
        rows = rows[is_hit]
        return rows[np.lexsort((rows, -scores[is_hit]))]
