"""Words and the rows that hold them, as arrays that can be stored, and read without being loaded."""

from array import array
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..index_store import Arrays

NO_ROWS = np.zeros(0, np.int32)


def pack_words(words: Iterable[str]) -> np.ndarray:
    """None of them may hold a line break."""
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


def unpack_words(stored: np.ndarray) -> list[str]:
    return str(stored.data, "utf-8").split("\n")[:-1]


def unpack_word_ids(stored: np.ndarray) -> dict[str, int]:
    return {word: number for number, word in enumerate(unpack_words(stored))}


def assign_word_ids(texts: Iterable[Iterable[str]], ids: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The id of each word of each text, and the row that it stands in. New words are added to `ids`."""
    found, ends = array("i"), [0]
    for text in texts:
        found.extend([ids.setdefault(word, len(ids)) for word in text])
        ends.append(len(found))
    return np.frombuffer(found, np.int32), np.repeat(np.arange(len(ends) - 1, dtype=np.int32), np.diff(ends))


def build_postings(keys: np.ndarray, rows: np.ndarray, width: int, name: str = "") -> Arrays:
    """What `Postings` reads. Keys run from 0 up to `width`, and each one's rows keep their order."""
    starts = np.concatenate([[0], np.bincount(keys, minlength=width).cumsum()])
    return {f"{name}starts": starts, f"{name}rows": rows[np.argsort(keys, kind="stable")]}


def count_occurrences(posting: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How often each of the rows is in a sorted posting."""
    rows = rows.astype(posting.dtype, copy=False)  # or the whole posting would be converted
    return posting.searchsorted(rows, "right") - posting.searchsorted(rows)


class Postings:
    def __init__(self, arrays: Arrays, name: str = "") -> None:
        self._starts, self._rows = arrays[f"{name}starts"], arrays[f"{name}rows"]

    def __getitem__(self, key: int | None) -> np.ndarray:
        return NO_ROWS if key is None else self.rows_in_range(key, key + 1)

    def rows_in_range(self, first: int, end: int) -> np.ndarray:
        return self._rows[self._starts[first] : self._starts[end]]


class WordIndex:
    def __init__(self, arrays: Arrays) -> None:
        self._ids, self._postings = unpack_word_ids(arrays["words"]), Postings(arrays)

    @staticmethod
    def build(texts: Iterable[Iterable[str]]) -> Arrays:
        ids: dict[str, int] = {}
        words, rows = assign_word_ids(map(dict.fromkeys, texts), ids)
        return {"words": pack_words(ids), **build_postings(words, rows, len(ids))}

    def find_rows_with_all(self, words: Iterable[str]) -> np.ndarray:
        """The rows that hold all of one word or more."""
        postings = sorted((self._postings[self._ids.get(word)] for word in words), key=len)
        return reduce(lambda rows, other: rows[count_occurrences(other, rows) > 0], postings)


class PackedTexts(Sequence[str]):
    """Each is decoded when it is asked for."""

    def __init__(self, arrays: Arrays) -> None:
        self._bytes, self._bounds = arrays["text"].data, arrays["bounds"]

    @staticmethod
    def build(texts: Iterable[str]) -> Arrays:
        joined, bounds = bytearray(), array("q", [0])
        for text in texts:
            joined += text.encode()
            bounds.append(len(joined))
        return {"text": np.frombuffer(joined, np.uint8), "bounds": np.frombuffer(bounds, np.int64)}

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, row: Any) -> Any:
        return str(self._bytes[self._bounds[row] : self._bounds[row + 1]], "utf-8")
