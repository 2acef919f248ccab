"""Baselines and IGD on many cases at once. The lists are their graphs' own, without the steps that plain cases skip."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ...graphs.nodes.memory import keep_last_per_key
from ...recsys.engine.base import Engine
from ...recsys.igd.settings import Decoding
from ...recsys.scoring import igd
from ...recsys.scoring.baselines import Ranking, RankingQuery, rank_with_baseline

T = TypeVar("T")
_MAX_BATCH_SCORES = 2**21
"""How many scores a batch may hold."""


def iter_batches(cases: Iterable[T], engine: Engine, most: int = 512) -> Iterator[list[T]]:
    rest = iter(cases)
    while batch := list(islice(rest, max(1, min(most, _MAX_BATCH_SCORES // len(engine))))):
        yield batch


def is_batchable(ask: Mapping[str, Any], engine: Engine) -> bool:
    """It names items by catalogue id alone, and has no filters, dislikes or history of its own."""
    named = [item for key in ("liked", "exclude", "candidates") for item in ask.get(key, ())]
    more = any(ask.get(key) for key in ("filters", "disliked", "history"))
    return not more and all(isinstance(item, str) and item in engine.catalog.rows for item in named)


def batch_rank(name: str, engine: Engine, asks: Sequence[Mapping[str, Any]], k: int, seed: int) -> list[Ranking]:
    return rank_with_baseline(name, engine, [_query(ask, engine) for ask in asks], k, seed)


def batch_decode(
    engine: Engine, asks: Sequence[Mapping[str, Any]], k: int, each: Sequence[Decoding], seed: int
) -> list[list[Ranking]]:
    return igd.rank_with_igd(engine, [_query(ask, engine) for ask in asks], k, each, seed)


def group_ignoring_alpha(arms: Mapping[str, Decoding]) -> Iterable[list[str]]:
    """The arms that differ only in alpha, whose searches read much the same nodes."""
    groups: dict[Decoding, list[str]] = {}
    for name, settings in arms.items():
        groups.setdefault(settings.model_copy(update={"alpha": 0}), []).append(name)
    return groups.values()


def _query(ask: Mapping[str, Any], engine: Engine) -> RankingQuery:
    user, liked = ask.get("user", "").strip(), engine.rows(ask.get("liked", ()))
    history = engine.dataset.interactions.history(user)
    opinions = keep_last_per_key([*zip(history.rows, history.opinions, strict=True), *((row, 1) for row in liked)])
    trail = list(opinions)
    allowed = np.full(len(engine), "candidates" not in ask)
    allowed[engine.rows(ask.get("candidates", ()))] = True
    allowed[trail + engine.rows(ask.get("exclude", ()))] = False
    return RankingQuery(
        ask.get("request", "").strip(), user, [row for row in trail if opinions[row] > 0], trail, allowed
    )
