"""The two halves of text search: sentence embeddings in FAISS, and BM25."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import bm25s
import numpy as np

from ..core.neural.encoder import Encoder
from ..core.progress import progress
from .words import terms

USE_FAISS = sys.platform != "darwin"
"""On macOS the wheels of faiss and torch each bring an OpenMP runtime, and can crash when both are loaded."""
CROWD = 10
SAMPLE = 4096


def best(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """The k allowed rows that score highest. Ties go to the earlier row, whatever k is."""
    rows = np.flatnonzero(allowed)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


def cosines(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of unit vectors with one other, or with several. Not `@`: BLAS's threads go on spinning after so small a job,
    which on two cores halves the speed of the encoder's next call."""
    return np.einsum("ij,...j->i...", vectors, others)


def embed(passages: Sequence[str], encoder: Encoder) -> np.ndarray:
    order = np.argsort([-len(passage) for passage in passages], kind="stable")  # like lengths need little padding
    first = encoder.encode([passages[order[0]]])  # loads the encoder, or fails, before the bar is drawn
    vectors = np.empty((len(passages), first.shape[1]), dtype=np.float32)
    for start in progress(range(0, len(passages), 128), f"Embedding {len(passages):,} items, once"):
        rows = order[start : start + 128]
        vectors[rows] = encoder.encode([passages[row] for row in rows])
    return vectors


def crowding(vectors: np.ndarray) -> np.ndarray:
    """Each vector's mean cosine with its nearest others, as in CSLS (Conneau et al., 2018). In a large catalogue they
    are sought in a sample."""
    stride = -(-len(vectors) // SAMPLE)
    sample = vectors[::stride]
    crowd = min(CROWD, len(sample) - 1)
    means = np.zeros(len(vectors), dtype=np.float32)
    for start in range(0, len(vectors), 1024) if crowd else ():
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

    def nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        if not USE_FAISS:
            return best(cosines(self.vectors, query), allowed, k)
        import faiss

        bitmap = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters = faiss.SearchParameters()
        parameters.sel = selector
        scores, rows = self._index.search(query[None], k, params=parameters)
        found = rows[0] >= 0
        return rows[0][found][np.lexsort((rows[0][found], -scores[0][found]))]


class LexicalIndex:
    def __init__(self, passages: Sequence[str]) -> None:
        self._size = len(passages)
        self._bm25 = bm25s.BM25(k1=0.9, b=0.4)
        self._bm25.index([terms(passage) or [""] for passage in passages], show_progress=False)

    def knows(self, query: str) -> bool:
        return any(term in self._bm25.vocab_dict for term in terms(query))

    def scores(self, query: str) -> np.ndarray:
        """BM25, as a share of what an item would score that matched each of the query's words best."""
        wanted = list(dict.fromkeys(terms(query)))
        each = [self._bm25.get_scores([term]) for term in wanted if term in self._bm25.vocab_dict]
        if not each:
            return np.zeros(self._size, dtype=np.float32)
        return np.sum(each, axis=0) / np.max(each, axis=1).sum() * len(each) / len(wanted)
