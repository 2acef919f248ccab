"""The indexes over a catalogue's text. Each is built or loaded at first use."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...core.cache import Once
from ...core.neural.encoder import Encoder
from ..catalog.catalog import Catalog, Item
from ..index_store import Arrays, kept
from ..text.postings import Texts
from . import ann
from .bm25 import LexicalIndex
from .dense import CROWD, SAMPLE, DenseIndex, crowding
from .embedding_store import Embeddings, keys_of
from .keyword_features import KeywordIndex

FULL_TITLE = 15
"""The number of words from which a title is a description."""


class TextIndexes:
    def __init__(self, catalog: Catalog, encoder: Encoder, folder: Path) -> None:
        self._catalog, self._encoder, self._folder = catalog, encoder, folder
        self._once = Once()
        catalog.indexes = folder

    @property
    def passages(self) -> Sequence[str]:
        catalog = self._catalog

        def written() -> Iterator[str]:
            return (catalog.passage(catalog.item(row)) for row in catalog.shown(range(len(catalog)), "items"))

        def build() -> Sequence[str]:
            return Texts(self._kept("passages", lambda: Texts.build(written()))) if catalog.is_large else [*written()]

        return self._once("passages", build)

    @property
    def embeddings(self) -> Embeddings:
        def build() -> Embeddings:
            keys = self._kept("keys", lambda: {"keys": keys_of(self.passages)})["keys"]
            return Embeddings(self.passages, keys, self._encoder, self._folder)

        return self._once("embeddings", build)

    @property
    def dense(self) -> DenseIndex:
        def build() -> DenseIndex:
            if not self._catalog.is_large:
                return DenseIndex(self._vectors())
            recipe = self.embeddings.recipe | {"settings": ann.SETTINGS}
            codes = partial(kept, self._folder, "codes", recipe, lambda: ann.build(self._vectors()))
            return ann.ApproximateIndex(self._vectors(), codes)

        return self._once("dense", build)

    @property
    def crowding(self) -> np.ndarray:
        def build() -> np.ndarray:
            recipe = self.embeddings.recipe | {"settings": f"{CROWD} neighbours of {SAMPLE}"}
            return kept(self._folder, "crowding", recipe, lambda: {"cosines": crowding(self._vectors())})["cosines"]

        return self._once("crowding", build)

    @property
    def lexical(self) -> LexicalIndex:
        def build() -> Arrays:
            return LexicalIndex.build(self._catalog.shown(self.passages, "words"))

        return self._once("lexical", lambda: LexicalIndex(self._kept("lexical", build)))

    @property
    def keywords(self) -> KeywordIndex:
        def build() -> Arrays:
            return KeywordIndex.build(self._catalog.shown(self.passages, "phrases"), self._kinds())

        return self._once("keywords", lambda: KeywordIndex(self._kept("keywords", build, self._open)))

    @property
    def literalness(self) -> float:
        """How far to trust shared words, from a quarter to 1. Where titles list features, as products' do, requests
        repeat them. Where they are names, as films' are, a request paraphrases, and a shared word is often chance."""

        def measure() -> float:
            length = np.mean([len(title.split()) for title in self._catalog.titles])
            return float(np.clip(length / FULL_TITLE, 0.25, 1))

        return self._once("literalness", measure)

    def keywords_of(self, ids: Sequence[str], passages: Sequence[str]) -> KeywordIndex:
        """An index of these items alone, which need not be in the catalogue."""
        catalog = self._catalog
        kinds = [self._kinds_of(catalog.item(catalog.rows[i])) if i in catalog.rows else [] for i in ids]
        return KeywordIndex(KeywordIndex.build(passages, kinds))

    def _kept(self, kind: str, build: Callable[[], Arrays], besides: Sequence[str] = ()) -> Arrays:
        return self._catalog.kept(kind, [*self._catalog.in_passages, *besides], build)

    def _vectors(self) -> np.ndarray:
        """Mapped anew for each pass over a large catalogue, so that its pages leave memory afterwards."""
        return self.embeddings.vectors(mapped=self._catalog.is_large)

    @property
    def _open(self) -> list[str]:
        """The open columns, such as a tree of categories. Facets and people are left to the grammar, which knows when
        a word asks for one."""
        catalog = self._catalog
        return [field for field in catalog.fields("categories") if field not in catalog.facets + catalog.people]

    @property
    def _rarity(self) -> dict[tuple[str, str], int]:
        """The place of each open column's each value, the commonest first."""

        def build() -> dict[tuple[str, str], int]:
            values = self._catalog.values
            pairs = [(field, value) for field in self._open for value in values[field]]
            return {pair: at for at, pair in enumerate(sorted(pairs, key=lambda own: -len(values[own[0]][own[1]])))}

        return self._once("rarity", build)

    def _kinds_of(self, item: Item) -> list[str]:
        """Its values in the open columns, the rarest last."""
        own = {(field, value) for field in self._open for value in item.cell(field)} & self._rarity.keys()
        return [value for _, value in sorted(own, key=self._rarity.__getitem__)]

    def _kinds(self) -> list[list[str]]:
        """The same for every item."""
        kinds: list[list[str]] = [[] for _ in range(len(self._catalog))]
        for field, value in self._rarity:
            for row in self._catalog.values[field][value].tolist():
                kinds[row].append(value)
        return kinds
