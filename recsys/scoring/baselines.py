"""The baselines that an agent has to beat. Each scores many users at once."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from ...core.notes import Note, note
from ...core.options import ModelSettings
from ..catalog.timed_history import drop_rows_from
from ..engine.base import Engine
from ..rankers.base import Ranker
from ..rankers.ease import EaseSettings
from ..rankers.itemknn import ItemKnnSettings
from ..rankers.new_items import NewItemRanker
from ..rankers.registry import SEQUENCE_MODELS, import_settings_class, parse_sequence_settings
from ..retrieval.bm25 import K1, B, BM25Index
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows

RECENT_LIKE_COUNT = 5
"""With no request, the text baselines search for this many of the user's latest likes."""
HISTORY_BASELINES = ("popular", "itemknn", "ease", *SEQUENCE_MODELS)
"""The baselines that are rankers: they read nothing but a history."""


class DenseSettings(ModelSettings):
    """The settings of the baseline that searches by meaning."""

    title = "dense"

    likes: int = Field(default=RECENT_LIKE_COUNT, ge=1)
    """With no request, how many of the user's latest likes are searched for."""


class Bm25Settings(ModelSettings):
    """The settings of the baseline that searches by keywords."""

    title = "bm25"

    k1: float = Field(default=K1, ge=0)
    """How slowly a word's weight saturates as it is repeated."""
    b: float = Field(default=B, ge=0, le=1)
    """How much a passage's length counts against it."""
    likes: int = Field(default=RECENT_LIKE_COUNT, ge=1)
    """With no request, how many of the user's latest likes are searched for."""


_SETTINGS_CLASSES: dict[str, type[ModelSettings]] = {
    kind.title: kind for kind in (ItemKnnSettings, EaseSettings, Bm25Settings, DenseSettings)
}


@dataclass(frozen=True)
class RankingQuery:
    """What a baseline is told of one request and its user."""

    request: str
    user: str
    likes: Sequence[int]
    """The rows that the user liked, oldest first."""
    sequence: Sequence[int]
    """The rows of all their interactions, oldest first, as a sequence model reads them."""
    allowed: np.ndarray
    """A boolean mask of the rows that may be recommended."""


@dataclass(frozen=True)
class Ranking:
    """The recommended rows, best first, with their scores and any notes for the user."""

    rows: list[int]
    scores: list[float]
    notes: list[Note]


def find_settings_class(name: str) -> type[ModelSettings] | None:
    """Return the class of a baseline's settings, or None if it has none."""
    if name in SEQUENCE_MODELS:
        return import_settings_class(name)
    return _SETTINGS_CLASSES.get(name)


def load_baseline_ranker(name: str, engine: Engine, settings: Mapping[str, Any]) -> Ranker:
    """Return one of `HISTORY_BASELINES`, fitted with these of its settings changed.

    Raises:
        RecgraphError: A setting is wrong, or the sequence model is not trained for this data.
    """
    if name == "popular":
        return engine.popularity_ranker
    if name == "itemknn":
        return engine.load_item_knn(ItemKnnSettings(**settings))
    if name == "ease":
        return engine.rankers.load_or_fit_ease(EaseSettings(**settings))
    model = engine.rankers.require_sequence_model(name, parse_sequence_settings(name, settings))
    return NewItemRanker(model, engine.dataset, lambda: engine.dense_index)


def rank_with_baseline(
    name: str,
    engine: Engine,
    queries: Sequence[RankingQuery],
    k: int,
    seed: int,
    settings: Mapping[str, Any] | None = None,
) -> list[Ranking]:
    """Return a ranking for each query.

    Where a query lacks what the baseline needs, popularity stands in, and a note says so. Ties are
    broken by a seeded shuffle of the catalogue, so that a scorer that knows nothing gets chance.

    Args:
        name: "random", "popular", "itemknn", "ease", "bm25", "dense", or one of `SEQUENCE_MODELS`.
        engine: The data set to rank.
        queries: At least one.
        k: The most rows in a ranking.
        seed: Seeds the shuffle, and the random baseline.
        settings: Any fields of the class that `find_settings_class` returns.

    Raises:
        RecgraphError: A setting is wrong, or the sequence model is not trained for this data.
    """
    settings = settings or {}
    fallback_notes = [_check_inputs(name, engine, query) for query in queries]
    if name in SEQUENCE_MODELS and len(engine.dataset.interactions):
        load_baseline_ranker(name, engine, settings)  # even if every query falls back
    scorable = [query for query, fallback in zip(queries, fallback_notes, strict=True) if not fallback]
    baseline_scores = iter(_score_queries(name, engine, scorable, seed, settings) if scorable else ())
    popularity = engine.pad_for_external_items(engine.popularity_ranker.scores([]))
    shuffle = keyed_rng(seed).permutation(len(engine))

    rankings = []
    for query, fallback in zip(queries, fallback_notes, strict=True):
        if fallback:
            scores = popularity
            notes = [fallback]
        else:
            scores = next(baseline_scores)
            notes = []
        rankings.append(_select_best(scores, query.allowed, k, shuffle, notes))
    return rankings


def rank_with_ranker(
    ranker: Ranker, engine: Engine, queries: Sequence[RankingQuery], k: int, seed: int
) -> list[Ranking]:
    """Return a ranker's ranking for each query's whole sequence, even an empty one. Ties go as a baseline's do."""
    all_scores = _score_histories(ranker, engine, [query.sequence for query in queries])
    shuffle = keyed_rng(seed).permutation(len(engine))
    return [
        _select_best(scores, query.allowed, k, shuffle, []) for query, scores in zip(queries, all_scores, strict=True)
    ]


def keyed_rng(*key: object) -> np.random.Generator:
    """Return a generator that depends on the key alone: not on the process, nor on earlier draws."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()))


def no_history_note() -> Note:
    """Return the note that popularity stood in for a method that needs a history."""
    return note("no_history", "There is no history, so the list goes by popularity.")


def _check_inputs(name: str, engine: Engine, query: RankingQuery) -> Note | None:
    """Return a note on what the baseline lacks to score this query, or None if it lacks nothing."""
    if name == "random":
        return None
    if name in ("bm25", "dense"):
        if query.request or query.likes:
            return None
        return note("no_query", "There is no request or history, so the list goes by popularity.")
    if not len(engine.dataset.interactions):
        text = f"The data has no interactions for {name} to learn from, so the order is random."
        return note("no_history", text)
    history = query.sequence if name in SEQUENCE_MODELS else query.likes
    if name != "popular" and not _drop_external(engine, history):
        return no_history_note()
    base = engine.dataset.base
    if name == "ease" and (not len(base.interactions) or min(history) >= len(base.catalog)):
        return note(
            "no_history", "EASE was fitted before any item of the history came, so the list goes by popularity."
        )
    return None


def _drop_external(engine: Engine, rows: Sequence[int]) -> Sequence[int]:
    if not len(engine.external_items):
        return rows
    return drop_rows_from(rows, len(engine.catalog))


def _select_best(scores: np.ndarray, allowed: np.ndarray, k: int, shuffle: np.ndarray, notes: list[Note]) -> Ranking:
    rows = shuffle[top_k_rows(scores[shuffle], allowed[shuffle], k)]
    return Ranking(rows.tolist(), scores[rows].tolist(), notes)


def _score_queries(
    name: str, engine: Engine, queries: Sequence[RankingQuery], seed: int, settings: Mapping[str, Any]
) -> list[np.ndarray]:
    """Return, for each query, the baseline's score of every row."""
    if name == "random":
        return _score_random(engine, queries, seed)
    if name == "bm25":
        return _score_bm25(engine, queries, Bm25Settings(**settings))
    if name == "dense":
        return _score_dense(engine, queries, DenseSettings(**settings))
    histories = [query.sequence if name in SEQUENCE_MODELS else query.likes for query in queries]
    return _score_histories(load_baseline_ranker(name, engine, settings), engine, histories)


def _score_random(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    scores = []
    for query in queries:
        rng = keyed_rng(seed, query.request, query.user, list(map(int, query.sequence)))
        scores.append(rng.random(len(engine)))
    return scores


def _score_histories(ranker: Ranker, engine: Engine, histories: Sequence[Sequence[int]]) -> list[np.ndarray]:
    histories = [_drop_external(engine, history) for history in histories]
    if hasattr(ranker, "batch_scores"):
        return list(map(engine.pad_for_external_items, ranker.batch_scores(histories)))
    return [engine.pad_for_external_items(ranker.scores(history)) for history in histories]


def _score_bm25(engine: Engine, queries: Sequence[RankingQuery], settings: Bm25Settings) -> list[np.ndarray]:
    all_scores = []
    for query in queries:
        recent_likes = query.likes[-settings.likes :]
        text = query.request or " ".join(map(engine.format_passage, recent_likes))
        if len(engine.external_items):
            # The catalogue's index lacks external items, so the candidates get an index of their own.
            scores = np.zeros(len(engine))
            rows = np.flatnonzero(query.allowed)
            if len(rows):
                passages = map(engine.format_passage, rows.tolist())
                scores[rows] = BM25Index(BM25Index.build(passages, settings.k1, settings.b)).scores(text)
        else:
            scores = engine.load_bm25_index(settings.k1, settings.b).scores(text)
        all_scores.append(scores)
    return all_scores


def _score_dense(engine: Engine, queries: Sequence[RankingQuery], settings: DenseSettings) -> list[np.ndarray]:
    item_vectors = engine.dense_index.vectors
    if len(engine.external_items):
        external_rows = np.arange(len(item_vectors), len(engine))
        item_vectors = np.concatenate([item_vectors, engine.item_vectors(external_rows)])
    requests = [query.request for query in queries if query.request]
    request_vectors = iter(engine.encoder.encode(requests) if requests else ())
    scores = []
    for query in queries:
        if query.request:
            query_vector = next(request_vectors)
        else:
            query_vector = item_vectors[query.likes[-settings.likes :]].mean(axis=0)
        scores.append(cosine_similarity(item_vectors, query_vector))
    return scores
