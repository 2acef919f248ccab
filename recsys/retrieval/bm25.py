"""Keyword retrieval with BM25."""

from collections.abc import Iterable

import bm25s
import numpy as np
from bm25s.tokenization import Tokenized

from ..index_store import Arrays
from ..text.postings import pack_words, unpack_word_ids
from ..text.tokens import extract_terms


class BM25Index:
    def __init__(self, arrays: Arrays) -> None:
        self._ids, self._size = unpack_word_ids(arrays["words"]), int(arrays["size"][0])
        self._starts, self._rows, self._weights = arrays["starts"], arrays["rows"], arrays["weights"]

    @staticmethod
    def build(passages: Iterable[str]) -> Arrays:
        ids: dict[str, int] = {}
        numbers = [[ids.setdefault(term, len(ids)) for term in extract_terms(passage) or [""]] for passage in passages]
        words, bm25 = pack_words(ids), bm25s.BM25(k1=0.9, b=0.4)
        bm25.index(Tokenized(numbers, ids), show_progress=False)
        parts = {"starts": "indptr", "rows": "indices", "weights": "data"}
        return {"words": words, "size": np.array([len(numbers)])} | {own: bm25.scores[parts[own]] for own in parts}

    def has_any_term(self, query: str) -> bool:
        return any(term in self._ids for term in extract_terms(query))

    def scores(self, query: str, rows: np.ndarray | None = None) -> np.ndarray:
        """BM25, as a share of what an item would score that matched each of the query's words best. For all rows,
        unless some are given."""
        wanted = list(dict.fromkeys(extract_terms(query)))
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
