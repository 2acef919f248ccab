"""The indexes over a catalogue's text. Each is built or loaded at first use."""

from collections.abc import Callable, Iterator, Sequence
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
_MIN_KEYWORD_WEIGHT = 0.25


class TextIndexes:
    """The passages, embeddings and keyword indexes of one catalogue.

    Args:
        catalog: The items. Its `index_dir` is set to this one's.
        encoder: The embedding model.
        index_dir: Where indexes are stored.
    """

    has_keywords = True
    """Whether the keyword indexes hold the passages' words."""

    def __init__(self, catalog: Catalog, encoder: Encoder, index_dir: Path) -> None:
        self._catalog = catalog
        self._encoder = encoder
        self._index_dir = index_dir
        self._lazy = LazyValues()
        catalog.index_dir = index_dir

    @property
    def passages(self) -> Sequence[str]:
        """The text that search reads of each row. A large catalogue's stays on disk."""
        catalog = self._catalog

        def format_passages() -> Iterator[str]:
            rows = catalog.track_indexing(range(len(catalog)), "items")
            return (catalog.format_passage(catalog.item(row)) for row in rows)

        def load() -> Sequence[str]:
            if not catalog.is_large:
                return list(format_passages())
            arrays = self._load_or_build("passages", lambda: PackedTexts.build(format_passages()))
            return PackedTexts(arrays)

        return self._lazy("passages", load)

    @property
    def embeddings(self) -> EmbeddingStore:
        """The store of the passages' embeddings. Getting it embeds nothing."""

        def load() -> EmbeddingStore:
            arrays = self._load_or_build("keys", lambda: {"keys": hash_passages(self.passages)})
            return EmbeddingStore(self.passages, arrays["keys"], self._encoder, self._index_dir)

        return self._lazy("embeddings", load)

    @property
    def dense_index(self) -> DenseIndex:
        """The nearest-neighbour index of the embeddings, approximate in a large catalogue."""

        def build_codes() -> Arrays:
            return ann.build_pq_index(self._load_vectors())

        def load_codes() -> Arrays:
            recipe = self.embeddings.recipe | {"settings": ann.INDEX_SETTINGS}
            return load_or_build(self._index_dir, "codes", recipe, build_codes)

        def build_halves() -> Arrays:
            return {"vectors": self._load_vectors().astype(np.float16)}

        def load() -> DenseIndex:
            if not self._catalog.is_large:
                return DenseIndex(self._load_vectors())
            halves = load_or_build(self._index_dir, "halves", self.embeddings.recipe, build_halves, mapped=True)
            return ann.ApproximateIndex(self._load_vectors(), load_codes, halves["vectors"])

        return self._lazy("dense", load)

    @property
    def crowding(self) -> np.ndarray:
        """Each row's mean cosine with its nearest neighbours, from `compute_crowding`."""

        def build() -> Arrays:
            return {"cosines": compute_crowding(self._load_vectors())}

        def load() -> np.ndarray:
            settings = f"{CROWDING_NEIGHBORS} neighbours of {CROWDING_SAMPLE_SIZE}"
            recipe = self.embeddings.recipe | {"settings": settings}
            return load_or_build(self._index_dir, "crowding", recipe, build)["cosines"]

        return self._lazy("crowding", load)

    @property
    def bm25_index(self) -> BM25Index:
        """The BM25 index of the passages."""

        def build() -> Arrays:
            return BM25Index.build(self._catalog.track_indexing(self.passages, "words"))

        return self._lazy("lexical", lambda: BM25Index(self._load_or_build("lexical", build)))

    @property
    def keyword_index(self) -> KeywordIndex:
        """The index of the passages' words and phrases, and of the items' categories."""

        def build() -> Arrays:
            passages = self._catalog.track_indexing(self.passages, "phrases")
            return KeywordIndex.build(passages, self._list_categories_by_row())

        def load() -> KeywordIndex:
            return KeywordIndex(self._load_or_build("keywords", build, self._category_columns))

        return self._lazy("keywords", load)

    @property
    def keyword_weight(self) -> float:
        """How far to trust words shared with a request, from a quarter to 1, by the titles' length.

        Where titles list features, as products' do, requests repeat them. Where they are names, as
        films' are, a request paraphrases, and a shared word is often chance.
        """

        def compute() -> float:
            mean_length = np.mean([len(title.split()) for title in self._catalog.titles])
            return float(np.clip(mean_length / DESCRIPTIVE_TITLE_WORDS, _MIN_KEYWORD_WEIGHT, 1))

        return self._lazy("keyword_weight", compute)

    def build_keyword_index(self, ids: Sequence[str], passages: Sequence[str]) -> KeywordIndex:
        """Build a keyword index of these items alone, which need not be in the catalogue."""
        catalog = self._catalog
        categories = []
        for item_id in ids:
            if item_id in catalog.rows:
                categories.append(self._list_categories(catalog.item(catalog.rows[item_id])))
            else:
                categories.append([])
        return KeywordIndex(KeywordIndex.build(passages, categories))

    def _load_or_build(self, name: str, build: Callable[[], Arrays], extra_columns: Sequence[str] = ()) -> Arrays:
        """Return an index that depends on the passages' columns, and on `extra_columns`."""
        columns = [*self._catalog.passage_columns, *extra_columns]
        return self._catalog.load_or_build_index(name, columns, build)

    def _load_vectors(self) -> np.ndarray:
        # A large catalogue's are mapped anew for each pass, so that the pages leave memory after it.
        return self.embeddings.load_vectors(mapped=self._catalog.is_large)

    @property
    def _category_columns(self) -> list[str]:
        """The list columns with an open set of values, such as a tree of categories.

        Facets and people are left to the request parser, which knows when a word asks for one.
        """
        catalog = self._catalog
        skipped = catalog.facet_columns + catalog.people_columns
        return [field for field in catalog.columns_of_type("categories") if field not in skipped]

    @property
    def _category_ranks(self) -> dict[tuple[str, str], int]:
        """The rank of each (column, value) of the category columns, in order from the commonest."""

        def build() -> dict[tuple[str, str], int]:
            item_counts = {}
            for field in self._category_columns:
                for value, rows in self._catalog.rows_by_value[field].items():
                    item_counts[field, value] = len(rows)
            commonest_first = sorted(item_counts, key=lambda category: -item_counts[category])
            return {category: rank for rank, category in enumerate(commonest_first)}

        return self._lazy("category_ranks", build)

    def _list_categories(self, item: Item) -> list[str]:
        """Return an item's values in the category columns, the rarest last."""
        ranks = self._category_ranks
        categories: set[tuple[str, str]] = set()
        for field in self._category_columns:
            categories.update((field, value) for value in item.text_values(field))
        return [value for _, value in sorted(categories & ranks.keys(), key=ranks.__getitem__)]

    def _list_categories_by_row(self) -> list[list[str]]:
        """Return every item's values in the category columns, the rarest last."""
        categories: list[list[str]] = [[] for _ in range(len(self._catalog))]
        for field, value in self._category_ranks:
            for row in self._catalog.rows_by_value[field][value].tolist():
                categories[row].append(value)
        return categories
