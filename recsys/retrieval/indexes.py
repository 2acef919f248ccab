"""The indexes over a catalogue's text. Each is built or loaded at first use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...core.cache import LazyValues
from ...core.neural.encoder import Encoder
from ..catalog.catalog import Catalog, Item
from ..index_store import Arrays, load_or_build
from ..text.postings import PackedTexts
from . import ann
from .bm25 import BM25Index
from .dense import CROWDING_NEIGHBORS, CROWDING_SAMPLE_SIZE, DenseIndex, compute_crowding
from .embedding_store import EmbeddingStore, hash_passages
from .keyword_features import KeywordIndex

DESCRIPTIVE_TITLE_WORDS = 15
"""The number of words from which a title is a description."""


class TextIndexes:
    def __init__(self, catalog: Catalog, encoder: Encoder, folder: Path) -> None:
        self._catalog, self._encoder, self._folder = catalog, encoder, folder
        self._once = LazyValues()
        catalog.index_dir = folder

    @property
    def passages(self) -> Sequence[str]:
        catalog = self._catalog

        def written() -> Iterator[str]:
            return (
                catalog.format_passage(catalog.item(row))
                for row in catalog.track_indexing(range(len(catalog)), "items")
            )

        def build() -> Sequence[str]:
            return (
                PackedTexts(self._kept("passages", lambda: PackedTexts.build(written())))
                if catalog.is_large
                else [*written()]
            )

        return self._once("passages", build)

    @property
    def embeddings(self) -> EmbeddingStore:
        def build() -> EmbeddingStore:
            keys = self._kept("keys", lambda: {"keys": hash_passages(self.passages)})["keys"]
            return EmbeddingStore(self.passages, keys, self._encoder, self._folder)

        return self._once("embeddings", build)

    @property
    def dense_index(self) -> DenseIndex:
        def build() -> DenseIndex:
            if not self._catalog.is_large:
                return DenseIndex(self._vectors())
            recipe = self.embeddings.recipe | {"settings": ann.INDEX_SETTINGS}
            codes = partial(load_or_build, self._folder, "codes", recipe, lambda: ann.build_pq_index(self._vectors()))
            return ann.ApproximateIndex(self._vectors(), codes)

        return self._once("dense", build)

    @property
    def crowding(self) -> np.ndarray:
        def build() -> np.ndarray:
            recipe = self.embeddings.recipe | {"settings": f"{CROWDING_NEIGHBORS} neighbours of {CROWDING_SAMPLE_SIZE}"}
            return load_or_build(
                self._folder, "crowding", recipe, lambda: {"cosines": compute_crowding(self._vectors())}
            )["cosines"]

        return self._once("crowding", build)

    @property
    def bm25_index(self) -> BM25Index:
        def build() -> Arrays:
            return BM25Index.build(self._catalog.track_indexing(self.passages, "words"))

        return self._once("lexical", lambda: BM25Index(self._kept("lexical", build)))

    @property
    def keyword_index(self) -> KeywordIndex:
        def build() -> Arrays:
            return KeywordIndex.build(self._catalog.track_indexing(self.passages, "phrases"), self._kinds())

        return self._once("keywords", lambda: KeywordIndex(self._kept("keywords", build, self._open)))

    @property
    def keyword_weight(self) -> float:
        """How far to trust shared words, from a quarter to 1. Where titles list features, as products' do, requests
        repeat them. Where they are names, as films' are, a request paraphrases, and a shared word is often chance."""

        def measure() -> float:
            length = np.mean([len(title.split()) for title in self._catalog.titles])
            return float(np.clip(length / DESCRIPTIVE_TITLE_WORDS, 0.25, 1))

        return self._once("literalness", measure)

    def build_keyword_index(self, ids: Sequence[str], passages: Sequence[str]) -> KeywordIndex:
        """An index of these items alone, which need not be in the catalogue."""
        catalog = self._catalog
        kinds = [self._kinds_of(catalog.item(catalog.rows[i])) if i in catalog.rows else [] for i in ids]
        return KeywordIndex(KeywordIndex.build(passages, kinds))

    def _kept(self, kind: str, build: Callable[[], Arrays], besides: Sequence[str] = ()) -> Arrays:
        return self._catalog.load_or_build_index(kind, [*self._catalog.passage_columns, *besides], build)

    def _vectors(self) -> np.ndarray:
        """Mapped anew for each pass over a large catalogue, so that its pages leave memory afterwards."""
        return self.embeddings.load_vectors(mapped=self._catalog.is_large)

    @property
    def _open(self) -> list[str]:
        """The open columns, such as a tree of categories. Facets and people are left to the grammar, which knows when
        a word asks for one."""
        catalog = self._catalog
        return [
            field
            for field in catalog.columns_of_type("categories")
            if field not in catalog.facet_columns + catalog.people_columns
        ]

    @property
    def _rarity(self) -> dict[tuple[str, str], int]:
        """The place of each open column's each value, the commonest first."""

        def build() -> dict[tuple[str, str], int]:
            values = self._catalog.rows_by_value
            pairs = [(field, value) for field in self._open for value in values[field]]
            return {pair: at for at, pair in enumerate(sorted(pairs, key=lambda own: -len(values[own[0]][own[1]])))}

        return self._once("rarity", build)

    def _kinds_of(self, item: Item) -> list[str]:
        """Its values in the open columns, the rarest last."""
        own = {(field, value) for field in self._open for value in item.text_values(field)} & self._rarity.keys()
        return [value for _, value in sorted(own, key=self._rarity.__getitem__)]

    def _kinds(self) -> list[list[str]]:
        """The same for every item."""
        kinds: list[list[str]] = [[] for _ in range(len(self._catalog))]
        for field, value in self._rarity:
            for row in self._catalog.rows_by_value[field][value].tolist():
                kinds[row].append(value)
        return kinds
