"""The plain methods that an agent has to beat. Each scores many users at once."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.notes import Note, note
from ..engine.base import Engine
from ..rankers.registry import SEQUENCE_MODELS
from ..retrieval.bm25 import BM25Index
from ..retrieval.dense import cosine_similarity
from ..retrieval.topk import top_k_rows

RECENT_LIKE_COUNT = 5
"""With no request, the text baselines search for this many of the user's latest likes."""


@dataclass(frozen=True)
class RankingQuery:
    """Items are rows, oldest first."""

    request: str
    user: str
    likes: Sequence[int]
    sequence: Sequence[int]
    allowed: np.ndarray


@dataclass(frozen=True)
class Ranking:
    rows: list[int]
    scores: list[float]
    notes: list[Note]


def rank_with_baseline(name: str, engine: Engine, queries: Sequence[RankingQuery], k: int, seed: int) -> list[Ranking]:
    """Ties are broken by a seeded shuffle of the catalogue, so that a scorer that knows nothing gets chance."""
    gaps = [_gap(name, engine, query) for query in queries]
    if name in SEQUENCE_MODELS and len(engine.dataset.interactions):
        engine.rankers.require_sequence_model(name)
    able = [query for query, gap in zip(queries, gaps, strict=True) if not gap]
    scored = iter(_SCORERS[name](engine, able, seed) if able else ())
    popularity, shuffle = _popular(engine, queries[:1], seed)[0], keyed_rng(seed).permutation(len(engine))
    rankings = []
    for query, gap in zip(queries, gaps, strict=True):
        scores = popularity if gap else next(scored)
        rows = shuffle[top_k_rows(scores[shuffle], query.allowed[shuffle], k)]
        rankings.append(Ranking(rows.tolist(), scores[rows].tolist(), [gap] if gap else []))
    return rankings


def keyed_rng(*key: object) -> np.random.Generator:
    """Random numbers that depend on the key alone: not on the process, nor on what was drawn before."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()))


def no_history_note() -> Note:
    return note("no_history", "There is no history, so the list goes by popularity.")


def _gap(name: str, engine: Engine, query: RankingQuery) -> Note | None:
    """What the baseline needs and hasn't got. Popularity then stands in."""
    if name == "random":
        return None
    if name in ("bm25", "dense"):
        lacking = not query.request and not query.likes
        return note("no_query", "There is no request or history, so the list goes by popularity.") if lacking else None
    if not len(engine.dataset.interactions):
        return note("no_history", f"The data has no interactions for {name} to learn from, so the order is random.")
    if name != "popular" and not _own(engine, query.sequence if name in SEQUENCE_MODELS else query.likes):
        return no_history_note()
    return None


def _own(engine: Engine, rows: Sequence[int]) -> Sequence[int]:
    return [row for row in rows if row < len(engine.catalog)] if len(engine.external_items) else rows


def _random(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    return [keyed_rng(seed, q.request, q.user, list(map(int, q.sequence))).random(len(engine)) for q in queries]


def _popular(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    return [engine.pad_for_external_items(engine.rankers.popular.scores([]))] * len(queries)


def _itemknn(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    return [
        engine.pad_for_external_items(engine.rankers.item_knn.scores(_own(engine, query.likes))) for query in queries
    ]


def _ease(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    scores = engine.rankers.load_or_fit_ease().batch_scores([_own(engine, query.likes) for query in queries])
    return [engine.pad_for_external_items(each) for each in scores]


def _sequential(name: str, engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    model = engine.rankers.require_sequence_model(name)
    return [
        engine.pad_for_external_items(each) for each in model.batch_scores([_own(engine, q.sequence) for q in queries])
    ]


def _bm25(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    texts = [
        query.request or " ".join(map(engine.format_passage, query.likes[-RECENT_LIKE_COUNT:])) for query in queries
    ]
    if not len(engine.external_items):
        return [engine.bm25_index.scores(text) for text in texts]
    # The catalogue's index lacks the outsiders, so the candidates get one of their own.
    scores = [np.zeros(len(engine)) for _ in queries]
    for own, query, text in zip(scores, queries, texts, strict=True):
        if len(rows := np.flatnonzero(query.allowed)):
            own[rows] = BM25Index(BM25Index.build(map(engine.format_passage, rows.tolist()))).scores(text)
    return scores


def _dense(engine: Engine, queries: Sequence[RankingQuery], seed: int) -> list[np.ndarray]:
    items = engine.dense_index.vectors
    if len(engine.external_items):
        items = np.concatenate([items, engine.item_vectors(np.arange(len(items), len(engine)))])
    requests = [query.request for query in queries if query.request]
    encoded = iter(engine.encoder.encode(requests) if requests else ())
    return [
        cosine_similarity(items, next(encoded) if q.request else items[q.likes[-RECENT_LIKE_COUNT:]].mean(axis=0))
        for q in queries
    ]


_SCORERS: dict[str, Callable[[Engine, Sequence[RankingQuery], int], list[np.ndarray]]] = {
    "random": _random,
    "popular": _popular,
    "itemknn": _itemknn,
    "ease": _ease,
    "bm25": _bm25,
    "dense": _dense,
    **{name: partial(_sequential, name) for name in SEQUENCE_MODELS},
}
