"""Lookup of model numbers and other codes, whole or in part: "xm4" finds "WH-1000XM4"."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Self

import numpy as np

from ..index_store import Arrays
from .posting_edits import PostingEdits
from .postings import PackedTexts, Postings, assign_word_ids, build_postings

_CODE = re.compile(r"(?<![a-z0-9])(?:[a-z]+[-/]){0,2}[a-z]*\d[a-z0-9]*(?:[-/][a-z0-9]+)*")
_SPACED_CODE = re.compile(r"\b[A-Z]{1,4} \d{2,}[A-Za-z0-9]*")
_PART = re.compile(r"[a-z]+|\d+")
_MIN_MIXED_LENGTH = 3
_MIN_DIGITS_LENGTH = 4
_MAX_LENGTH = 40
_END_OF_WHOLE = "$"
"""Ends the key of a whole cell of a column of codes."""


def normalize_code(text: str) -> str:
    """Return a code in lower case and without punctuation, and a number without leading zeros."""
    code = "".join(_PART.findall(text.lower()))
    return code.lstrip("0") if code.isdigit() else code


def is_model_number(text: str) -> bool:
    """Return whether a text could single out an item: it has a digit, and is not too short."""
    code = normalize_code(text)
    min_length = _MIN_DIGITS_LENGTH if code.isdigit() else _MIN_MIXED_LENGTH
    return min_length <= len(code) <= _MAX_LENGTH and not code.isalpha()


class CodeIndex:
    """Finds rows by the codes in their titles and cells. `arrays` is what `build` returns.

    The keys are each code's tails, from every change between letters and digits. They are sorted, so a part of a code
    is found as the start of a key.
    """

    def __init__(self, arrays: Arrays) -> None:
        self._keys = PackedTexts(arrays)
        self._postings = Postings(arrays)
        self._edits: PostingEdits[str] = PostingEdits()

    @staticmethod
    def build(items: Iterable[tuple[str, list[str]]]) -> Arrays:
        """Return the index's arrays, given each row's title and its cells that hold codes."""
        ids: dict[str, int] = {}
        key_ids, rows = assign_word_ids((dict.fromkeys(_list_keys(*item)) for item in items), ids)
        keys = sorted(ids)
        position_by_id = np.argsort(np.fromiter(map(ids.__getitem__, keys), np.int64, len(keys)))
        return {**PackedTexts.build(keys), **build_postings(position_by_id[key_ids], rows, len(keys))}

    def revise(self, items: Mapping[int, tuple[str, list[str]]]) -> Self:
        """Return an index in which these rows have these titles and cells instead."""
        revised = copy(self)
        revised._edits = self._edits.revise({row: list(set(_list_keys(*item))) for row, item in items.items()})
        return revised

    def find_exact(self, code: str) -> list[int]:
        """Return the rows that have this code as a whole cell."""
        return self._find_by_prefix(normalize_code(code) + _END_OF_WHOLE).tolist()

    def find_partial(self, code: str, limit: int) -> list[int]:
        """Return up to `limit` rows with a code that holds this one, those in which it ends the code first.

        Its last number is taken to be whole, if some code has it so: GX125 is GX125AE, and not GX1250.
        """
        prefix = normalize_code(code)
        rows = self._find_by_prefix(prefix)
        if prefix[-1:].isdigit():
            ends_here = self._find_between(prefix, prefix + "0")
            whole = np.concatenate([ends_here, self._find_between(prefix + "a", prefix + "~")])
            rows = whole if len(whole) else rows
        _, first_positions = np.unique(rows, return_index=True)
        return rows[np.sort(first_positions)[:limit]].tolist()

    def _find_by_prefix(self, prefix: str) -> np.ndarray:
        return self._find_between(prefix, prefix + "~")  # a character after all those of keys

    def _find_between(self, first_key: str, end_key: str) -> np.ndarray:
        rows = self._postings.rows_in_range(bisect_left(self._keys, first_key), bisect_left(self._keys, end_key))
        return self._edits.apply(rows, (key for key in self._edits.rows_by_term if first_key <= key < end_key))


def _list_keys(title: str, cells: list[str]) -> Iterator[str]:
    for cell in filter(is_model_number, cells):
        yield normalize_code(cell) + _END_OF_WHOLE
    yield from map(normalize_code, filter(is_model_number, _SPACED_CODE.findall(title)))  # "LQ 590"
    for code in _CODE.findall(title.lower()):
        parts = _PART.findall(code)
        tails = ("".join(parts[index:]) for index in range(len(parts)))
        yield from map(normalize_code, filter(is_model_number, tails))
