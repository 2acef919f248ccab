"""A data set with its indexes: everything that the tools compute, in row numbers."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...core.cache import LazyValues
from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ..catalog.facets import FacetVectors
from ..catalog.item_view import ItemView
from ..data.dataset import Dataset
from ..grammar.vocabulary import Vocabulary
from ..igd.registry import IgdRegistry
from ..index_store import Arrays
from ..rankers.base import Ranker
from ..rankers.itemknn import RECENCY_HALF_LIFE, ItemKnn
from ..rankers.popular import PopularityRanker
from ..rankers.registry import RankerRegistry
from ..retrieval.bm25 import BM25Index
from ..retrieval.dense import DenseIndex, cosine_similarity
from ..retrieval.indexes import TextIndexes
from ..retrieval.topk import top_k_rows
from ..text.postings import count_occurrences
from ..text.titles import TitleIndex

BM25_WEIGHT = 0.3
"""BM25's weight beside the cosine's 1. Both run from 0 to 1, but the cosines of short texts seldom pass 0.6."""
POPULARITY_WEIGHT = 0.01


class Engine(ItemView):
    """Each index is built or loaded at first use."""

    def __init__(self, dataset: Dataset, encoder: Encoder, folder: Path, models: Path, verifier: Verifier) -> None:
        super().__init__(dataset.catalog)
        self.dataset, self.encoder, self.verifier = dataset, encoder, verifier
        self.text_indexes = TextIndexes(self.catalog, encoder, folder)
        self.models_dir = models
        """The folder of what has been trained for this data set."""
        self.rankers = RankerRegistry(dataset, folder, models)
        self.igd_models = IgdRegistry(dataset, folder, models)
        self._lazy = LazyValues()

    def passages(self, rows: Iterable[int]) -> list[str]:
        own = self.text_indexes.passages
        return [own[row] if row < len(own) else self.format_passage(row) for row in rows]

    def look_up_item(self, text: str) -> list[int]:
        """The rows that an id or a typed title may mean, the likeliest first."""
        return self.rows([text]) or self.title_index.find(text)

    def item_vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        own = self.dense_index.vectors
        if not len(self.external_items):
            return own[rows]
        return np.array(
            [own[row] if row < len(own) else self.encoder.encode_one(self.format_passage(row)) for row in rows]
        )

    def relevance_scores(self, query: str, rows: np.ndarray) -> np.ndarray:
        """How well each row fits a text, by meaning and by keywords."""
        if rows.max(initial=0) < len(self.catalog):
            keywords = self.bm25_index.scores(query, rows)
        else:
            keywords = BM25Index(BM25Index.build(self.passages(rows))).scores(query)
        return cosine_similarity(self.item_vectors(rows), self.encoder.encode_one(query)) + BM25_WEIGHT * keywords

    def search(self, query: str, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that fit a text best, and their scores."""
        allowed, depth = allowed[: len(self.catalog)], max(k, 100)
        keywords = self.bm25_index.scores(query)
        by_meaning = self.dense_index.find_nearest(self.encoder.encode_one(query), allowed, depth)
        rows = np.union1d(by_meaning, top_k_rows(keywords, allowed & (keywords > 0), depth))
        return select_top_k(rows, self.relevance_scores(query, rows), k)

    def similarity(self, anchors: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Rows by anchors: how alike each pair is, from 0 to 1, in text, facets, people and fans."""
        parts = [cosine_similarity(self.item_vectors(rows), self.item_vectors(anchors)).clip(min=0)]
        if self.catalog.facet_columns:
            parts.append(
                0.6 * cosine_similarity(self.facet_vectors.vectors(rows), self.facet_vectors.vectors(np.array(anchors)))
            )
        if self.catalog.people_columns:
            parts.append(0.3 * np.transpose([self._shares_people(anchor, rows) for anchor in anchors]))
        if len(self.dataset.interactions):
            parts.append(0.7 * np.transpose([self._item_knn_scores([anchor], rows) for anchor in anchors]))
        return np.sum(parts, axis=0) / min(len(parts), 3)

    def find_similar(self, anchors: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that are most like the anchors, and their scores."""
        allowed, depth = allowed[: len(self.catalog)].copy(), max(k, 100)
        allowed[[anchor for anchor in anchors if anchor < len(allowed)]] = False
        liked, together = self._item_knn_candidates(anchors)
        by_meaning = self.dense_index.find_nearest(self.item_vectors(anchors).mean(axis=0), allowed, depth)
        rows = np.union1d(by_meaning, liked[top_k_rows(together, allowed[liked], depth)])
        return select_top_k(rows, self.similarity(anchors, rows).mean(axis=1), k)

    def normalized_scores(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """A ranker's score for every row, scaled from 0 to 1."""
        scores = ranker.scores([row for row in history if row < len(self.catalog)])
        return self.pad_for_external_items((scores - scores.min()) / (np.ptp(scores) or 1))

    def history_scores(self, history: Sequence[int]) -> np.ndarray:
        """How well every row follows a history, from 0 to 1: by the ranker, or by text where nobody shares it."""
        scores = self.normalized_scores(self.load_or_train_ranker(), history)
        if len(history) and not scores.any():
            centre = self.item_vectors(history[-RECENCY_HALF_LIFE:]).mean(axis=0)
            every = self.item_vectors(np.arange(len(self))) if len(self.external_items) else self.dense_index.vectors
            return cosine_similarity(every, centre).clip(min=0)
        return scores

    def next_item_scores(self, history: Sequence[int]) -> np.ndarray:
        """The platform's scores. Popularity stands in where there is no history, and breaks item-kNN's ties."""
        if len(history) and self.rankers.load_or_train("sasrec"):
            return self.history_scores(history)
        return (self.history_scores(history) if len(history) else 0) + POPULARITY_WEIGHT * self.popularity

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.next_item_scores(history)
        rows = top_k_rows(scores, allowed, k)
        return rows, scores[rows]

    def rank_positions(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """For each row, how many follow the history at least as well."""
        scores = self.next_item_scores(history)
        return len(scores) - np.searchsorted(np.sort(scores), scores[rows])

    @property
    def popularity(self) -> np.ndarray:
        """For every row, from 0 to 1."""
        scale = partial(self.normalized_scores, self.popularity_ranker, [])
        return scale() if len(self.external_items) else self._lazy("popularity", scale)

    def percentile_ranks(self, field: str | None, sign: int) -> np.ndarray:
        """Every row's rank, from 0 to 1, in a number column or else by its fans."""

        def build() -> np.ndarray:
            column = self.catalog.number_columns[field] if field else self.dataset.interactions.like_counts
            return np.nan_to_num(pl.Series(sign * column, nan_to_null=True).rank().to_numpy() / len(column))

        return self.pad_for_external_items(self._lazy(("ranks", field, sign), build))

    def load_or_train_ranker(self) -> Ranker:
        """The best ranker that this data set has."""
        return self.rankers.load_or_train("sasrec") or self.item_knn

    @property
    def popularity_ranker(self) -> PopularityRanker:
        return self.rankers.popular

    @property
    def item_knn(self) -> ItemKnn:
        return self.rankers.item_knn

    @property
    def dense_index(self) -> DenseIndex:
        return self.text_indexes.dense_index

    @property
    def bm25_index(self) -> BM25Index:
        return self.text_indexes.bm25_index

    @property
    def title_index(self) -> TitleIndex:
        catalog, events = self.catalog, self.dataset.interactions

        def arrays() -> Arrays:
            return TitleIndex.build(catalog.track_indexing(catalog.titles, "titles"))

        def build() -> TitleIndex:
            return TitleIndex(
                catalog.load_or_build_index("titles", ["title"], arrays),
                catalog.number_columns.get("year"),
                events.like_counts,
            )

        return self._lazy("titles", build)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._lazy(
            "vocabulary", lambda: Vocabulary(self.catalog, self.title_index, self.dataset.interactions.like_counts)
        )

    @property
    def facet_vectors(self) -> FacetVectors:
        return self._lazy("facets", lambda: FacetVectors(self.catalog))

    def _shares_people(self, anchor: int, rows: np.ndarray) -> np.ndarray:
        shares = np.zeros(len(rows))
        for field in self.catalog.people_columns:
            for person in self.item(anchor).text_values(field):
                shares += 0.5 * count_occurrences(self.catalog.rows_by_value[field][person], rows)
        return shares.clip(max=1)

    def _item_knn_scores(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        return self.normalized_scores(self.item_knn, history)[rows]

    def _item_knn_candidates(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The catalogue's rows that item-kNN scores above its least, in order, and those scores."""
        scores = self.normalized_scores(self.item_knn, history)[: len(self.catalog)]
        return (rows := np.flatnonzero(scores)), scores[rows]


def select_top_k(rows: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")[:k]
    return rows[order], scores[order]
