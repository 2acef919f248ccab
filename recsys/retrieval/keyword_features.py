"""Ranking signals from the words that items share with a query, finer than BM25's one score."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import Self

import numpy as np

from ..index_store import Arrays
from ..text.fuzzy import FuzzyIndex
from ..text.posting_edits import PostingEdits, copy_with_rows
from ..text.postings import (
    NO_ROWS,
    Postings,
    assign_word_ids,
    build_postings,
    count_occurrences,
    pack_words,
    unpack_word_ids,
)
from ..text.spellings import CANONICAL_SPELLINGS
from ..text.tokens import STOP_WORDS, SYMBOL_WORD_PATTERN, fold_text, may_have_symbol_word, stem
from ..text.word_frequency import is_known_word, word_rarity
from .topk import top_k_rows

IDF_SCALE = 9
"""Brings a sum of IDFs to the size of a cosine."""
NORM_PIVOT = 10
"""Added to each text's norm, or one shared word would be all of a short title (Singhal et al., 1996)."""
BREADTH_NORMALIZATION = 0.2
"""Like BM25's b, for a text that is long in common words, and so matches many queries by chance."""
CATEGORY_PEER_COUNT = 20
"""How many of the best-matching rows lend their mean category signal to a row without a category."""
_NUMBER_OR_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_NUMBER_OR_ANY_WORD = re.compile(f"{SYMBOL_WORD_PATTERN}|{_NUMBER_OR_WORD.pattern}")
_MIN_CORRECTABLE_LENGTH = 4
_MIN_LENGTH_FOR_TWO_TYPOS = 8
_MAX_CORRECTION_CANDIDATES = 5
_BLOCK_SIZE = 100_000


def extract_keywords(text: str) -> list[str]:
    """Return a text's words and numbers, folded and without stop words.

    Numbers are split from their units and are spelt one way, so that "two ounces" matches "2oz".
    """
    folded = fold_text(text)
    pattern = _NUMBER_OR_ANY_WORD if may_have_symbol_word(folded) else _NUMBER_OR_WORD
    words = pattern.findall(folded)
    return [CANONICAL_SPELLINGS.get(word, word) for word in words if word not in STOP_WORDS]


class KeywordIndex:
    """An inverted index of items' terms, bigrams and categories. `arrays` is what `build` returns.

    A term is the stem of a keyword. Its IDF is taken among the items indexed, so it is small among
    a few candidates: they were all chosen for their words already, and meaning must decide.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._term_ids = unpack_word_ids(arrays["words"])
        self._terms = list(self._term_ids)
        self._fuzzy_index = FuzzyIndex(self._terms, arrays)
        self._postings = Postings(arrays)
        self._bigrams = arrays["pairs"]
        self._bigram_rows = arrays["pair_rows"]
        self._narrowest_postings = Postings(arrays, "narrowest_")
        self._narrowest_lengths = arrays["narrowest_length"]
        """For each row, the number of distinct terms in its narrowest category."""
        self._category_frequency = arrays["filed"]
        """For each term, the number of items that have it in one of their categories."""
        self._document_frequency = arrays["frequency"]
        self._norms = arrays["norms"]
        self._breadth = arrays["breadth"]
        self._item_count = len(self._norms)
        frequency = self._document_frequency
        self._mean_breadth = 1 + frequency @ np.log(frequency.clip(min=1)) / max(self._item_count, 1)
        self._edits: PostingEdits[tuple[str, ...]] = PostingEdits()
        self._narrowest_edits: PostingEdits[str] = PostingEdits()

    @staticmethod
    def build(passages: Iterable[str], categories: Sequence[Sequence[str]]) -> Arrays:
        """Index the items as arrays that can be stored. A posting has a row once for each occurrence.

        Args:
            passages: The text of each item.
            categories: The categories of each item, the narrowest last.
        """
        term_ids: dict[str, int] = {}
        terms, rows = assign_word_ids(map(_extract_stems, passages), term_ids)
        category_stems = (_extract_stems(" ".join(path)) if path else () for path in categories)
        category_terms, category_rows = assign_word_ids(category_stems, term_ids)
        narrowest_stems = (_extract_stems(path[-1]) if path else () for path in categories)
        narrowest_terms, narrowest_rows = assign_word_ids(narrowest_stems, term_ids)

        item_count = len(categories)
        term_count = len(term_ids)
        arrays = {
            **_compute_statistics(terms, rows, item_count, term_count),
            **_index_bigrams(terms, rows, term_count),
            **build_postings(terms, rows, term_count),
            **build_postings(narrowest_terms, narrowest_rows, term_count, "narrowest_"),
            **FuzzyIndex.build(list(term_ids)),
            "words": pack_words(term_ids),
        }
        arrays["filed"] = _count_document_frequency(category_terms, category_rows, item_count, term_count)
        _, pair_rows, _ = _count_pairs(narrowest_terms, narrowest_rows, item_count)
        arrays["narrowest_length"] = np.bincount(pair_rows, minlength=item_count)
        return arrays

    def revise(self, items: Mapping[int, tuple[str, Sequence[str]]], size: int) -> Self:
        """Return an index of `size` rows, in which these rows have these passages and categories instead.

        The other rows keep their norms.
        """
        terms_by_row = {row: list(_extract_stems(passage)) for row, (passage, _) in items.items()}
        narrowest = {row: list(set(_extract_stems(path[-1]))) if path else [] for row, (_, path) in items.items()}
        revised = copy(self)
        revised._item_count = size
        grams = {row: [*((term,) for term in terms), *pairwise(terms)] for row, terms in terms_by_row.items()}
        revised._edits = self._edits.revise(grams)
        revised._narrowest_edits = self._narrowest_edits.revise(narrowest)

        rows = np.array(list(items))
        norms, breadths = zip(*map(revised._measure_terms, terms_by_row.values()), strict=True)
        revised._norms = copy_with_rows(self._norms, rows, norms, size)
        revised._breadth = copy_with_rows(self._breadth, rows, breadths, size)
        lengths = [len(terms) for terms in narrowest.values()]
        revised._narrowest_lengths = copy_with_rows(self._narrowest_lengths, rows, lengths, size)
        return revised

    def _measure_terms(self, terms: list[str]) -> tuple[float, float]:
        """Return the norm and the breadth of an edited row, as `_compute_statistics` defines them."""
        counts = Counter(terms)
        frequency = np.ones(len(counts))
        for position, term in enumerate(counts):
            if term in self._term_ids:
                frequency[position] = max(self._document_frequency[self._term_ids[term]], 1)
        tf_idf = (1 + np.log(list(counts.values()))) * _compute_idf(frequency, self._item_count)
        breadth = (1 + np.log(frequency).sum()) / self._mean_breadth
        return float(np.linalg.norm(tf_idf)) + NORM_PIVOT, 1 - BREADTH_NORMALIZATION + BREADTH_NORMALIZATION * breadth

    def compute_signals(self, query: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return the keyword signals of these rows, under the names that `Weights` describes.

        The sums are divided by the root of the query's length: a long query says more than a short
        one, but each of its words is less likely to matter.
        """
        words = extract_keywords(query)
        terms = [self._stem_or_correct(word) for word in words]
        word_of_term = dict(zip(terms, words, strict=True))
        distinct_terms = list(word_of_term)
        compounds = self._find_compounds(words)

        term_frequency = np.zeros((len(distinct_terms), len(rows)))
        idf = np.zeros(len(distinct_terms))
        for position, (term, word) in enumerate(word_of_term.items()):
            postings = [self._find_rows(term), *compounds[word]]
            document_frequency, term_frequency[position] = _count_matches(postings, rows)
            idf[position] = _compute_idf(document_frequency, self._item_count)
        has_term = term_frequency > 0
        log_frequency = has_term * (1 + np.log(term_frequency.clip(min=1)))

        phrase_idf = np.zeros(len(rows))
        for bigram in dict.fromkeys(pairwise(terms)):
            document_frequency, counts = _count_matches([self._find_rows(*bigram)], rows)
            phrase_idf += (counts > 0) * np.log(self._item_count / max(document_frequency, 1))

        rarity = np.array([word_rarity(word) if word.isalpha() else 0 for word in word_of_term.values()])
        category_share = np.array([self._compute_category_share(term) for term in distinct_terms])
        scale = IDF_SCALE * np.sqrt(len(distinct_terms) + 2) * self._breadth[rows]
        return {
            "keywords": (idf**2 @ log_frequency) / self._norms[rows] / scale,
            "rare_words": ((idf * rarity) @ has_term) / scale,
            "phrases": phrase_idf / scale,
            "kind_words": ((idf * category_share) @ has_term) / scale,
            "category": self._score_narrowest_category(distinct_terms, rows, idf @ has_term),
        }

    def _score_narrowest_category(self, terms: list[str], rows: np.ndarray, match_scores: np.ndarray) -> np.ndarray:
        """Return the share of each row's narrowest category that the terms name.

        A row without a category gets the mean of the rows with the best `match_scores`.
        """
        named_counts = np.zeros(len(rows))
        for term in terms:
            posting = self._narrowest_edits.apply(self._narrowest_postings[self._term_ids.get(term)], [term])
            named_counts += count_occurrences(posting, rows) > 0
        lengths = self._narrowest_lengths[rows]
        shares = named_counts / lengths.clip(min=1)
        has_category = lengths > 0
        peers = top_k_rows(match_scores, has_category, CATEGORY_PEER_COUNT)
        if not len(peers):
            return shares
        return np.where(has_category, shares, shares[peers].mean())

    def _compute_category_share(self, term: str) -> float:
        """Return how far a term names a kind of item.

        That is the share of the items with the term that have it in one of their categories.
        """
        term_id = self._term_ids.get(term)
        if term_id is None:
            return 0.0
        return self._category_frequency[term_id] / (self._document_frequency[term_id] + 1)

    def _stem_or_correct(self, word: str) -> str:
        """Return a word's stem or, if it is a typo, the commonest term that it may stand for.

        Only what is no English word and is in no item can be a typo.
        """
        term = stem(word)
        if term in self._term_ids or (term,) in self._edits or len(term) < _MIN_CORRECTABLE_LENGTH:
            return term
        if not word.isalpha() or is_known_word(word):
            return term
        max_typos = 2 if len(term) >= _MIN_LENGTH_FOR_TWO_TYPOS else 1
        matches = self._fuzzy_index.find_within_distance(term, max_typos)
        nearest = [self._terms[term_id] for _, term_id in matches]
        nearest = [other for other in nearest if len(other) >= _MIN_CORRECTABLE_LENGTH]
        candidates = [other for other in nearest[:_MAX_CORRECTION_CANDIDATES] if other[0] == term[0]]
        if not candidates:
            return term
        return max(candidates, key=lambda other: self._document_frequency[self._term_ids[other]])

    def _find_compounds(self, words: list[str]) -> dict[str, list[np.ndarray]]:
        """For each query word, return the postings of other ways to write it.

        Items may write it apart ("high speed"), or joined to its neighbour ("toothbrush").
        """
        postings: dict[str, list[np.ndarray]] = {word: [] for word in words}
        for word in filter(str.isalpha, postings):
            for cut in range(2, len(word) - 2):
                postings[word].append(self._find_rows(stem(word[:cut]), stem(word[cut:])))
        for first, second in pairwise(words):
            if (first + second).isalpha():
                joined_rows = self._find_rows(stem(first + second))
                postings[first].append(joined_rows)
                postings[second].append(joined_rows)
        return postings

    def _find_rows(self, *terms: str) -> np.ndarray:
        """Return the posting of one term, or of a bigram of two."""
        return self._edits.apply(self._find_stored_rows(terms), [terms])

    def _find_stored_rows(self, terms: tuple[str, ...]) -> np.ndarray:
        term_ids = [self._term_ids.get(term, -1) for term in terms]
        if -1 in term_ids:
            return NO_ROWS
        if len(term_ids) == 1:
            return self._postings[term_ids[0]]
        bigram = term_ids[0] * len(self._term_ids) + term_ids[1]
        start, end = self._bigrams.searchsorted([bigram, bigram + 1])
        return self._bigram_rows[start:end]


def _count_matches(postings: list[np.ndarray], rows: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the document frequency of the merged postings, and the term frequency in each row."""
    postings = [posting for posting in postings if len(posting)]
    if not postings:
        return 0, np.zeros(len(rows), int)
    merged = postings[0]
    if len(postings) > 1:
        merged = np.sort(np.concatenate(postings), kind="stable")
    document_frequency = 1 + int(np.count_nonzero(merged[1:] != merged[:-1]))
    return document_frequency, count_occurrences(merged, rows)


def _compute_idf(document_frequency: np.ndarray | int, item_count: int) -> np.ndarray:
    return np.log1p((item_count - document_frequency + 0.5) / (document_frequency + 0.5))


def _extract_stems(text: str) -> Iterable[str]:
    return map(stem, extract_keywords(text))


def _count_pairs(terms: np.ndarray, rows: np.ndarray, item_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the term, the row and the number of occurrences of each distinct (term, row) pair."""
    pairs, counts = np.unique(terms.astype(np.int64) * item_count + rows, return_counts=True)
    return pairs // item_count, pairs % item_count, counts


def _count_document_frequency(terms: np.ndarray, rows: np.ndarray, item_count: int, term_count: int) -> np.ndarray:
    """Return the number of distinct rows in which each term occurs."""
    pair_terms, _, _ = _count_pairs(terms, rows, item_count)
    return np.bincount(pair_terms, minlength=term_count)


def _compute_statistics(terms: np.ndarray, rows: np.ndarray, item_count: int, term_count: int) -> Arrays:
    """Return each term's document frequency, and each row's pivoted TF-IDF norm and breadth.

    `terms` and `rows` have an entry for each occurrence, sorted by row. A row's breadth grows with
    the sum of its terms' log document frequencies, and is 1 on average. The work goes a block of
    items at a time, which takes a fraction of the memory.
    """
    block_starts = rows.searchsorted(range(0, item_count, _BLOCK_SIZE))
    blocks = [slice(start, end) for start, end in pairwise([*block_starts, len(rows)])]
    frequency = np.zeros(term_count, np.int64)
    for block in blocks:
        frequency += _count_document_frequency(terms[block], rows[block], item_count, term_count)

    idf = _compute_idf(frequency, item_count)
    squared_norms = np.zeros(item_count)
    breadth = np.zeros(item_count)
    for block in blocks:
        pair_terms, pair_rows, counts = _count_pairs(terms[block], rows[block], item_count)
        tf_idf = (1 + np.log(counts)) * idf[pair_terms]
        squared_norms += np.bincount(pair_rows, tf_idf**2, minlength=item_count)
        breadth += np.bincount(pair_rows, np.log(frequency[pair_terms]), minlength=item_count)
    breadth += 1
    breadth = 1 - BREADTH_NORMALIZATION + BREADTH_NORMALIZATION * breadth / breadth.mean()
    norms = np.sqrt(squared_norms) + NORM_PIVOT
    return {"frequency": frequency, "norms": norms, "breadth": breadth}


def _index_bigrams(terms: np.ndarray, rows: np.ndarray, term_count: int) -> Arrays:
    """Return every bigram's code, `first * term_count + second`, sorted, and the row of each."""
    is_same_row = rows[1:] == rows[:-1]
    bigrams = terms[:-1][is_same_row].astype(np.int64)
    bigrams *= term_count
    bigrams += terms[1:][is_same_row]
    bigram_rows = rows[1:][is_same_row][np.argsort(bigrams, kind="stable")]
    bigrams.sort()
    return {"pairs": bigrams, "pair_rows": bigram_rows}
