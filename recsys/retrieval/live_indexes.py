"""The text indexes of a catalogue with live edits: the stored indexes, with the edited rows on top."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ...core.neural.encoder import Encoder
from ..catalog.catalog import Catalog
from ..text.posting_edits import copy_with_rows
from .bm25 import BM25Index
from .dense import CROWDING_SAMPLE_SIZE, DenseIndex, cosine_similarity, measure_crowding
from .embedding_store import EmbeddingStore
from .indexes import TextIndexes
from .keyword_features import KeywordIndex
from .topk import top_k_rows

T = TypeVar("T")


class LiveTextIndexes(TextIndexes):
    """The indexes of one version of an edited catalogue. Only the text of edited rows is read or embedded.

    A changed flag, such as `in_stock`, is not embedded until the next fold. Filters see it at once.

    Args:
        stored: The indexes of the catalogue's `base`.
        catalog: The edited catalogue.
        encoder: Embeds the edited rows, with the model of `stored`.
    """

    def __init__(self, stored: TextIndexes, catalog: Catalog, encoder: Encoder) -> None:
        self._stored = stored
        self._catalog = catalog
        self._encoder = encoder

    @property
    def passages(self) -> Sequence[str]:
        """The text that search reads of each row."""

        def revise(earlier: _EditedPassages, rows: np.ndarray) -> _EditedPassages:
            return _EditedPassages(earlier.stored, {**earlier.edited, **self._format(rows)}, len(self._catalog))

        def load() -> _EditedPassages:
            return _EditedPassages(self._stored.passages, {}, len(self._stored.passages))

        return self._derive("passages", load, revise, self._catalog.passage_columns)

    @property
    def embeddings(self) -> EmbeddingStore:
        """The store of the stored rows' embeddings."""
        return self._stored.embeddings

    @property
    def dense_index(self) -> DenseIndex:
        """The nearest-neighbour index of the embeddings."""

        def revise(earlier: DenseIndex, rows: np.ndarray) -> DenseIndex:
            vectors = self._encoder.encode(list(self._format(rows).values()))
            return _EditedDenseIndex(earlier, rows, vectors)

        return self._derive("dense", lambda: self._stored.dense_index, revise)

    @property
    def crowding(self) -> np.ndarray:
        """Each row's mean cosine with its nearest stored neighbours."""

        def revise(earlier: np.ndarray, rows: np.ndarray) -> np.ndarray:
            crowding = np.zeros(len(rows))
            if self._stored.has_keywords:
                stored = self._stored.dense_index
                stride = math.ceil(len(stored) / CROWDING_SAMPLE_SIZE)
                sample = self._stored._lazy("crowd", lambda: stored.take(np.arange(0, len(stored), stride)))
                crowding = measure_crowding(self.dense_index.take(rows), rows, sample, stride)
            return copy_with_rows(earlier, rows, crowding, len(self._catalog))

        return self._derive("crowding", lambda: self._stored.crowding, revise)

    @property
    def bm25_index(self) -> BM25Index:
        """The BM25 index of the passages."""

        def revise(earlier: BM25Index, rows: np.ndarray) -> BM25Index:
            return earlier.revise(self._format_keywords(rows), len(self._catalog))

        return self._derive("lexical", lambda: self._stored.bm25_index, revise)

    @property
    def keyword_index(self) -> KeywordIndex:
        """The index of the passages' words and phrases, and of the items' categories."""

        def revise(earlier: KeywordIndex, rows: np.ndarray) -> KeywordIndex:
            items = {}
            for row, passage in self._format_keywords(rows).items():
                items[row] = (passage, self._list_categories(self._catalog.item(row)) if passage else [])
            return earlier.revise(items, len(self._catalog))

        return self._derive("keywords", lambda: self._stored.keyword_index, revise)

    @property
    def keyword_weight(self) -> float:
        """As for the stored catalogue."""
        return self._stored.keyword_weight

    @property
    def _category_ranks(self) -> dict[tuple[str, str], int]:
        return self._stored._category_ranks

    def _derive(
        self, name: str, load: Callable[[], T], revise: Callable[[T, np.ndarray], T], columns: Collection[str] = ()
    ) -> T:
        key = (name, self._encoder.name, self._stored.has_keywords)
        return self._catalog.derive(key, columns or self._catalog.wording_columns, load, revise)

    def _format(self, rows: np.ndarray) -> dict[int, str]:
        return {row: self._catalog.format_passage(self._catalog.item(row)) for row in rows.tolist()}

    def _format_keywords(self, rows: np.ndarray) -> dict[int, str]:
        if not self._stored.has_keywords:
            return dict.fromkeys(rows.tolist(), "")
        return self._format(rows)


class _EditedPassages(Sequence[str]):
    def __init__(self, stored: Sequence[str], edited: Mapping[int, str], size: int) -> None:
        self.stored = stored
        self.edited = edited
        self._size = size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, row: Any) -> Any:
        return self.edited[row] if row in self.edited else self.stored[row]


class _EditedDenseIndex(DenseIndex):
    """An earlier index in which some rows are new or have new vectors. The edited rows are searched exactly."""

    def __init__(self, earlier: DenseIndex, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._stored = earlier
        if isinstance(earlier, _EditedDenseIndex):
            self._stored = earlier._stored
            is_kept = ~np.isin(earlier._rows, rows)
            positions = earlier._rows[is_kept].searchsorted(rows)
            rows = np.insert(earlier._rows[is_kept], positions, rows)
            vectors = np.insert(earlier._edited_vectors[is_kept], positions, vectors, axis=0)
        self._rows: np.ndarray = rows
        self._edited_vectors: np.ndarray = vectors

    def __len__(self) -> int:
        return max(len(self._stored), int(self._rows[-1]) + 1)

    @cached_property
    def vectors(self) -> np.ndarray:  # type: ignore[override]
        """A copy of all vectors."""
        return copy_with_rows(self._stored.vectors, self._rows, self._edited_vectors, len(self))

    @property
    def sample(self) -> np.ndarray:
        """That of the stored index."""
        return self._stored.sample

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the vectors of some rows."""
        rows = np.asarray(rows, dtype=int)
        positions = self._rows.searchsorted(rows).clip(max=len(self._rows) - 1)
        is_edited = self._rows[positions] == rows
        vectors = self._stored.take(np.where(is_edited, 0, rows))
        vectors[is_edited] = self._edited_vectors[positions[is_edited]]
        return vectors

    def compute_cosines(self, query: np.ndarray) -> np.ndarray:
        """Return every row's cosine with a query vector."""
        edited = cosine_similarity(self._edited_vectors, query)
        return copy_with_rows(self._stored.compute_cosines(query), self._rows, edited, len(self))

    def find_nearest(self, query: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        """Return up to k rows of the mask `allowed`, nearest to the query vector first."""
        unedited = allowed[: len(self)].copy()
        unedited[self._rows] = False
        stored_rows = self._stored.find_nearest(query, unedited[: len(self._stored)], k)
        nearest_edits = top_k_rows(cosine_similarity(self._edited_vectors, query), allowed[self._rows], k)
        rows = np.union1d(stored_rows, self._rows[nearest_edits])
        return rows[top_k_rows(cosine_similarity(self.take(rows), query), np.ones(len(rows), bool), k)]
