"""The titles and values that live writes have brought, by the words with which a text could name them.

A stored parse holds until one of these concerns it. A new price or stock level concerns none.
"""

from collections.abc import Iterable
from itertools import islice, pairwise

import numpy as np

from ...core.hashing import hash_bytes
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.edit_log import STATUS
from ...recsys.text.titles import split_year
from ...recsys.text.tokens import STOP_WORDS, singularize, split_words

_Digests = dict[str, int]
"""For a word or a pair of words, the sum of the hashes of the names that it stands for."""
_TitleDigests = tuple[_Digests, dict[int, list[tuple[str, int]]]]
"""The titles' digests, and what each changed row has added to them."""


class LiveNames:
    """What one snapshot of a catalogue has gained or changed. Every process gets the same digests for it."""

    def __init__(self, catalog: Catalog) -> None:
        self._tables: list[_Digests] = []
        if catalog is not catalog.base:
            self._tables = [_digest_titles(catalog), *(_digest_values(catalog, name) for name in catalog.rows_by_value)]

    def compute_digest(self, text: str) -> int:
        """Return a number that changes when a name that the text may mention does. It is 0 if none has."""
        tables = [table for table in self._tables if table]
        if not tables:
            return 0
        words = _split_content_words(text)
        keys = {*words, *map(" ".join, pairwise(words))}
        return sum(table.get(key, 0) for table in tables for key in keys)


def _digest_titles(catalog: Catalog) -> _Digests:
    """Digest the items that were added, removed or renamed, under the first two words of their titles."""
    base = catalog.base

    def list_entries(row: int) -> list[tuple[str, int]]:
        before = base.titles[row] if row < len(base) else ""
        now = "" if row in catalog.removed_rows else catalog.titles[row]
        if now == before:
            return []
        digest = _hash_name(f"{catalog.ids[row]} {now}")
        return [(" ".join(_split_content_words(split_year(title)[0])[:2]), digest) for title in (before, now) if title]

    def revise(earlier: _TitleDigests, rows: np.ndarray) -> _TitleDigests:
        digests, entries_by_row = dict(earlier[0]), dict(earlier[1])
        for row in rows.tolist():
            _add_digests(digests, ((key, -digest) for key, digest in entries_by_row.get(row, ())))
            entries_by_row[row] = list_entries(row)
            _add_digests(digests, entries_by_row[row])
        return digests, entries_by_row

    empty: _TitleDigests = ({}, {})
    return catalog.derive("title digests", ["title", STATUS], lambda: empty, revise)[0]


def _digest_values(catalog: Catalog, column: str) -> _Digests:
    """Digest the values that a column has gained, which a live catalogue lists last, under each of their words."""

    def load() -> tuple[_Digests, int]:
        return {}, len(catalog.base.rows_by_value[column])

    def revise(earlier: tuple[_Digests, int], _: np.ndarray) -> tuple[_Digests, int]:
        values = catalog.rows_by_value[column]
        if len(values) == earlier[1]:
            return earlier
        digests = dict(earlier[0])
        for value in islice(values, earlier[1], None):
            digest = _hash_name(f"{column} {value}")
            _add_digests(digests, ((word, digest) for word in _split_content_words(value)))
        return digests, len(values)

    return catalog.derive(("value digests", column), [column], load, revise)[0]


def _add_digests(digests: _Digests, entries: Iterable[tuple[str, int]]) -> None:
    for key, digest in entries:
        digests[key] = digests.get(key, 0) + digest


def _split_content_words(text: str) -> list[str]:
    """Return the words in the singular, less the stop words unless there are no others."""
    words = split_words(text)
    return [singularize(word) for word in [word for word in words if word not in STOP_WORDS] or words]


def _hash_name(name: str) -> int:
    return int(hash_bytes(name.encode(errors="replace"), length=12), 16)
