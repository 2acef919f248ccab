"""Inverted indexes and packed texts, as arrays that can be stored and read without being loaded."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import reduce
from typing import Any, Self

import numpy as np

from ..index_store import Arrays
from .posting_edits import PostingEdits

NO_ROWS = np.zeros(0, np.int32)


def pack_words(words: Iterable[str]) -> np.ndarray:
    """Encode words as one array of UTF-8 bytes, a word a line. No word may hold a line break."""
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


def unpack_words(packed: np.ndarray) -> list[str]:
    """Decode the words that `pack_words` encoded."""
    return str(packed.data, "utf-8").split("\n")[:-1]


def unpack_word_ids(packed: np.ndarray) -> dict[str, int]:
    """Map each word that `pack_words` encoded to its position."""
    return {word: word_id for word_id, word in enumerate(unpack_words(packed))}


def assign_word_ids(texts: Iterable[Iterable[str]], ids: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return two arrays with an entry for each word of each text: its id, and its text's row.

    New words are added to `ids` in place.
    """
    word_ids = array("i")
    text_ends = [0]
    for text in texts:
        word_ids.extend([ids.setdefault(word, len(ids)) for word in text])
        text_ends.append(len(word_ids))
    rows = np.repeat(np.arange(len(text_ends) - 1, dtype=np.int32), np.diff(text_ends))
    return np.frombuffer(word_ids, np.int32), rows


def build_postings(keys: np.ndarray, rows: np.ndarray, key_count: int, prefix: str = "") -> Arrays:
    """Group rows by key, in the compressed sparse form that `Postings` reads.

    Args:
        keys: The key of each occurrence, from 0 to `key_count` - 1.
        rows: The row of each occurrence. A key's rows keep this order.
        key_count: How many keys there are.
        prefix: Starts the arrays' names, so that several sets of postings can share a file.
    """
    starts = np.concatenate([[0], np.bincount(keys, minlength=key_count).cumsum()])
    return {f"{prefix}starts": starts, f"{prefix}rows": rows[np.argsort(keys, kind="stable")]}


def count_occurrences(posting: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return how often each of the rows occurs in a sorted posting list."""
    rows = rows.astype(posting.dtype, copy=False)  # or the whole posting would be converted
    return posting.searchsorted(rows, "right") - posting.searchsorted(rows)


class Postings:
    """The posting list of each integer key, read from the arrays of `build_postings`."""

    def __init__(self, arrays: Arrays, prefix: str = "") -> None:
        self._starts = arrays[f"{prefix}starts"]
        self._rows = arrays[f"{prefix}rows"]

    def __getitem__(self, key: int | None) -> np.ndarray:
        """Return the key's rows. None stands for an unknown word, which has none."""
        if key is None:
            return NO_ROWS
        return self.rows_in_range(key, key + 1)

    def rows_in_range(self, first: int, end: int) -> np.ndarray:
        """Return the rows of the keys from `first` to `end` - 1, concatenated."""
        return self._rows[self._starts[first] : self._starts[end]]


class WordIndex:
    """An inverted index from each word to the rows that hold it."""

    def __init__(self, arrays: Arrays) -> None:
        self._word_ids = unpack_word_ids(arrays["words"])
        self._postings = Postings(arrays)
        self._edits: PostingEdits[str] = PostingEdits()

    @staticmethod
    def build(texts: Iterable[Iterable[str]]) -> Arrays:
        """Return the index's arrays, given each row's words. A word counts once in a row."""
        ids: dict[str, int] = {}
        word_ids, rows = assign_word_ids(map(dict.fromkeys, texts), ids)
        return {"words": pack_words(ids), **build_postings(word_ids, rows, len(ids))}

    def revise(self, words_by_row: Mapping[int, Iterable[str]]) -> Self:
        """Return an index in which these rows have these words instead."""
        revised = copy(self)
        revised._edits = self._edits.revise({row: list(dict.fromkeys(words)) for row, words in words_by_row.items()})
        return revised

    def find_rows_with_all(self, words: Iterable[str]) -> np.ndarray:
        """Return the rows that hold every one of the words. There must be at least one word."""
        postings = [self._edits.apply(self._postings[self._word_ids.get(word)], [word]) for word in words]
        postings.sort(key=len)
        return reduce(lambda rows, posting: rows[count_occurrences(posting, rows) > 0], postings)


class PackedTexts(Sequence[str]):
    """A sequence of texts in one byte array. A text is decoded only when it is read."""

    def __init__(self, arrays: Arrays) -> None:
        self._bytes = arrays["text"].data
        self._bounds = arrays["bounds"]

    @staticmethod
    def build(texts: Iterable[str]) -> Arrays:
        """Return the texts' concatenated UTF-8 bytes, and the offsets that bound each text."""
        encoded = bytearray()
        bounds = array("q", [0])
        for text in texts:
            encoded += text.encode()
            bounds.append(len(encoded))
        return {"text": np.frombuffer(encoded, np.uint8), "bounds": np.frombuffer(bounds, np.int64)}

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, row: Any) -> Any:
        return str(self._bytes[self._bounds[row] : self._bounds[row + 1]], "utf-8")
