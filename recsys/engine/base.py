"""A data set with its indexes: everything that the tools compute, in row numbers."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ...core.cache import Once
from ...core.neural.encoder import Encoder
from ...core.neural.nli import Verifier
from ..catalog.facets import Facets
from ..catalog.item_view import Items
from ..data.dataset import Dataset
from ..grammar.vocabulary import Vocabulary
from ..igd.registry import Generators
from ..index_store import Arrays
from ..rankers.base import Ranker
from ..rankers.itemknn import HALF_LIFE, ItemKnn
from ..rankers.popular import Popular
from ..rankers.registry import Rankers
from ..retrieval.bm25 import LexicalIndex
from ..retrieval.dense import DenseIndex, cosines
from ..retrieval.indexes import TextIndexes
from ..retrieval.topk import best
from ..text.postings import times_in
from ..text.titles import TitleIndex

KEYWORD_SHARE = 0.3
"""BM25's weight beside the cosine's 1. Both run from 0 to 1, but the cosines of short texts seldom pass 0.6."""
POPULAR_SHARE = 0.01


class Engine(Items):
    """Each index is built or loaded at first use."""

    def __init__(self, dataset: Dataset, encoder: Encoder, folder: Path, models: Path, verifier: Verifier) -> None:
        super().__init__(dataset.catalog)
        self.dataset, self.encoder, self.verifier = dataset, encoder, verifier
        self.text = TextIndexes(self.catalog, encoder, folder)
        self.models = models
        """The folder of what has been trained for this data set."""
        self.rankers = Rankers(dataset, folder, models)
        self.generators = Generators(dataset, folder, models)
        self._once = Once()

    def passages(self, rows: Iterable[int]) -> list[str]:
        own = self.text.passages
        return [own[row] if row < len(own) else self.passage(row) for row in rows]

    def look_up(self, text: str) -> list[int]:
        """The rows that an id or a typed title may mean, the likeliest first."""
        return self.rows([text]) or self.titles.find(text)

    def vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        own = self.dense.vectors
        if not len(self.outsiders):
            return own[rows]
        return np.array([own[row] if row < len(own) else self.encoder.vector(self.passage(row)) for row in rows])

    def relevance(self, query: str, rows: np.ndarray) -> np.ndarray:
        """How well each row fits a text, by meaning and by keywords."""
        if rows.max(initial=0) < len(self.catalog):
            keywords = self.lexical.scores(query, rows)
        else:
            keywords = LexicalIndex(LexicalIndex.build(self.passages(rows))).scores(query)
        return cosines(self.vectors(rows), self.encoder.vector(query)) + KEYWORD_SHARE * keywords

    def search(self, query: str, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that fit a text best, and their scores."""
        allowed, depth = allowed[: len(self.catalog)], max(k, 100)
        keywords = self.lexical.scores(query)
        by_meaning = self.dense.nearest(self.encoder.vector(query), allowed, depth)
        rows = np.union1d(by_meaning, best(keywords, allowed & (keywords > 0), depth))
        return top_of(rows, self.relevance(query, rows), k)

    def likeness(self, anchors: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Rows by anchors: how alike each pair is, from 0 to 1, in text, facets, people and fans."""
        parts = [cosines(self.vectors(rows), self.vectors(anchors)).clip(min=0)]
        if self.catalog.facets:
            parts.append(0.6 * cosines(self.facets.vectors(rows), self.facets.vectors(np.array(anchors))))
        if self.catalog.people:
            parts.append(0.3 * np.transpose([self._shares_people(anchor, rows) for anchor in anchors]))
        if len(self.dataset.interactions):
            parts.append(0.7 * np.transpose([self._shared_fans([anchor], rows) for anchor in anchors]))
        return np.sum(parts, axis=0) / min(len(parts), 3)

    def similar(self, anchors: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that are most like the anchors, and their scores."""
        allowed, depth = allowed[: len(self.catalog)].copy(), max(k, 100)
        allowed[[anchor for anchor in anchors if anchor < len(allowed)]] = False
        liked, together = self._liked_with(anchors)
        by_meaning = self.dense.nearest(self.vectors(anchors).mean(axis=0), allowed, depth)
        rows = np.union1d(by_meaning, liked[best(together, allowed[liked], depth)])
        return top_of(rows, self.likeness(anchors, rows).mean(axis=1), k)

    def ranked(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """A ranker's score for every row, scaled from 0 to 1."""
        scores = ranker.scores([row for row in history if row < len(self.catalog)])
        return self.with_outsiders((scores - scores.min()) / (np.ptp(scores) or 1))

    def taste(self, history: Sequence[int]) -> np.ndarray:
        """How well every row follows a history, from 0 to 1: by the ranker, or by text where nobody shares it."""
        scores = self.ranked(self.ranker, history)
        if len(history) and not scores.any():
            centre = self.vectors(history[-HALF_LIFE:]).mean(axis=0)
            every = self.vectors(np.arange(len(self))) if len(self.outsiders) else self.dense.vectors
            return cosines(every, centre).clip(min=0)
        return scores

    def following(self, history: Sequence[int]) -> np.ndarray:
        """The platform's scores. Popularity stands in where there is no history, and breaks item-kNN's ties."""
        if len(history) and self.rankers.sasrec:
            return self.taste(history)
        return (self.taste(history) if len(history) else 0) + POPULAR_SHARE * self.popularity

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.following(history)
        rows = best(scores, allowed, k)
        return rows, scores[rows]

    def places(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """For each row, how many follow the history at least as well."""
        scores = self.following(history)
        return len(scores) - np.searchsorted(np.sort(scores), scores[rows])

    @property
    def popularity(self) -> np.ndarray:
        """For every row, from 0 to 1."""
        scale = partial(self.ranked, self.popular, [])
        return scale() if len(self.outsiders) else self._once("popularity", scale)

    def ranks_by(self, field: str | None, sign: int) -> np.ndarray:
        """Every row's rank, from 0 to 1, in a number column or else by its fans."""

        def build() -> np.ndarray:
            column = self.catalog.numbers[field] if field else self.dataset.interactions.fans
            return np.nan_to_num(pl.Series(sign * column, nan_to_null=True).rank().to_numpy() / len(column))

        return self.with_outsiders(self._once(("ranks", field, sign), build))

    @property
    def ranker(self) -> Ranker:
        """The best ranker that this data set has."""
        return self.rankers.sasrec or self.item_knn

    @property
    def popular(self) -> Popular:
        return self.rankers.popular

    @property
    def item_knn(self) -> ItemKnn:
        return self.rankers.item_knn

    @property
    def dense(self) -> DenseIndex:
        return self.text.dense

    @property
    def lexical(self) -> LexicalIndex:
        return self.text.lexical

    @property
    def titles(self) -> TitleIndex:
        catalog, events = self.catalog, self.dataset.interactions

        def arrays() -> Arrays:
            return TitleIndex.build(catalog.shown(catalog.titles, "titles"))

        def build() -> TitleIndex:
            return TitleIndex(catalog.kept("titles", ["title"], arrays), catalog.numbers.get("year"), events.fans)

        return self._once("titles", build)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._once("vocabulary", lambda: Vocabulary(self.catalog, self.titles, self.dataset.interactions.fans))

    @property
    def facets(self) -> Facets:
        return self._once("facets", lambda: Facets(self.catalog))

    def _shares_people(self, anchor: int, rows: np.ndarray) -> np.ndarray:
        shares = np.zeros(len(rows))
        for field in self.catalog.people:
            for person in self.item(anchor).cell(field):
                shares += 0.5 * times_in(self.catalog.values[field][person], rows)
        return shares.clip(max=1)

    def _shared_fans(self, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
        return self.ranked(self.item_knn, history)[rows]

    def _liked_with(self, history: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The catalogue's rows that item-kNN scores above its least, in order, and those scores."""
        scores = self.ranked(self.item_knn, history)[: len(self.catalog)]
        return (rows := np.flatnonzero(scores)), scores[rows]


def top_of(rows: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")[:k]
    return rows[order], scores[order]
