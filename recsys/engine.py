"""A data set with its indexes: everything that the tools compute, in row numbers."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from ..core.neural.encoder import Encoder
from ..core.neural.verifier import Verifier
from ..core.once import Once
from .catalog import Item
from .data.dataset import Dataset
from .filters import Constraint, fields_of, meets
from .fitted import Rankers
from .grammar.vocabulary import Vocabulary
from .igd.generators import Generators
from .rankers import HALF_LIFE, ItemKnn, Popular, Ranker
from .search import DenseIndex, LexicalIndex, best, cosines
from .texts import TextIndexes
from .titles import TitleIndex

KEYWORD_SHARE = 0.3
"""BM25's weight beside the cosine's 1. Both run from 0 to 1, but the cosines of short texts seldom pass 0.6."""


class Engine:
    """Each index is built or loaded at first use.

    Rows past the catalogue's end are outsiders: candidates that one request brought, and the catalogue lacks.
    """

    def __init__(self, dataset: Dataset, encoder: Encoder, folder: Path, models: Path, verifier: Verifier) -> None:
        self.dataset, self.catalog, self.encoder = dataset, dataset.catalog, encoder
        self.outsiders = self.catalog.alongside([])
        self._exact: Sequence[Constraint] = ()
        self.verifier = verifier
        self.text = TextIndexes(self.catalog, encoder, folder)
        self.models = models
        """The folder of what has been trained for this data set."""
        self.rankers = Rankers(dataset, folder, models)
        self.generators = Generators(dataset, folder, models)
        self._once = Once()

    def including(self, outsiders: Sequence[Mapping[str, Any]], exact: Sequence[Constraint] = ()) -> "Engine":
        """A view that shares this engine's indexes. An outsider has only text, so it gets the benefit of the doubt
        on other columns, except from the `exact` constraints."""
        if not outsiders:
            return self
        view = copy(self)
        view.outsiders, view._exact = self.catalog.alongside(outsiders), exact
        return view

    def __len__(self) -> int:
        return len(self.catalog) + len(self.outsiders)

    def rows(self, ids: Iterable[str]) -> list[int]:
        """The rows of those ids that are known."""
        own, other, size = self.catalog.rows, self.outsiders.rows, len(self.catalog)
        return [own[i] if i in own else size + other[i] for i in ids if i in own or i in other]

    def ids(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.ids, len(self.catalog)
        return [own[row] if row < size else self.outsiders.ids[row - size] for row in rows]

    def titles_of(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.titles, len(self.catalog)
        return [own[row] if row < size else self.outsiders.titles[row - size] for row in rows]

    def item(self, row: int) -> Item:
        size = len(self.catalog)
        return self.catalog.item(row) if row < size else self.outsiders.item(row - size)

    def passage(self, row: int, year: bool = False) -> str:
        return (self.catalog if row < len(self.catalog) else self.outsiders).passage(self.item(row), year)

    def passages(self, rows: Iterable[int]) -> list[str]:
        own = self.text.passages
        return [own[row] if row < len(own) else self.passage(row) for row in rows]

    def look_up(self, text: str) -> list[int]:
        """The rows that an id or a typed title may mean, the likeliest first."""
        return self.rows([text]) or self.titles.find(text)

    def meets(self, constraint: Constraint) -> np.ndarray:
        own = meets(self.catalog, constraint)
        if not len(self.outsiders):
            return own
        if self.can_check_outsiders(constraint):
            return np.concatenate([own, meets(self.outsiders, constraint)])
        if constraint["op"] == "none":  # at least their text must not say so
            return np.concatenate([own, meets(self.outsiders, {**constraint, "field": ["title", "description"]})])
        return np.concatenate([own, np.full(len(self.outsiders), constraint not in self._exact)])

    def can_check_outsiders(self, constraint: Constraint) -> bool:
        catalog = self.catalog
        return all(catalog.kinds[field] == "text" and field not in catalog.dates for field in fields_of(constraint))

    def allowed(self, constraints: Iterable[Constraint], excluded: Iterable[str] = ()) -> np.ndarray:
        mask = np.ones(len(self), dtype=bool)
        for constraint in constraints:
            mask &= self.meets(constraint)
        mask[self.rows(excluded)] = False
        return mask

    def vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        own = self.dense.vectors
        if not len(self.outsiders):
            return own[rows]
        return np.array([own[row] if row < len(own) else self.encoder.vector(self.passage(row)) for row in rows])

    def relevance(self, query: str, rows: np.ndarray) -> np.ndarray:
        """How well each row fits a text, by meaning and by keywords."""
        if rows.max(initial=0) < len(self.catalog):
            keywords = self.lexical.scores(query)[rows]
        else:
            keywords = LexicalIndex(self.passages(rows)).scores(query)
        return cosines(self.vectors(rows), self.encoder.vector(query)) + KEYWORD_SHARE * keywords

    def search(self, query: str, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that fit a text best, and their scores."""
        allowed, depth = allowed[: len(self.catalog)], max(k, 100)
        keywords = self.lexical.scores(query)
        by_meaning = self.dense.nearest(self.encoder.vector(query), allowed, depth)
        rows = np.union1d(by_meaning, best(keywords, allowed & (keywords > 0), depth))
        return _top(rows, self.relevance(query, rows), k)

    def likeness(self, anchors: Sequence[int], rows: np.ndarray) -> np.ndarray:
        """Rows by anchors: how alike each pair is, from 0 to 1, in text, facets, people and fans."""
        parts = [cosines(self.vectors(rows), self.vectors(anchors)).clip(min=0)]
        if self.catalog.facets:
            labels = self.with_outsiders(self._labels)
            parts.append(0.6 * cosines(labels[rows], labels[list(anchors)]))
        if self.catalog.people:
            parts.append(0.3 * np.transpose([self._shares_people(anchor)[rows] for anchor in anchors]))
        if len(self.dataset.interactions):
            fans = [self.ranked(self.item_knn, [anchor])[rows] for anchor in anchors]
            parts.append(0.7 * np.transpose(fans))
        return np.sum(parts, axis=0) / min(len(parts), 3)

    def typicality(self, values: Sequence[str]) -> np.ndarray:
        """How much of every row's facets these values make up, from 0 to 1."""
        columns = [value in values for facet in self.catalog.facets for value in self.catalog.values[facet]]
        return self.with_outsiders(np.linalg.norm(self._labels[:, np.array(columns, dtype=bool)], axis=1))

    def similar(self, anchors: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The k allowed catalogue rows that are most like the anchors, and their scores."""
        allowed, depth = allowed[: len(self.catalog)].copy(), max(k, 100)
        allowed[[anchor for anchor in anchors if anchor < len(allowed)]] = False
        together = self.ranked(self.item_knn, anchors)[: len(allowed)]
        by_meaning = self.dense.nearest(self.vectors(anchors).mean(axis=0), allowed, depth)
        rows = np.union1d(by_meaning, best(together, allowed & (together > 0), depth))
        return _top(rows, self.likeness(anchors, rows).mean(axis=1), k)

    def ranked(self, ranker: Ranker, history: Sequence[int]) -> np.ndarray:
        """A ranker's score for every row, scaled from 0 to 1."""
        scores = ranker.scores([row for row in history if row < len(self.catalog)])
        return self.with_outsiders((scores - scores.min()) / (np.ptp(scores) or 1))

    def taste(self, history: Sequence[int]) -> np.ndarray:
        """How well every row follows a history, from 0 to 1: by the ranker, or by text where nobody shares it."""
        scores = self.ranked(self.ranker, history)
        if len(history) and not scores.any():
            centre = self.vectors(history[-HALF_LIFE:]).mean(axis=0)
            return cosines(self.vectors(np.arange(len(self))), centre).clip(min=0)
        return scores

    def following(self, history: Sequence[int]) -> np.ndarray:
        """The platform's scores. Popularity stands in where there is no history, and breaks item-kNN's ties."""
        if len(history) and self.rankers.sasrec:
            return self.taste(history)
        return (self.taste(history) if len(history) else 0) + 0.01 * self.ranked(self.popular, [])

    def rank(self, history: Sequence[int], allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.following(history)
        rows = best(scores, allowed, k)
        return rows, scores[rows]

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
        return self._once("titles", lambda: TitleIndex(catalog.titles, catalog.numbers.get("year"), events.fans))

    @property
    def vocabulary(self) -> Vocabulary:
        return self._once("vocabulary", lambda: Vocabulary(self.catalog, self.titles, self.dataset.interactions.fans))

    @property
    def _labels(self) -> np.ndarray:
        """Each item's facets as a unit vector, in which a rare value weighs more than a common one."""

        def build() -> np.ndarray:
            groups = [rows for facet in self.catalog.facets for rows in self.catalog.values[facet].values()]
            labels = np.zeros((len(self.catalog), len(groups)), dtype=np.float32)
            for column, rows in enumerate(groups):
                labels[rows, column] = np.log1p(len(labels) / len(rows))
            return labels / np.linalg.norm(labels, axis=1, keepdims=True).clip(min=1e-9)

        return self._once("labels", build)

    def _shares_people(self, row: int) -> np.ndarray:
        shares = np.zeros(len(self))
        for field in self.catalog.people:
            for person in self.item(row).cell(field):
                shares[self.catalog.values[field][person]] += 0.5
        return shares.clip(max=1)

    def with_outsiders(self, own: np.ndarray) -> np.ndarray:
        """A figure for each catalogue row, and then their mean for each outsider: nothing is known of those."""
        if not len(self.outsiders):
            return own
        return np.concatenate([own, np.repeat(own.mean(axis=0)[None], len(self.outsiders), axis=0)])


def _top(rows: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-scores, kind="stable")[:k]
    return rows[order], scores[order]
