"""Edit-distance lookup that scales to a million texts."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..index_store import Arrays


class FuzzyIndex:
    """Finds the texts within a few edits (optimal string alignment distance) of a query.

    Only texts of about the same length and with about the same letters are compared, which misses none.
    `arrays` is what `build` returned for the same `texts`.
    """

    def __init__(self, texts: Sequence[str], arrays: Arrays) -> None:
        self._texts = texts
        self._indices_by_length = arrays["by_length"]
        self._lengths = arrays["lengths"]
        self._letter_masks = arrays["letters"]

    @staticmethod
    def build(texts: Sequence[str]) -> Arrays:
        """Return the texts' indices, lengths and letter masks, all sorted by length."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        order = np.argsort(lengths, kind="stable")
        letter_masks = np.fromiter(map(_compute_letter_mask, texts), np.uint64, len(texts))
        return {"by_length": order, "lengths": lengths[order], "letters": letter_masks[order]}

    def find_within_distance(self, text: str, max_distance: int) -> list[tuple[int, int]]:
        """Return (distance, index) for each text within `max_distance` edits, in ascending order."""
        length_bounds = [len(text) - max_distance, len(text) + max_distance + 1]
        band = slice(*self._lengths.searchsorted(length_bounds))
        query_mask = np.uint64(_compute_letter_mask(text))
        differing_bits = np.bitwise_count(self._letter_masks[band] ^ query_mask)
        indices = self._indices_by_length[band][differing_bits <= 2 * max_distance]
        candidates = {index: self._texts[index] for index in indices.tolist()}
        matches = process.extract(text, candidates, scorer=OSA.distance, score_cutoff=max_distance, limit=None)
        return sorted((distance, index) for _, distance, index in matches)


def _compute_letter_mask(text: str) -> int:
    """Set a low bit for each letter, and a high bit if it repeats. One edit changes two bits at most."""
    mask = 0
    for letter in text:
        bit = 1 << (ord(letter) % 32)
        mask |= bit | ((mask & bit) << 32)
    return mask
