"""How items' words match a query's, in more ways than BM25 can tell apart."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from .grammar.lexicon import SPELLINGS, is_known, rarity
from .search import best
from .words import STOP_WORDS, fold, stem

_TERM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
SCALE = 9
"""Brings a sum of IDFs to the size of a cosine."""
PIVOT = 10
"""Added to each text's norm, or one shared word would be all of a short title (Singhal et al., 1996)."""
BREADTH = 0.2
"""Like BM25's b, for a text that is long in common words, and so matches many queries by chance."""
NEAREST = 20


def keywords(text: str) -> list[str]:
    """Numbers stand apart from their units and are spelt one way, so that "two ounces" meets "2oz"."""
    return [SPELLINGS.get(word, word) for word in _TERM.findall(fold(text)) if word not in STOP_WORDS]


class _Postings:
    """The rows in which each key stands, once for each time."""

    def __init__(self, keys: np.ndarray, rows: np.ndarray) -> None:
        order = np.argsort(keys, kind="stable")
        self._keys, self._rows = keys[order], rows[order]

    def __getitem__(self, key: int) -> np.ndarray:
        first, end = np.searchsorted(self._keys, [key, key + 1])
        return self._rows[first:end]


class KeywordIndex:
    """A word's IDF is taken among the items indexed, so it is small among a few candidates: they were all chosen
    for their words already, and meaning must decide.

    `kinds` holds each item's categories, the narrowest last.
    """

    def __init__(self, passages: Sequence[str], kinds: Sequence[Sequence[str]]) -> None:
        self._size = len(passages)
        self._ids: dict[str, int] = {}
        terms, rows = self._numbered(passages)
        filed = self._numbered([" ".join(own) for own in kinds])
        narrowest = self._numbered([own[-1] if own else "" for own in kinds])
        self._width = len(self._ids)
        within = rows[1:] == rows[:-1]
        self._words = _Postings(terms, rows)
        self._pairs = _Postings((terms[:-1] * self._width + terms[1:])[within], rows[1:][within])
        self._narrowest = _Postings(*narrowest)
        self._narrowest_length = np.bincount(self._distinct(*narrowest)[1], minlength=self._size)
        self._filed = np.bincount(self._distinct(*filed)[0], minlength=self._width)

        terms, rows, times = self._distinct(terms, rows)
        self._frequency = np.bincount(terms, minlength=self._width)
        weights = (1 + np.log(times)) * self._idf(self._frequency)[terms]
        self._norms = np.sqrt(np.bincount(rows, weights**2, minlength=self._size)) + PIVOT
        breadth = 1 + np.bincount(rows, np.log(self._frequency[terms]), minlength=self._size)
        self._breadth = 1 - BREADTH + BREADTH * breadth / breadth.mean()
        self._spellings = [term for term in self._ids if len(term) > 3]

    def signals(self, query: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The signals that `Weights` describes under these names. The sums are divided by the root of the query's
        length: a long query says more than a short one, but each of its words is less likely to matter."""
        said = keywords(query)
        stems = [self._respelt(word) for word in said]
        forms = dict(zip(stems, said, strict=True))
        compounds = self._compounds(said)
        times, idf = np.zeros((len(forms), len(rows))), np.zeros(len(forms))
        for at, (term, word) in enumerate(forms.items()):
            holders, times[at] = self._tally([self._holding(term), *compounds[word]], rows)
            idf[at] = self._idf(holders)
        held, scale = times > 0, SCALE * np.sqrt(len(forms) + 2) * self._breadth[rows]
        rare = np.array([rarity(word) if word.isalpha() else 0 for word in forms.values()])
        phrases = np.zeros(len(rows))
        for pair in dict.fromkeys(pairwise(stems)):
            holders, together = self._tally([self._holding(*pair)], rows)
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
            named += self._tally([self._narrowest[self._ids.get(term, -1)]], rows)[1] > 0
        lengths = self._narrowest_length[rows]
        shares = named / lengths.clip(min=1)
        peers = best(matches, lengths > 0, NEAREST)
        return np.where(lengths > 0, shares, shares[peers].mean()) if len(peers) else shares

    def _kindness(self, term: str) -> float:
        """How far a word names a kind of item: the share of the items that have it which are filed under it."""
        return self._filed[self._ids[term]] / (self._frequency[self._ids[term]] + 1) if term in self._ids else 0.0

    def _respelt(self, word: str) -> str:
        """The word's stem, or for what is no English word and in no item, the commonest stem that it is a slip for."""
        term = stem(word)
        if term in self._ids or len(term) < 4 or not word.isalpha() or is_known(word):
            return term
        found = process.extract(term, self._spellings, scorer=OSA.distance, score_cutoff=1 + (len(term) > 7))
        near = [other for other, _, _ in found if other[0] == term[0]]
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
            return np.zeros(0, np.int32)
        return self._words[ids[0]] if len(ids) == 1 else self._pairs[ids[0] * self._width + ids[1]]

    def _tally(self, postings: list[np.ndarray], rows: np.ndarray) -> tuple[int, np.ndarray]:
        """How many items the postings hold, and how many times they hold each of the rows."""
        times = np.bincount(np.concatenate(postings), minlength=self._size)
        return int(np.count_nonzero(times)), times[rows]

    def _idf(self, holders: np.ndarray | int) -> np.ndarray:
        return np.log1p((self._size - holders + 0.5) / (holders + 0.5))

    def _numbered(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The id of each term of each text, and the row that it stands in."""
        each = [[self._ids.setdefault(stem(word), len(self._ids)) for word in keywords(text)] for text in texts]
        rows = np.repeat(np.arange(len(each), dtype=np.int32), [len(own) for own in each])
        return np.fromiter(chain.from_iterable(each), np.int64, len(rows)), rows

    def _distinct(self, terms: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells, times = np.unique(terms * self._size + rows, return_counts=True)
        return cells // self._size, cells % self._size, times
