"""How items' words match a query's, in more ways than BM25 can tell apart."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ..index_store import Arrays
from ..text.fuzzy import FuzzyIndex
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
from ..text.tokens import STOP_WORDS, fold_text, stem
from ..text.word_frequency import is_known_word, word_rarity
from .topk import top_k_rows

_TERM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
IDF_SCALE = 9
"""Brings a sum of IDFs to the size of a cosine."""
NORM_PIVOT = 10
"""Added to each text's norm, or one shared word would be all of a short title (Singhal et al., 1996)."""
BREADTH_NORMALIZATION = 0.2
"""Like BM25's b, for a text that is long in common words, and so matches many queries by chance."""
CATEGORY_PEER_COUNT = 20
_BLOCK = 100_000


def extract_keywords(text: str) -> list[str]:
    """Numbers stand apart from their units and are spelt one way, so that "two ounces" meets "2oz"."""
    return [CANONICAL_SPELLINGS.get(word, word) for word in _TERM.findall(fold_text(text)) if word not in STOP_WORDS]


class KeywordIndex:
    """A word's IDF is taken among the items indexed, so it is small among a few candidates: they were all chosen
    for their words already, and meaning must decide."""

    def __init__(self, arrays: Arrays) -> None:
        self._ids = unpack_word_ids(arrays["words"])
        self._words, self._narrowest = Postings(arrays), Postings(arrays, "narrowest_")
        self._pairs, self._pair_rows = arrays["pairs"], arrays["pair_rows"]
        self._narrowest_length, self._filed = arrays["narrowest_length"], arrays["filed"]
        self._frequency, self._norms, self._breadth = arrays["frequency"], arrays["norms"], arrays["breadth"]
        self._size, self._terms = len(self._norms), list(self._ids)
        self._spellings = FuzzyIndex(self._terms, arrays)

    @staticmethod
    def build(passages: Iterable[str], kinds: Sequence[Sequence[str]]) -> Arrays:
        """`kinds` holds each item's categories, the narrowest last. A posting holds a row once for each time."""
        ids: dict[str, int] = {}
        terms, rows = assign_word_ids(map(_stems, passages), ids)
        filed = assign_word_ids((_stems(" ".join(own)) if own else () for own in kinds), ids)
        narrowest = assign_word_ids((_stems(own[-1]) if own else () for own in kinds), ids)
        size, width = len(kinds), len(ids)
        return {
            **_statistics(terms, rows, size, width),
            **_pairs(terms, rows, width),
            **build_postings(terms, rows, width),
            **build_postings(*narrowest, width, "narrowest_"),
            **FuzzyIndex.build(list(ids)),
            "words": pack_words(ids),
            "narrowest_length": np.bincount(_distinct(*narrowest, size)[1], minlength=size),
            "filed": np.bincount(_distinct(*filed, size)[0], minlength=width),
        }

    def compute_signals(self, query: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The signals that `Weights` describes under these names. The sums are divided by the root of the query's
        length: a long query says more than a short one, but each of its words is less likely to matter."""
        said = extract_keywords(query)
        stems = [self._respelt(word) for word in said]
        forms = dict(zip(stems, said, strict=True))
        compounds = self._compounds(said)
        times, idf = np.zeros((len(forms), len(rows))), np.zeros(len(forms))
        for at, (term, word) in enumerate(forms.items()):
            holders, times[at] = _tally([self._holding(term), *compounds[word]], rows)
            idf[at] = _idf(holders, self._size)
        held, scale = times > 0, IDF_SCALE * np.sqrt(len(forms) + 2) * self._breadth[rows]
        rare = np.array([word_rarity(word) if word.isalpha() else 0 for word in forms.values()])
        phrases = np.zeros(len(rows))
        for pair in dict.fromkeys(pairwise(stems)):
            holders, together = _tally([self._holding(*pair)], rows)
            phrases += (together > 0) * np.log(self._size / max(holders, 1))
        return {
            "keywords": idf**2 @ (held * (1 + np.log(times.clip(min=1)))) / self._norms[rows] / scale,
            "rare_words": idf * rare @ held / scale,
            "phrases": phrases / scale,
            "kind_words": idf * np.array([self._kindness(term) for term in forms]) @ held / scale,
            "category": self._category(list(forms), rows, idf @ held),
        }

    def _category(self, terms: list[str], rows: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """The share of each row's narrowest category that the terms name. A row that has none gets the mean of the
        rows that match best."""
        named = np.zeros(len(rows))
        for term in terms:
            named += count_occurrences(self._narrowest[self._ids.get(term)], rows) > 0
        lengths = self._narrowest_length[rows]
        shares = named / lengths.clip(min=1)
        peers = top_k_rows(matches, lengths > 0, CATEGORY_PEER_COUNT)
        return np.where(lengths > 0, shares, shares[peers].mean()) if len(peers) else shares

    def _kindness(self, term: str) -> float:
        """How far a word names a kind of item: the share of the items that have it which are filed under it."""
        return self._filed[self._ids[term]] / (self._frequency[self._ids[term]] + 1) if term in self._ids else 0.0

    def _respelt(self, word: str) -> str:
        """The word's stem, or for what is no English word and in no item, the commonest stem that it is a slip for."""
        term = stem(word)
        if term in self._ids or len(term) < 4 or not word.isalpha() or is_known_word(word):
            return term
        found = [self._terms[at] for _, at in self._spellings.find_within_distance(term, 1 + (len(term) > 7))]
        near = [other for other in [other for other in found if len(other) > 3][:5] if other[0] == term[0]]
        return max(near, key=lambda other: self._frequency[self._ids[other]], default=term)

    def _compounds(self, said: list[str]) -> dict[str, list[np.ndarray]]:
        """For each word, the rows that write it apart ("high speed") or joined to its neighbour ("toothbrush")."""
        found = {
            word: [self._holding(stem(word[:cut]), stem(word[cut:])) for cut in range(2, len(word) - 2)]
            if word.isalpha()
            else []
            for word in said
        }
        for first, second in pairwise(said):
            if (first + second).isalpha():
                found[first].append(joined := self._holding(stem(first + second)))
                found[second].append(joined)
        return found

    def _holding(self, *terms: str) -> np.ndarray:
        """The rows that hold a term, or two in a row."""
        ids = [self._ids.get(term, -1) for term in terms]
        if -1 in ids:
            return NO_ROWS
        if len(ids) == 1:
            return self._words[ids[0]]
        pair = ids[0] * len(self._ids) + ids[1]
        return self._pair_rows[slice(*self._pairs.searchsorted([pair, pair + 1]))]


def _tally(postings: list[np.ndarray], rows: np.ndarray) -> tuple[int, np.ndarray]:
    """How many items the postings hold, and how many times they hold each of the rows."""
    held = [posting for posting in postings if len(posting)]
    if not held:
        return 0, np.zeros(len(rows), int)
    merged = held[0] if len(held) == 1 else np.sort(np.concatenate(held), kind="stable")
    return 1 + int(np.count_nonzero(merged[1:] != merged[:-1])), count_occurrences(merged, rows)


def _idf(holders: np.ndarray | int, size: int) -> np.ndarray:
    return np.log1p((size - holders + 0.5) / (holders + 0.5))


def _stems(text: str) -> Iterable[str]:
    return map(stem, extract_keywords(text))


def _distinct(terms: np.ndarray, rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cells, times = np.unique(terms.astype(np.int64) * size + rows, return_counts=True)
    return cells // size, cells % size, times


def _statistics(terms: np.ndarray, rows: np.ndarray, size: int, width: int) -> Arrays:
    """A block of items at a time, which takes a fraction of the memory."""
    blocks = [slice(*bounds) for bounds in pairwise([*rows.searchsorted(range(0, size, _BLOCK)), len(rows)])]
    frequency, squares, breadth = np.zeros(width, np.int64), np.zeros(size), np.zeros(size)
    for block in blocks:
        frequency += np.bincount(_distinct(terms[block], rows[block], size)[0], minlength=width)
    for block in blocks:
        own, holders, times = _distinct(terms[block], rows[block], size)
        squares += np.bincount(holders, ((1 + np.log(times)) * _idf(frequency, size)[own]) ** 2, minlength=size)
        breadth += np.bincount(holders, np.log(frequency[own]), minlength=size)
    breadth += 1
    breadth = 1 - BREADTH_NORMALIZATION + BREADTH_NORMALIZATION * breadth / breadth.mean()
    return {"frequency": frequency, "norms": np.sqrt(squares) + NORM_PIVOT, "breadth": breadth}


def _pairs(terms: np.ndarray, rows: np.ndarray, width: int) -> Arrays:
    within = rows[1:] == rows[:-1]
    pairs = terms[:-1][within].astype(np.int64)
    pairs *= width
    pairs += terms[1:][within]
    holders = rows[1:][within][np.argsort(pairs, kind="stable")]
    pairs.sort()
    return {"pairs": pairs, "pair_rows": holders}
