"""The baselines that an agent has to beat. Each scores many users at once."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.notes import Note, note
from ..catalog.timed_history import drop_rows_from
from ..engine.base import Engine
from ..rankers.new_items import NewItemRanker
from ..rankers.registry import SEQUENCE_MODELS
from ..retrieval.bm25 import BM25Index
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows

RECENT_LIKE_COUNT = 5
"""With no request, the text baselines search for this many of the user's latest likes."""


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


def rank_with_baseline(name: str, engine: Engine, queries: Sequence[RankingQuery], k: int, seed: int) -> list[Ranking]:
    """Return a ranking for each query.

    Where a query lacks what the baseline needs, popularity stands in, and a note says so. Ties are
    broken by a seeded shuffle of the catalogue, so that a scorer that knows nothing gets chance.

    Args:
        name: "random", "popular", "itemknn", "ease", "bm25", "dense", or one of `SEQUENCE_MODELS`.
        engine: The data set to rank.
        queries: At least one.
        k: The most rows in a ranking.
        seed: Seeds the shuffle, and the random baseline.

    Raises:
        RecgraphError: The sequence model is not trained for this data.
    """
    fallback_notes = [_check_inputs(name, engine, query) for query in queries]
    if name in SEQUENCE_MODELS and len(engine.dataset.interactions):
        engine.rankers.require_sequence_model(name)  # even if every query falls back
    scorable = [query for query, fallback in zip(queries, fallback_notes, strict=True) if not fallback]
    baseline_scores = iter(_SCORERS[name](engine, scorable, seed) if scorable else ())
    popularity = _score_popular(engine, queries[:1], seed)[0]
    shuffle = keyed_rng(seed).permutation(len(engine))

    rankings = []
    for query, fallback in zip(queries, fallback_notes, strict=True):
        if fallback:
            scores = popularity
            notes = [fallback]
        else:
            scores = next(baseline_scores)
            notes = []
        rows = shuffle[top_k_rows(scores[shuffle], query.allowed[shuffle], k)]
        rankings.append(Ranking(rows.tolist(), scores[rows].tolist(), notes))
    return rankings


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


def _score_random(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    scores = []
    for query in queries:
        rng = keyed_rng(seed, query.request, query.user, list(map(int, query.sequence)))
        scores.append(rng.random(len(engine)))
    return scores


def _score_popular(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    return [engine.pad_for_external_items(engine.popularity_ranker.scores([]))] * len(queries)


def _score_itemknn(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    model = engine.item_knn
    histories = [_drop_external(engine, query.likes) for query in queries]
    return [engine.pad_for_external_items(model.scores(history)) for history in histories]


def _score_ease(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    model = engine.rankers.load_or_fit_ease()
    histories = [_drop_external(engine, query.likes) for query in queries]
    return [engine.pad_for_external_items(scores) for scores in model.batch_scores(histories)]


def _score_sequential(name: str, engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    model = NewItemRanker(engine.rankers.require_sequence_model(name), engine.dataset, lambda: engine.dense_index)
    sequences = [_drop_external(engine, query.sequence) for query in queries]
    return [engine.pad_for_external_items(scores) for scores in model.batch_scores(sequences)]


def _score_bm25(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    all_scores = []
    for query in queries:
        recent_likes = query.likes[-RECENT_LIKE_COUNT:]
        text = query.request or " ".join(map(engine.format_passage, recent_likes))
        if len(engine.external_items):
            # The catalogue's index lacks external items, so the candidates get an index of their own.
            scores = np.zeros(len(engine))
            rows = np.flatnonzero(query.allowed)
            if len(rows):
                index = BM25Index(BM25Index.build(map(engine.format_passage, rows.tolist())))
                scores[rows] = index.scores(text)
        else:
            scores = engine.bm25_index.scores(text)
        all_scores.append(scores)
    return all_scores


def _score_dense(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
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
            query_vector = item_vectors[query.likes[-RECENT_LIKE_COUNT:]].mean(axis=0)
        scores.append(cosine_similarity(item_vectors, query_vector))
    return scores


_SCORERS: dict[str, Callable[[Engine, Sequence[RankingQuery], int], list[np.ndarray]]] = {
    "random": _score_random,
    "popular": _score_popular,
    "itemknn": _score_itemknn,
    "ease": _score_ease,
    "bm25": _score_bm25,
    "dense": _score_dense,
    **{name: partial(_score_sequential, name) for name in SEQUENCE_MODELS},
}
"""By baseline, the function that returns a score for every row, for each query."""
