"""Keyword retrieval with BM25."""

from collections.abc import Iterable
from itertools import pairwise

import bm25s
import numpy as np
from bm25s.tokenization import Tokenized

from ..index_store import Arrays
from ..text.postings import count_occurrences, pack_words, unpack_word_ids
from ..text.tokens import STOP_WORDS, extract_terms, split_words, stem
from ..text.word_frequency import is_common_word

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

    @staticmethod
    def build(passages: Iterable[str]) -> Arrays:
        """Index the passages, one for each row, as arrays that can be stored."""
        term_ids: dict[str, int] = {}
        documents = []
        for passage in passages:
            terms = extract_terms(passage) or [""]
            documents.append([term_ids.setdefault(term, len(term_ids)) for term in terms])
        words = pack_words(term_ids)  # before bm25s adds an empty term to the vocabulary
        bm25 = bm25s.BM25(k1=0.9, b=0.4)
        bm25.index(Tokenized(documents, term_ids), show_progress=False)
        return {
            "words": words,
            "size": np.array([len(documents)]),
            "starts": bm25.scores["indptr"],
            "rows": bm25.scores["indices"],
            "weights": bm25.scores["data"],
        }

    def has_any_term(self, query: str) -> bool:
        """Return whether some passage has one of the query's terms."""
        return any(term in self._term_ids for term in extract_terms(query))

    def scores(self, query: str, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the BM25 scores of `rows`, or of all rows if it is None, from 0 to 1.

        A score is a share of what an item would get that matched each of the query's terms best.
        """
        terms = list(dict.fromkeys(self._extract_query_terms(query)))
        term_ids = [self._term_ids[term] for term in terms if term in self._term_ids]
        spans = [slice(self._starts[term_id], self._starts[term_id + 1]) for term_id in term_ids]
        scores = np.zeros(self._item_count if rows is None else len(rows), dtype=np.float32)
        for span in spans:
            posting = self._rows[span]
            weights = self._weights[span]
            if rows is None:
                np.add.at(scores, posting, weights)
            else:
                positions = posting.searchsorted(rows.astype(posting.dtype))
                positions = positions.clip(max=len(posting) - 1)
                scores += weights[positions] * (posting[positions] == rows)
        if spans:
            scores /= np.sum([self._weights[span].max() for span in spans])
            # Terms that no passage has still count against the share.
            scores *= len(spans)
            scores /= len(terms)
        return scores

    def _extract_query_terms(self, query: str) -> list[str]:
        """Return the query's terms, spaced as the passages have them if none has them as they were typed.

        So "rain coat" finds "raincoat", and "bathmat" finds "bath mat".
        """
        words = [word for word in split_words(query) if word not in STOP_WORDS]
        terms = [[stem(word)] if stem(word) in self._term_ids else self._split_compound(word) for word in words]
        for index, (first, second) in enumerate(pairwise(words)):
            joined = stem(first + second)
            is_compound = joined in self._term_ids and joined.isalpha() and joined != stem(first)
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
        if first not in self._term_ids or second not in self._term_ids:
            return False
        term_ids = (self._term_ids[first], self._term_ids[second])
        postings = (self._rows[self._starts[term_id] : self._starts[term_id + 1]] for term_id in term_ids)
        shorter, longer = sorted(postings, key=len)
        return bool(count_occurrences(longer, shorter).any())
