"""The two halves of text search: sentence embeddings in FAISS, and BM25."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import bm25s
import numpy as np
from bm25s.tokenization import Tokenized

from ..core.neural.encoder import Encoder
from ..core.progress import progress
from .postings import numbering, packed
from .stored import Arrays
from .words import terms

USE_FAISS = sys.platform != "darwin"
"""On macOS the wheels of faiss and torch each bring an OpenMP runtime, and can crash when both are loaded."""
CROWD = 10
SAMPLE = 4096
_STRIDE = 53


def best(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """The k allowed rows that score highest. Ties go to the earlier row, whatever k is."""
    rows = np.flatnonzero(allowed) if len(allowed) < _STRIDE * 1000 else _contenders(scores[: len(allowed)], allowed, k)
    if len(rows) > k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -k)[-k]]
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


def _contenders(scores: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
    """Few rows, among which are the best k: none of those scores less than the kth best of a sample."""
    sample = scores[::_STRIDE][allowed[::_STRIDE]]
    if len(sample) < k:
        return np.flatnonzero(allowed)
    bound = np.partition(sample, -k)[-k]
    rows = np.flatnonzero(allowed & (scores > bound))
    return rows if len(rows) >= k else np.union1d(rows, np.flatnonzero(allowed & (scores == bound))[:k])


def cosines(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of unit vectors with one other, or with several. Not `@`: BLAS's threads go on spinning after so small a job,
    which on two cores halves the speed of the encoder's next call."""
    return np.einsum("ij,...j->i...", vectors, others)


def embed(passages: Sequence[str], rows: np.ndarray, encoder: Encoder, vectors: np.ndarray | None) -> np.ndarray:
    """Fills these rows of the passages' vectors."""
    order = rows[np.argsort([-len(passages[row]) for row in rows], kind="stable")]  # like lengths need little padding
    if vectors is None or len(rows):
        width = encoder.encode([passages[order[0]]]).shape[1]  # loads the encoder, or fails, before the bar is drawn
        vectors = np.empty((len(passages), width), dtype=np.float32) if vectors is None else vectors
        for start in progress(range(0, len(rows), 128), f"Embedding {len(rows):,} items, once"):
            batch = order[start : start + 128]
            vectors[batch] = encoder.encode([passages[row] for row in batch])
    return vectors


def crowding(vectors: np.ndarray) -> np.ndarray:
    """Each vector's mean cosine with its nearest others, as in CSLS (Conneau et al., 2018). In a large catalogue they
    are sought in a sample."""
    stride = -(-len(vectors) // SAMPLE)
    sample = vectors[::stride]
    crowd = min(CROWD, len(sample) - 1)
    means = np.zeros(len(vectors), dtype=np.float32)
    starts = range(0, len(vectors) if crowd else 0, 1024)
    for start in progress(starts, "Measuring how crowded items are, once") if stride > 10 else starts:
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
    def __init__(self, arrays: Arrays) -> None:
        self._ids, self._size = numbering(arrays["words"]), int(arrays["size"][0])
        self._starts, self._rows, self._weights = arrays["starts"], arrays["rows"], arrays["weights"]

    @staticmethod
    def build(passages: Iterable[str]) -> Arrays:
        ids: dict[str, int] = {}
        numbers = [[ids.setdefault(term, len(ids)) for term in terms(passage) or [""]] for passage in passages]
        words, bm25 = packed(ids), bm25s.BM25(k1=0.9, b=0.4)
        bm25.index(Tokenized(numbers, ids), show_progress=False)
        parts = {"starts": "indptr", "rows": "indices", "weights": "data"}
        return {"words": words, "size": np.array([len(numbers)])} | {own: bm25.scores[parts[own]] for own in parts}

    def knows(self, query: str) -> bool:
        return any(term in self._ids for term in terms(query))

    def scores(self, query: str, rows: np.ndarray | None = None) -> np.ndarray:
        """BM25, as a share of what an item would score that matched each of the query's words best. For all rows,
        unless some are given."""
        wanted = list(dict.fromkeys(terms(query)))
        spans = [slice(*self._starts[own : own + 2]) for own in map(self._ids.get, wanted) if own is not None]
        scores = np.zeros(self._size if rows is None else len(rows), dtype=np.float32)
        for span in spans:
            holders, weights = self._rows[span], self._weights[span]
            if rows is None:
                np.add.at(scores, holders, weights)
            else:
                at = holders.searchsorted(rows.astype(holders.dtype)).clip(max=len(holders) - 1)
                scores += weights[at] * (holders[at] == rows)
        if spans:
            scores /= np.sum([self._weights[span].max() for span in spans])
            scores *= len(spans)
            scores /= len(wanted)
        return scores
