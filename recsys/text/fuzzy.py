"""Finding the texts that are a few slips of the keys away from another, among a million."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..index_store import Arrays


class FuzzyIndex:
    """Only texts of about the same length and with about the same letters are compared, which misses none."""

    def __init__(self, texts: Sequence[str], arrays: Arrays) -> None:
        self._texts = texts
        self._order, self._lengths, self._letters = arrays["by_length"], arrays["lengths"], arrays["letters"]

    @staticmethod
    def build(texts: Sequence[str]) -> Arrays:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        order = np.argsort(lengths, kind="stable")
        letters = np.fromiter(map(_letters, texts), np.uint64, len(texts))
        return {"by_length": order, "lengths": lengths[order], "letters": letters[order]}

    def find_within_distance(self, text: str, slips: int) -> list[tuple[int, int]]:
        """The distance and the place of each text within so many slips, the nearest and then the earliest first."""
        band = slice(*self._lengths.searchsorted([len(text) - slips, len(text) + slips + 1]))
        places = self._order[band][np.bitwise_count(self._letters[band] ^ np.uint64(_letters(text))) <= 2 * slips]
        others = {place: self._texts[place] for place in places.tolist()}
        found = process.extract(text, others, scorer=OSA.distance, score_cutoff=slips, limit=None)
        return sorted((distance, place) for _, distance, place in found)


def _letters(text: str) -> int:
    """A bit for each letter, and another if it comes twice. One slip changes two bits at most."""
    bits = 0
    for letter in text:
        bit = 1 << ord(letter) % 32
        bits |= bit | (bits & bit) << 32
    return bits
