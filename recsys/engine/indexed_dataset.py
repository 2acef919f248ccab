"""A data set's indexes and rankers, each loaded at first use and kept current under live writes."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Self, TypeVar, cast

import numpy as np

from ...core.cache import LazyValues, LRUCache
from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ...core.sql import SqlDatabase
from ..catalog.catalog import Item
from ..catalog.edit_log import STATUS
from ..catalog.facets import FacetVectors
from ..catalog.item_view import ItemView
from ..data.dataset import Dataset
from ..grammar.vocabulary import Vocabulary
from ..igd.registry import IgdRegistry
from ..index_store import Arrays
from ..rankers import itemknn
from ..rankers.itemknn import ItemKnn, ItemKnnSettings
from ..rankers.popular import PopularityRanker
from ..rankers.registry import RankerRegistry
from ..retrieval.bm25 import K1, B, BM25Index
from ..retrieval.dense import DenseIndex
from ..retrieval.indexes import TextIndexes
from ..retrieval.live_indexes import LiveTextIndexes
from ..retrieval.user_text import ReviewIndex, TagIndex
from ..retrieval.uses import UseIndex
from ..retrieval.vector_cache import CachingEncoder
from ..text.titles import TitleIndex

T = TypeVar("T")
_CACHED_SNAPSHOTS = 4


class IndexedDataset(ItemView):
    """A data set with its indexes and rankers. `Engine` adds the scoring.

    Args:
        dataset: The catalogue and the interactions.
        encoder: Embeds items and queries.
        index_dir: Where indexes are stored. Data sets may share it.
        models_dir: Where the models that were trained for this data set are stored.
        verifier: The NLI model that checks an item's text against a request.
        database: Where the embeddings of live items are shared, or None to keep them in this process.

    Attributes:
        text_indexes: The passages, embeddings and keyword indexes.
        rankers: Popularity, item-kNN, EASE and the trained sequence models.
        igd_models: The language models that IGD decodes with.
    """

    def __init__(
        self,
        dataset: Dataset,
        encoder: Encoder,
        index_dir: Path,
        models_dir: Path,
        verifier: Verifier,
        database: SqlDatabase | None = None,
    ) -> None:
        super().__init__(dataset.catalog)
        self.dataset = dataset
        self.encoder = encoder
        self.verifier = verifier
        self.models_dir = models_dir
        self.text_indexes = TextIndexes(self.catalog, encoder, index_dir)
        self.rankers = RankerRegistry(dataset, index_dir, models_dir)
        self.igd_models = IgdRegistry(dataset, index_dir, models_dir)
        self._index_dir = index_dir
        self._database = database
        self._base: Self | None = None
        self._lazy = LazyValues()

    @property
    def base(self) -> Self:
        """The engine of the data set as it is stored, without live writes. Costly values are cached on it."""
        return self._base or self

    def revise(self, dataset: Dataset) -> Self:
        """Return the engine of a live snapshot of the data set. It shares every index with this one."""
        base = self.base
        if dataset is base.dataset:
            return base

        def create() -> "IndexedDataset":
            revised = copy(base)
            revised._base = base
            revised._lazy = LazyValues()
            revised.dataset = dataset
            revised.catalog = dataset.catalog
            revised.rankers = base.rankers.revise(dataset)
            if dataset.catalog is not base.catalog:
                revised.text_indexes = LiveTextIndexes(base.text_indexes, dataset.catalog, base._live_encoder)
            return revised

        snapshots = base._lazy("snapshots", lambda: LRUCache(_CACHED_SNAPSHOTS))
        return cast(Self, snapshots.get_or_create(dataset, create))

    @property
    def _live_encoder(self) -> Encoder:
        if not self._database:
            return self.encoder
        return self._lazy("live encoder", partial(CachingEncoder, self.encoder, self._database))

    def embed_ahead(self, items: Sequence[Item]) -> None:
        """Embed items that are about to be written, for every server that shares the database."""
        self.base._live_encoder.encode([self.catalog.format_passage(item) for item in items])

    def passages(self, rows: Iterable[int]) -> list[str]:
        """Return the text that search reads of each of these rows, as `format_passage` writes it."""
        indexed = self.text_indexes.passages
        return [indexed[row] if row < len(indexed) else self.format_passage(row) for row in rows]

    @property
    def popularity_ranker(self) -> PopularityRanker:
        """The ranker that scores items by their like counts."""
        return self._cache_by_likes("popular", lambda: PopularityRanker(self._recent_likes))

    @property
    def _recent_likes(self) -> np.ndarray:
        """The like counts, decayed if the policy sets a half-life."""
        if half_life := self.dataset.policy.half_life_days:
            return self.dataset.interactions.compute_recent_likes(half_life)
        return self.dataset.interactions.like_counts

    @property
    def item_knn(self) -> ItemKnn:
        """The item-based collaborative filtering ranker, with the default settings."""
        return self.load_item_knn(itemknn.DEFAULT_SETTINGS)

    def load_item_knn(self, settings: ItemKnnSettings) -> ItemKnn:
        """Return the item-kNN ranker of these settings, with the live events."""
        ranker = self.rankers.load_or_fit_item_knn(settings)
        interactions = self.dataset.interactions
        if interactions is interactions.base:
            return ranker
        return ranker.with_live_events(interactions)

    @property
    def dense_index(self) -> DenseIndex:
        """The embeddings of the catalogue's passages, with nearest-neighbour search."""
        return self.text_indexes.dense_index

    @property
    def bm25_index(self) -> BM25Index:
        """The BM25 index of the catalogue's passages."""
        return self.text_indexes.bm25_index

    def load_bm25_index(self, k1: float, b: float) -> BM25Index:
        """Return the BM25 index with these parameters. Any but the default one is built anew in each process."""
        if (k1, b) == (K1, B):
            return self.bm25_index
        # Kept for each version of the catalogue, which outlasts the snapshots of live events.
        versions = self.base._lazy(("bm25", k1, b), lambda: LRUCache(1))
        return versions.get_or_create(
            self.catalog, lambda: BM25Index(BM25Index.build(self.text_indexes.passages, k1, b))
        )

    @property
    def tag_index(self) -> TagIndex:
        """The tags that users gave the items. It is empty if the interactions have none."""
        build = partial(TagIndex, self.dataset.interactions.base, self.encoder, self._index_dir)
        return self.base._lazy(("tags", self.encoder.name), build)

    @property
    def review_index(self) -> ReviewIndex:
        """The words of users' reviews of the items. It is empty if the interactions have none."""
        return self.base._lazy("reviews", lambda: ReviewIndex(self.dataset.interactions.base))

    @property
    def use_index(self) -> UseIndex:
        """What everyday goods are for, by which a need finds the kind of item that answers it."""
        return self.base._lazy(("uses", self.encoder.name), partial(UseIndex, self.encoder, self._index_dir))

    @property
    def title_index(self) -> TitleIndex:
        """The index that finds catalogue items by exact, partial or misspelt titles."""
        catalog = self.catalog
        years = catalog.number_columns.get("year")

        def build() -> Arrays:
            return TitleIndex.build(catalog.track_indexing(catalog.titles, "titles"))

        def revise(index: TitleIndex, rows: np.ndarray) -> TitleIndex:
            titles = {row: "" if row in catalog.removed_rows else catalog.item(row).title for row in rows.tolist()}
            return index.revise(titles, len(catalog))

        def load() -> TitleIndex:
            like_counts = self.dataset.interactions.like_counts
            if not self._base:
                return TitleIndex(catalog.load_or_build_index("titles", ["title"], build), years, like_counts)
            index = catalog.derive("title index", ["title", STATUS], lambda: self.base.title_index, revise)
            return index.with_ranking(years, like_counts)

        return self._lazy("titles", load)

    @property
    def vocabulary(self) -> Vocabulary:
        """The catalogue's values, names and titles, as the request parser recognises them."""
        catalog = self.catalog

        def revise(vocabulary: Vocabulary, rows: np.ndarray) -> Vocabulary:
            return vocabulary.revise(catalog, rows)

        def build() -> Vocabulary:
            like_counts = self.dataset.interactions.like_counts
            if not self._base:
                return Vocabulary(catalog, self.title_index, like_counts)
            vocabulary = catalog.derive(
                "vocabulary", [*catalog.column_types, STATUS], lambda: self.base.vocabulary, revise
            )
            return vocabulary.with_snapshot(catalog, self.title_index, bool(like_counts.any()))

        return self._lazy("vocabulary", build)

    @property
    def facet_vectors(self) -> FacetVectors:
        """The items' facet values, such as genres, as unit vectors."""
        catalog = self.catalog
        load = partial(self.base._lazy, "facets", lambda: FacetVectors(catalog.base))
        return catalog.derive(
            "facets", catalog.facet_columns, load, lambda vectors, rows: vectors.revise(catalog, rows)
        )

    def _cache_by_likes(self, name: Hashable, compute: Callable[[], T]) -> T:
        """Return a value that follows from popularity alone, and so outlasts a live write that adds no like."""
        return self.dataset.interactions.like_cache((name, self.dataset.policy.half_life_days), compute)
