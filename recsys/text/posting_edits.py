"""Bringing an index up to date with the rows that have changed since it was built."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Generic, Self, TypeVar

import numpy as np

TermT = TypeVar("TermT", bound=Hashable)


class PostingEdits(Generic[TermT]):
    """The terms of the rows that are new, or whose text has changed. It never changes: `revise` makes another.

    Attributes:
        terms_by_row: Each edited row's terms.
        rows_by_term: The edited rows that have each term, once for each occurrence.
    """

    def __init__(self) -> None:
        self.terms_by_row: dict[int, Sequence[TermT]] = {}
        self.rows_by_term: dict[TermT, tuple[int, ...]] = {}
        self._is_edited = np.zeros(1, bool)  # it ends with a False, which stands for all later rows

    def __contains__(self, term: TermT) -> bool:
        return term in self.rows_by_term

    def revise(self, terms_by_row: Mapping[int, Sequence[TermT]]) -> Self:
        """Return these edits and some more, in which each row's terms replace all that it had."""
        revised = copy(self)
        revised.terms_by_row = {**self.terms_by_row, **terms_by_row}
        touched: dict[TermT, list[int]] = {}
        for row, terms in terms_by_row.items():
            for term in self.terms_by_row.get(row, ()):
                touched.setdefault(term, [])
            for term in terms:
                touched.setdefault(term, []).append(row)
        revised.rows_by_term = dict(self.rows_by_term)
        for term, rows in touched.items():
            rows += [row for row in revised.rows_by_term.pop(term, ()) if row not in terms_by_row]
            if rows:
                revised.rows_by_term[term] = tuple(sorted(rows))
        missing_count = max(max(terms_by_row, default=0) + 2 - len(self._is_edited), 0)
        revised._is_edited = np.pad(self._is_edited, (0, missing_count))
        revised._is_edited[list(terms_by_row)] = True
        return revised

    def is_current(self, posting: np.ndarray) -> np.ndarray:
        """Return which entries of one of the index's postings still hold."""
        return ~self._is_edited.take(posting, mode="clip")

    def apply(self, posting: np.ndarray, terms: Iterable[TermT]) -> np.ndarray:
        """Return a posting as it is now, given the term or terms that it is for. A sorted one stays sorted."""
        if not self.terms_by_row:
            return posting
        if len(posting):
            posting = posting[self.is_current(posting)]
        added: list[int] = []
        for term in terms:
            added += self.rows_by_term.get(term, ())
        if not added:
            return posting
        added.sort()
        return np.insert(posting, posting.searchsorted(np.array(added, posting.dtype)), added)


def copy_with_rows(array: np.ndarray, rows: np.ndarray, values: Any, size: int) -> np.ndarray:
    """Return a copy of an array that has an entry for each row, grown to `size`, with new values in some rows."""
    revised = np.zeros((size, *array.shape[1:]), array.dtype)
    revised[: len(array)] = array
    revised[rows] = values
    return revised
