"""The indexes over a catalogue's text. Each is built or loaded at first use."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.neural.encoder import Encoder
from ..core.once import Once
from .catalog import Catalog
from .embeddings import Embeddings
from .keywords import KeywordIndex
from .search import CROWD, SAMPLE, DenseIndex, LexicalIndex, crowding
from .stored import kept

FULL_TITLE = 15
"""The number of words from which a title is a description."""


class TextIndexes:
    def __init__(self, catalog: Catalog, encoder: Encoder, folder: Path) -> None:
        self._catalog, self._encoder, self._folder = catalog, encoder, folder
        self._once = Once()

    @property
    def passages(self) -> list[str]:
        catalog = self._catalog
        return self._once("passages", lambda: [catalog.passage(catalog.item(row)) for row in range(len(catalog))])

    @property
    def embeddings(self) -> Embeddings:
        return self._once("embeddings", lambda: Embeddings(self.passages, self._encoder, self._folder))

    @property
    def dense(self) -> DenseIndex:
        return self._once("dense", lambda: DenseIndex(self.embeddings.vectors()))

    @property
    def crowding(self) -> np.ndarray:
        def build() -> np.ndarray:
            recipe = self.embeddings.recipe | {"settings": f"{CROWD} neighbours of {SAMPLE}"}
            return kept(self._folder, "crowding", recipe, lambda: {"cosines": crowding(self.dense.vectors)})["cosines"]

        return self._once("crowding", build)

    @property
    def lexical(self) -> LexicalIndex:
        return self._once("lexical", lambda: LexicalIndex(self.passages))

    @property
    def keywords(self) -> KeywordIndex:
        return self._once("keywords", lambda: KeywordIndex(self.passages, self._kinds))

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
        rows = self._catalog.rows
        return KeywordIndex(passages, [self._kinds[rows[i]] if i in rows else [] for i in ids])

    @property
    def _kinds(self) -> list[list[str]]:
        """Each item's values in the open columns, such as a tree of categories, the rarest last. Facets and people are
        left to the grammar, which knows when a word asks for one."""

        def build() -> list[list[str]]:
            catalog = self._catalog
            fields = [field for field in catalog.fields("categories") if field not in catalog.facets + catalog.people]
            kinds: list[list[str]] = [[] for _ in catalog.ids]
            groups = [group for field in fields for group in catalog.values[field].items()]
            for value, rows in sorted(groups, key=lambda group: -len(group[1])):
                for row in rows.tolist():
                    kinds[row].append(value)
            return kinds

        return self._once("kinds", build)
