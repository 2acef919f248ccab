"""The engine: search, item similarity and ranking over one data set, in row numbers."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from ..catalog.catalog import Catalog
from ..catalog.policy import Policy
from ..catalog.timed_history import drop_rows_from
from ..rankers.base import Ranker
from ..rankers.itemknn import RECENCY_HALF_LIFE
from ..rankers.new_items import NewItemRanker
from ..retrieval.bm25 import BM25Index
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows
from ..text.postings import count_occurrences
from .indexed_dataset import IndexedDataset

BM25_WEIGHT = 0.3
"""BM25's weight beside the cosine's 1.
Both run from 0 to 1, but the cosines of short texts seldom pass 0.6."""
POPULARITY_WEIGHT = 0.01
"""Popularity's weight beside the history's 1, which is small so that it mainly breaks ties."""
_MIN_RETRIEVAL_DEPTH = 100
"""Each retriever hands at least this many rows on to the final scoring."""

# The weights of the parts of `Engine.similarity`, beside the text's 1.
_FACET_SIMILARITY_WEIGHT = 0.6
_PEOPLE_SIMILARITY_WEIGHT = 0.3
_CO_LIKE_SIMILARITY_WEIGHT = 0.7
_SCORE_PER_SHARED_PERSON = 0.5


class Engine(IndexedDataset):
    """A data set with its indexes and rankers. A method gets it as `run.engine`.

    Items are addressed by row number, as `ItemView` describes: `rows` and `ids` convert between
    rows and ids, and `allowed_mask` turns constraints into a mask. A history is a list of rows,
    oldest first. `IndexedDataset` has the indexes, and the constructor's arguments.
    """

    _chosen_ranker: Ranker | None = None
    _chosen_ranker_reads_sequences = False

    def with_ranker(self, ranker: Ranker, reads_sequences: bool) -> Self:
        """Return a view in which this ranker takes the place of the data set's own, and that shares all else.

        Args:
            ranker: What `rank` and the other scores of a history go by.
            reads_sequences: Whether it is given all of a user's interactions, and not only their likes.
        """
        view = copy(self)
        view._chosen_ranker = ranker
        view._chosen_ranker_reads_sequences = reads_sequences
        return view

    @property
    def ranks_sequences(self) -> bool:
        """Whether the ranker reads all of a user's interactions, as SASRec does, and not only their likes."""
        if self._chosen_ranker:
            return self._chosen_ranker_reads_sequences
        return bool(self.rankers.load_or_train("sasrec"))

    def load_indexes(self) -> None:
        """Build or load the indexes that requests use, so that none has to wait for one."""
        indexes = self.text_indexes
        _ = indexes.bm25_index, indexes.keyword_index, indexes.crowding, indexes.keyword_weight
        _ = self.vocabulary.spellings, self.vocabulary.codes, self.facet_vectors, self.tag_index, self.review_index
        for field in ("title", *self.catalog.prose_columns):
            self.catalog.word_index(field)
        allowed = np.ones(len(self), dtype=bool)
        self.find_similar([0], allowed, 1)
        self.rank([0], allowed, 1)
        self.dataset.interactions.history("")

    @property
    def policy(self) -> Policy:
        """The owner's policy, which `allowed_mask` enforces."""
        return self.dataset.policy

    @property
    def full_catalog(self) -> Catalog:
        """The catalogue with the policy's private columns, which nothing but the policy may read."""
        return self.dataset.full_catalog

    def look_up_item(self, text: str) -> list[int]:
        """Find the item that a user means by an id or a title.

        Args:
            text: An item's id, or a title as typed. A title may be partial, have typos or end in a
                year. An id wins over a title, and external items are found only by id.

        Returns:
            The rows that it may mean, the likeliest first, or an empty list.
        """
        return self.rows([text]) or self.title_index.find(text)

    def item_vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the embeddings of the rows' passages.

        Args:
            rows: A list or array of rows. External items are embedded on demand.

        Returns:
            Unit vectors, with the shape (rows, dimensions).
        """
        index = self.dense_index
        if not len(self.external_items):
            return index.take(rows)
        vectors = []
        for row in rows:
            if row < len(index):
                vectors.append(index.take([row])[0])
            else:
                vectors.append(self.encoder.encode_one(self.format_passage(row)))
        return np.array(vectors)

    def relevance_scores(self, query: str, rows: np.ndarray) -> np.ndarray:
        """Score how well some rows fit a text, by meaning and by keywords.

        Args:
            query: Free text. It is not parsed for constraints.
            rows: The rows to score. If any is external, BM25's statistics come from these rows
                alone, since the catalogue's index lacks it.

        Returns:
            For each of `rows`, its cosine with the query plus `BM25_WEIGHT` times its BM25 score.
        """
        cosines = cosine_similarity(self.item_vectors(rows), self.encoder.encode_one(query))
        return cosines + BM25_WEIGHT * self.keyword_scores(query, rows)

    def keyword_scores(self, query: str, rows: np.ndarray) -> np.ndarray:
        """Return the BM25 part of `relevance_scores`, from 0 to 1 for each of the rows."""
        if rows.max(initial=0) < len(self.catalog):
            return self.bm25_index.scores(query, rows)
        return BM25Index(BM25Index.build(self.passages(rows))).scores(query)

    def search(self, query: str, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the catalogue items that fit a text best, by dense retrieval and BM25 together.

        Args:
            query: Free text. It is not parsed for constraints.
            allowed: A boolean mask over all rows, such as `run.allowed`. External items are never
                returned, even if it allows them.
            k: How many rows to return. There are fewer if fewer are allowed.

        Returns:
            The rows, best first, and their `relevance_scores`.
        """
        allowed = allowed[: len(self.catalog)]
        depth = max(k, _MIN_RETRIEVAL_DEPTH)
        bm25_scores = self.bm25_index.scores(query)
        dense_rows = self.dense_index.find_nearest(self.encoder.encode_one(query), allowed, depth)
        bm25_rows = top_k_rows(bm25_scores, allowed & (bm25_scores > 0), depth)
        rows = np.union1d(dense_rows, bm25_rows)
        return select_top_k(rows, self.relevance_scores(query, rows), k)

    def similarity(self, anchors: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Score how alike items are in their text, facets, people and the users who like them.

        A part that the data set lacks is left out.

        Args:
            anchors: The rows to compare with, as a list of at least one.
            rows: The rows to score.

        Returns:
            Similarities from 0 to 1, with the shape (rows, anchors).
        """
        by_text = cosine_similarity(self.item_vectors(rows), self.item_vectors(anchors))
        parts = [by_text.clip(min=0)]
        if self.catalog.facet_columns:
            facets = self.facet_vectors
            by_facets = cosine_similarity(facets.vectors(rows), facets.vectors(np.array(anchors)))
            parts.append(_FACET_SIMILARITY_WEIGHT * by_facets)
        if self.catalog.people_columns:
            by_people = [self._score_shared_people(anchor, rows) for anchor in anchors]
            parts.append(_PEOPLE_SIMILARITY_WEIGHT * np.transpose(by_people))
        if len(self.dataset.interactions):
            by_co_likes = [self._item_knn_scores([anchor], rows) for anchor in anchors]
            parts.append(_CO_LIKE_SIMILARITY_WEIGHT * np.transpose(by_co_likes))
        return np.sum(parts, axis=0) / min(len(parts), 3)

    def find_similar(self, anchors: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the catalogue items that are most like the anchors.

        Args:
            anchors: The rows to compare with, as a list of at least one. They are never returned.
            allowed: A boolean mask over all rows, such as `run.allowed`. External items are never
                returned, even if it allows them.
            k: How many rows to return. There are fewer if fewer are allowed.

        Returns:
            The rows, best first, and their mean `similarity` to the anchors.
        """
        allowed = allowed[: len(self.catalog)].copy()
        allowed[[anchor for anchor in anchors if anchor < len(allowed)]] = False
        depth = max(k, _MIN_RETRIEVAL_DEPTH)
        knn_rows, knn_scores = self._item_knn_candidates(anchors)
        best_knn_rows = knn_rows[top_k_rows(knn_scores, allowed[knn_rows], depth)]
        centroid = self.item_vectors(anchors).mean(axis=0)
        dense_rows = self.dense_index.find_nearest(centroid, allowed, depth)
        rows = np.union1d(dense_rows, best_knn_rows)
        return select_top_k(rows, self.similarity(anchors, rows).mean(axis=1), k)

    def normalized_scores(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """Return a ranker's scores, min-max scaled.

        Args:
            ranker: Anything with a `scores(history)` method, such as `item_knn`.
            history: Rows, oldest first. External items are dropped before the ranker sees it.

        Returns:
            A score from 0 to 1 for every row, all 0 if the ranker scores all rows alike. External
            items get the mean.
        """
        scores = ranker.scores(drop_rows_from(history, len(self.catalog)))
        return self.pad_for_external_items((scores - scores.min()) / (np.ptp(scores) or 1))

    def history_scores(self, history: Sequence[int]) -> np.ndarray:
        """Score how well each item follows a history, by the data set's best ranker.

        If the ranker can't tell items apart, as when no other user shares the history, the cosine
        with the mean embedding of its latest items stands in. Nothing stands in for the ranker of
        `with_ranker`.

        Args:
            history: Rows, oldest first.

        Returns:
            A score from 0 to 1 for every row.
        """
        if self._chosen_ranker:
            return self._score_by_rank(self._chosen_ranker, history)
        scores = self.normalized_scores(self.load_or_train_ranker(), history)
        if not len(history) or scores.any():
            return scores
        centroid = self._embed_history(history)
        if len(self.external_items):
            return cosine_similarity(self.item_vectors(np.arange(len(self))), centroid).clip(min=0)
        return self.dense_index.compute_cosines(centroid).clip(min=0)

    def next_item_scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the scores that `rank` sorts by, which are those of the platform's recommender.

        They are the `history_scores`. Popularity stands in where there is no history, and is added
        to break ties where item-kNN ranks.

        Args:
            history: Rows, oldest first. It may be empty.

        Returns:
            A score for every row, higher for better.
        """
        if not len(history):
            return POPULARITY_WEIGHT * self.popularity
        if self._chosen_ranker or self.ranks_sequences:
            return self.history_scores(history)
        return self.history_scores(history) + POPULARITY_WEIGHT * self.popularity

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Recommend the items that follow a history best.

        Args:
            history: Rows, oldest first. If it is empty, items are ranked by popularity.
            allowed: A boolean mask over all rows, such as `run.allowed`. The history's own items
                are left out only if this leaves them out.
            k: How many rows to return. There are fewer if fewer are allowed.

        Returns:
            The rows, best first, and their `next_item_scores`. Ties go to the earlier row.
        """
        scores = self.next_item_scores(history)
        rows = top_k_rows(scores, allowed, k)
        return rows, scores[rows]

    def rank_positions(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Return where some rows stand among all rows, by `next_item_scores`.

        Args:
            history: Rows, oldest first.
            rows: The rows whose ranks are wanted.

        Returns:
            For each of `rows`, how many rows score at least as high, itself included. So the best
            has 1, and tied rows share the worst of their ranks.
        """
        scores = self.next_item_scores(history)
        return len(scores) - np.searchsorted(np.sort(scores), scores[rows])

    @property
    def popularity(self) -> np.ndarray:
        """Every row's popularity, from 0 to 1. Requests share the array, so don't change it."""
        compute = partial(self.normalized_scores, self.popularity_ranker, [])
        if len(self.external_items):  # the cache is shared with views of other lengths
            return compute()
        return self._cache_by_likes("popularity", compute)

    def percentile_ranks(self, field: str | None, sign: int) -> np.ndarray:
        """Return every row's percentile in a column.

        Args:
            field: A column, or None for the like counts. Text is ranked alphabetically, and a list
                by its first value.
            sign: 1 if the highest value is to rank highest, and -1 if the lowest is.

        Returns:
            A figure from 0 to 1 for every row. An empty cell gets 0, and an external item the mean.
        """

        def compute() -> np.ndarray:
            values = self.catalog.column(field) if field else pl.Series(self._recent_likes)
            if values.dtype == pl.List:
                values = values.list.first()
            if values.dtype == pl.String:
                values = values.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
            ranks = values.rank(descending=sign < 0).to_numpy()
            return np.nan_to_num(ranks / len(values))

        name = ("ranks", field, sign)
        if field and self.catalog is not self.catalog.base:
            ranks = self.catalog.derive(
                name, [field], partial(self.base.percentile_ranks, field, sign), lambda *_: compute()
            )
        elif field:
            ranks = self.base._lazy(name, compute)
        else:
            ranks = self._cache_by_likes(name, compute)
        return self.pad_for_external_items(ranks)

    def load_or_train_ranker(self) -> Ranker:
        """Return the data set's best ranker: SASRec if it has one, and otherwise item-kNN.

        Only a benchmark's split trains SASRec here.
        """
        if model := self.rankers.load_or_train("sasrec"):
            return NewItemRanker(model, self.dataset, lambda: self.dense_index)
        return self.item_knn

    def _score_by_rank(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """Return a score from 0 to 1 that falls with the logarithm of a row's rank. Popularity breaks ties.

        Only the order is kept, since a ranker of unknown scale may give a seen item -1e30.
        """
        size = len(self.catalog)
        scores = ranker.scores([row for row in history if row < size])
        ranks = np.empty(size)
        ranks[np.lexsort((-self.popularity[:size], -scores))] = np.arange(1, size + 1)
        return self.pad_for_external_items(1 - np.log(ranks) / np.log(size + 1))

    def _embed_history(self, history: Sequence[int]) -> np.ndarray:
        """Return the mean embedding of a history's latest items."""
        return self.item_vectors(history[-RECENCY_HALF_LIFE:]).mean(axis=0)

    def _score_shared_people(self, anchor: int, rows: np.ndarray) -> np.ndarray:
        """Score each row from 0 to 1 by the people that it shares with the anchor, in one role."""
        scores = np.zeros(len(rows))
        for field in self.catalog.people_columns:
            for person in self.item(anchor).text_values(field):
                credited_rows = self.catalog.rows_by_value[field][person]
                scores += _SCORE_PER_SHARED_PERSON * count_occurrences(credited_rows, rows)
        return scores.clip(max=1)

    def _item_knn_scores(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Return item-kNN's normalized scores of these rows."""
        return self.normalized_scores(self.item_knn, history)[rows]

    def _item_knn_candidates(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted catalogue rows with a normalized item-kNN score above 0, and the scores."""
        scores = self.normalized_scores(self.item_knn, history)[: len(self.catalog)]
        rows = np.flatnonzero(scores)
        return rows, scores[rows]


def select_top_k(rows: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the k best rows and their scores, given one score for each. Ties keep their order."""
    order = np.argsort(-scores, kind="stable")[:k]
    return rows[order], scores[order]
