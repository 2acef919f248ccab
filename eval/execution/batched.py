"""Baselines, users' rankers and IGD on many requests at once. The lists are those that their graphs give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ...graphs.nodes.intake import read_request_time
from ...graphs.nodes.memory import keep_last_per_key
from ...graphs.runtime.rankers import rank_queries
from ...recsys.catalog.timed_history import attach_times
from ...recsys.engine.base import Engine
from ...recsys.igd.settings import Decoding
from ...recsys.scoring import igd
from ...recsys.scoring.baselines import Ranking, RankingQuery

T = TypeVar("T")
_MAX_BATCH_SCORES = 2**21
"""How many scores a batch may hold: its requests times the catalogue's items."""


def iter_batches(requests: Iterable[T], engine: Engine, max_size: int = 512) -> Iterator[list[T]]:
    """Yield the requests in batches, which are smaller for a larger catalogue."""
    size = max(1, min(max_size, _MAX_BATCH_SCORES // len(engine)))
    remaining = iter(requests)
    while batch := list(islice(remaining, size)):
        yield batch


def is_batchable(inputs: Mapping[str, Any], engine: Engine) -> bool:
    """Return whether a request names items by catalogue id alone, and has no filters, dislikes or history."""
    if any(inputs.get(key) for key in ("filters", "disliked", "history")):
        return False
    items = [item for key in ("liked", "exclude", "candidates") for item in inputs.get(key, ())]
    return all(isinstance(item, str) and item in engine.catalog.rows for item in items)


def batch_rank(
    name: str,
    engine: Engine,
    requests: Sequence[Mapping[str, Any]],
    k: int,
    seed: int,
    options: Mapping[str, Any] | None = None,
) -> list[Ranking]:
    """Return the ranking of a baseline or a user's ranker for each batchable request, given `Context.options`."""
    return rank_queries(name, engine, [_build_query(inputs, engine) for inputs in requests], k, seed, options)


def batch_decode(
    engine: Engine, requests: Sequence[Mapping[str, Any]], k: int, decodings: Sequence[Decoding], seed: int
) -> list[list[Ranking]]:
    """Return, for each batchable request, IGD's ranking under each of the decodings."""
    return igd.rank_with_igd(engine, [_build_query(inputs, engine) for inputs in requests], k, decodings, seed)


def _build_query(inputs: Mapping[str, Any], engine: Engine) -> RankingQuery:
    user = inputs.get("user", "").strip()
    history = engine.dataset.interactions.history(user)
    new_likes = engine.rows(inputs.get("liked", ()))
    sequence = history.rows + new_likes
    opinions = history.opinions + [1] * len(new_likes)
    if len(set(sequence)) < len(sequence):
        latest = keep_last_per_key(zip(sequence, opinions, strict=True))
        sequence, opinions = list(latest), list(latest.values())
    likes = [row for row, opinion in zip(sequence, opinions, strict=True) if opinion > 0]
    sequence = attach_times(sequence, history, read_request_time(inputs))
    allowed = np.full(len(engine), "candidates" not in inputs)
    allowed[engine.rows(inputs.get("candidates", ()))] = True
    allowed[sequence + engine.rows(inputs.get("exclude", ()))] = False
    return RankingQuery(inputs.get("request", "").strip(), user, likes, sequence, allowed)
