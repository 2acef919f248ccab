"""The words of a catalogue and the pairs that they form, as what a typo may be corrected to."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..index_store import Arrays
from .fuzzy import FuzzyIndex
from .postings import NO_ROWS, pack_words, unpack_word_ids
from .tokens import STOP_WORDS, split_words

MAX_GAP = 2
"""The most stop words between the two words of a pair: "Lord of the Rings"."""
_CACHE_SIZE = 10_000


def find_word_pairs(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each two neighbouring words that aren't stop words, with any stop words between."""
    previous = None
    for position, word in enumerate(words):
        if word in STOP_WORDS:
            continue
        if previous is not None and position - previous - 1 <= MAX_GAP:
            yield previous, position
        previous = position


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
        self.find_near_words = lru_cache(_CACHE_SIZE)(self._find_near_words)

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
            row_words = split_words(" ".join(prose))
            pairs: set[tuple[str, str, int]] = set()
            for words in map(split_words, names):
                row_words += words
                pairs.update((words[left], words[right], right - left - 1) for left, right in find_word_pairs(words))
            word_ids.extend([ids.setdefault(word, len(ids)) for word in dict.fromkeys(row_words) if word.isalpha()])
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

    def count_items(self, word: str) -> int:
        """Return how many items have this very word."""
        word_id = self._word_ids.get(word)
        return 0 if word_id is None else int(self._item_counts[word_id])

    def compute_word_share(self, word: str) -> float:
        """Return a word's share of all the items' words."""
        return self.count_items(word) / self._word_total

    def find_pair_rows(self, first: str, second: str, gap: int) -> np.ndarray:
        """Return the rows in whose names these words stand with `gap` stop words between them."""
        if first not in self._word_ids or second not in self._word_ids:
            return NO_ROWS
        code = (self._word_ids[first] * len(self._words) + self._word_ids[second]) * (MAX_GAP + 1) + gap
        start, end = self._pairs.searchsorted([code, code + 1])
        return self._pair_rows[start:end]

    def _find_near_words(self, word: str, max_edits: int) -> list[str]:
        """Return the other words within so many edits."""
        matches = self._fuzzy_index.find_within_distance(word, max_edits)
        return [self._words[word_id] for distance, word_id in matches if distance]
