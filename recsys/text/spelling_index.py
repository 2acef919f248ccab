"""The words of a catalogue and the pairs that they form, as what a typo may be corrected to."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import lru_cache
from typing import Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..index_store import Arrays
from .fuzzy import FuzzyIndex
from .posting_edits import PostingEdits
from .postings import NO_ROWS, pack_words, unpack_word_ids
from .tokens import STOP_WORDS, split_words

MAX_GAP = 2
"""The most stop words between the two words of a pair: "Lord of the Rings"."""
_CACHE_SIZE = 10_000
_Pair = tuple[str, str, int]
"""Two words, and the number of stop words between them."""


def find_word_pairs(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each two neighbouring words that aren't stop words, with any stop words between."""
    previous = None
    for position, word in enumerate(words):
        if word in STOP_WORDS:
            continue
        if previous is not None and position - previous - 1 <= MAX_GAP:
            yield previous, position
        previous = position


def _read_item(names: Sequence[str], prose: Sequence[str]) -> tuple[list[str], set[_Pair]]:
    """Return an item's distinct words, and the pairs in its names."""
    all_words = split_words(" ".join(prose))
    pairs: set[_Pair] = set()
    for words in map(split_words, names):
        all_words += words
        pairs.update((words[left], words[right], right - left - 1) for left, right in find_word_pairs(words))
    return [word for word in dict.fromkeys(all_words) if word.isalpha()], pairs


class SpellingIndex:
    """Finds a catalogue's words by edit distance, and the rows that have a pair. `arrays` is what `build` returns."""

    def __init__(self, arrays: Arrays) -> None:
        self._word_ids = unpack_word_ids(arrays["words"])
        self._words = list(self._word_ids)
        self._fuzzy_index = FuzzyIndex(self._words, arrays)
        self._item_counts = arrays["counts"]
        self._word_total = max(int(self._item_counts.sum()), 1)
        self._pairs = arrays["pairs"]
        self._pair_rows = arrays["pair_rows"]
        self._find_stored_near_words = lru_cache(_CACHE_SIZE)(self._search_near_words)
        self._word_edits: PostingEdits[str] = PostingEdits()
        self._pair_edits: PostingEdits[_Pair] = PostingEdits()

    @staticmethod
    def build(items: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Arrays:
        """Return the index's arrays.

        Args:
            items: For each row, its names (title, people, categories), whose words and pairs are indexed, and its
                prose, of which only the words are.
        """
        ids: dict[str, int] = {}
        word_ids, firsts, seconds, gaps, rows = (array("i") for _ in range(5))
        for row, (names, prose) in enumerate(items):
            words, pairs = _read_item(names, prose)
            word_ids.extend([ids.setdefault(word, len(ids)) for word in words])
            for first, second, gap in pairs:
                if first in ids and second in ids:
                    firsts.append(ids[first])
                    seconds.append(ids[second])
                    gaps.append(gap)
                    rows.append(row)
        codes = (np.array(firsts, np.int64) * len(ids) + np.array(seconds, np.int64)) * (MAX_GAP + 1)
        codes += np.array(gaps, np.int64)
        order = np.argsort(codes, kind="stable")
        return {
            "words": pack_words(ids),
            "counts": np.bincount(np.array(word_ids, np.int32), minlength=len(ids)),
            "pairs": codes[order],
            "pair_rows": np.array(rows, np.int32)[order],
            **FuzzyIndex.build(list(ids)),
        }

    def revise(self, items: Mapping[int, tuple[Sequence[str], Sequence[str]]]) -> Self:
        """Return an index in which these rows have these names and this prose. Their old words still count."""
        read = {row: _read_item(*item) for row, item in items.items()}
        revised = copy(self)
        revised._word_edits = self._word_edits.revise({row: words for row, (words, _) in read.items()})
        revised._pair_edits = self._pair_edits.revise({row: list(pairs) for row, (_, pairs) in read.items()})
        return revised

    def count_items(self, word: str) -> int:
        """Return how many items have this very word."""
        word_id = self._word_ids.get(word)
        if word_id is None:
            return len(self._word_edits.rows_by_term.get(word, ()))
        return int(self._item_counts[word_id])

    def compute_word_share(self, word: str) -> float:
        """Return a word's share of all the items' words."""
        return self.count_items(word) / self._word_total

    def find_pair_rows(self, first: str, second: str, gap: int) -> np.ndarray:
        """Return the rows in whose names these words stand with `gap` stop words between them."""
        rows = NO_ROWS
        if first in self._word_ids and second in self._word_ids:
            code = (self._word_ids[first] * len(self._words) + self._word_ids[second]) * (MAX_GAP + 1) + gap
            start, end = self._pairs.searchsorted([code, code + 1])
            rows = self._pair_rows[start:end]
        return self._pair_edits.apply(rows, [(first, second, gap)])

    def find_near_words(self, word: str, max_edits: int) -> list[str]:
        """Return the other words within so many edits."""
        edited_words = list(self._word_edits.rows_by_term)
        matches = process.extract_iter(word, edited_words, scorer=OSA.distance, score_cutoff=max_edits)
        new_words = [near for near, distance, _ in matches if distance and near not in self._word_ids]
        return self._find_stored_near_words(word, max_edits) + new_words

    def _search_near_words(self, word: str, max_edits: int) -> list[str]:
        matches = self._fuzzy_index.find_within_distance(word, max_edits)
        return [self._words[word_id] for distance, word_id in matches if distance]
