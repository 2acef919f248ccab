"""Keyword retrieval with BM25."""

from collections.abc import Iterable, Mapping
from copy import copy
from itertools import pairwise
from typing import Self

import bm25s
import numpy as np
from bm25s.tokenization import Tokenized

from ...core.cache import LRUCache
from ..index_store import Arrays
from ..text.posting_edits import PostingEdits
from ..text.postings import count_occurrences, pack_words, unpack_word_ids
from ..text.tokens import STOP_WORDS, extract_terms, split_words, stem
from ..text.word_frequency import is_common_word

K1 = 0.9
B = 0.4
_CACHED_POSTINGS = 64
"""A request scores the same few terms several times."""
_MIN_PART_LENGTH = 3
_MAX_COMPOUND_LENGTH = 20


class BM25Index:
    """An inverted index with a BM25 weight for each posting. `arrays` is what `build` returns."""

    def __init__(self, arrays: Arrays) -> None:
        self._term_ids = unpack_word_ids(arrays["words"])
        self._item_count = int(arrays["size"][0])
        self._starts = arrays["starts"]
        self._rows = arrays["rows"]
        self._weights = arrays["weights"]
        self._mean_length = len(self._rows) / max(self._item_count, 1)
        self._edits: PostingEdits[str] = PostingEdits()
        self._edited_postings = LRUCache(_CACHED_POSTINGS)

    @staticmethod
    def build(passages: Iterable[str], k1: float = K1, b: float = B) -> Arrays:
        """Index the passages, one for each row, as arrays that can be stored."""
        term_ids: dict[str, int] = {}
        documents = []
        for passage in passages:
            terms = extract_terms(passage) or [""]
            documents.append([term_ids.setdefault(term, len(term_ids)) for term in terms])
        words = pack_words(term_ids)  # before bm25s adds an empty term to the vocabulary
        bm25 = bm25s.BM25(k1=k1, b=b)
        bm25.index(Tokenized(documents, term_ids), show_progress=False)
        return {
            "words": words,
            "size": np.array([len(documents)]),
            "starts": bm25.scores["indptr"],
            "rows": bm25.scores["indices"],
            "weights": bm25.scores["data"],
        }

    def revise(self, passages: Mapping[int, str], size: int) -> Self:
        """Return an index of `size` rows, in which these rows have these passages instead."""
        revised = copy(self)
        revised._edits = self._edits.revise({row: extract_terms(passage) for row, passage in passages.items()})
        revised._edited_postings = LRUCache(_CACHED_POSTINGS)
        revised._item_count = size
        return revised

    def has_any_term(self, query: str) -> bool:
        """Return whether some passage has one of the query's terms."""
        return any(map(self._has_term, extract_terms(query)))

    def scores(self, query: str, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the BM25 scores of `rows`, or of all rows if it is None, from 0 to 1.

        A score is a share of what an item would get that matched each of the query's terms best.
        """
        terms = list(dict.fromkeys(self._extract_query_terms(query)))
        postings = [(posting, weights) for posting, weights in map(self._find_posting, terms) if len(posting)]
        scores = np.zeros(self._item_count if rows is None else len(rows), dtype=np.float32)
        for posting, weights in postings:
            if rows is None:
                np.add.at(scores, posting, weights)
            else:
                positions = posting.searchsorted(rows.astype(posting.dtype))
                positions = positions.clip(max=len(posting) - 1)
                scores += weights[positions] * (posting[positions] == rows)
        if postings:
            scores /= np.sum([weights.max() for _, weights in postings])
            # Terms that no passage has still count against the share.
            scores *= len(postings)
            scores /= len(terms)
        return scores

    def _has_term(self, term: str) -> bool:
        return term in self._term_ids or term in self._edits

    def _find_posting(self, term: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted rows that have a term, and its weight in each."""
        term_id = self._term_ids.get(term)
        span = slice(0, 0) if term_id is None else slice(self._starts[term_id], self._starts[term_id + 1])
        rows, weights = self._rows[span], self._weights[span]
        if not self._edits.terms_by_row:
            return rows, weights
        return self._edited_postings.get_or_create(term, lambda: self._apply_edits(term, rows, weights))

    def _apply_edits(self, term: str, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_current = self._edits.is_current(rows)
        if not is_current.all():
            rows, weights = rows[is_current], weights[is_current]
        if term not in self._edits:
            return rows, weights
        edited, counts = np.unique(np.array(self._edits.rows_by_term[term], rows.dtype), return_counts=True)
        # Lucene's BM25, as bm25s computes it. Lengths count distinct terms, which is what the postings tell.
        frequency = len(rows) + len(edited)
        idf = np.log1p((self._item_count - frequency + 0.5) / (frequency + 0.5))
        lengths = np.array([len(set(self._edits.terms_by_row[row])) for row in edited.tolist()])
        edited_weights = idf * counts / (counts + K1 * (1 - B + B * lengths / self._mean_length))
        positions = rows.searchsorted(edited)
        return np.insert(rows, positions, edited), np.insert(weights, positions, edited_weights)

    def _extract_query_terms(self, query: str) -> list[str]:
        """Return the query's terms, spaced as the passages have them if none has them as they were typed.

        So "rain coat" finds "raincoat", and "bathmat" finds "bath mat".
        """
        words = [word for word in split_words(query) if word not in STOP_WORDS]
        terms = [[stem(word)] if self._has_term(stem(word)) else self._split_compound(word) for word in words]
        for index, (first, second) in enumerate(pairwise(words)):
            joined = stem(first + second)
            is_compound = self._has_term(joined) and joined.isalpha() and joined != stem(first)
            if is_compound and not self._occur_together(stem(first), stem(second)):
                terms[index] = terms[index + 1] = [joined]
        return [term for word_terms in terms for term in word_terms]

    def _split_compound(self, word: str) -> list[str]:
        """Return two terms of one passage that make up the word, or else the word's own term."""
        if word.isalpha() and len(word) <= _MAX_COMPOUND_LENGTH and not is_common_word(word):
            for cut in range(_MIN_PART_LENGTH, len(word) - _MIN_PART_LENGTH + 1):
                parts = [stem(word[:cut]), stem(word[cut:])]
                if self._occur_together(*parts):
                    return parts
        return [stem(word)]

    def _occur_together(self, first: str, second: str) -> bool:
        if not (self._has_term(first) and self._has_term(second)):
            return False
        shorter, longer = sorted((self._find_posting(term)[0] for term in (first, second)), key=len)
        return bool(count_occurrences(longer, shorter).any())
