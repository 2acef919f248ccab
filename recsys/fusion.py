"""One score for each candidate, from everything that is known of what the user wants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from .engine import Engine
from .filters import values_of
from .grammar.reading import Reading
from .search import best

RECENT = 5
"""How many of the user's latest likes, and of their dislikes, are compared with each candidate."""


@dataclass(frozen=True)
class Weights:
    """Each signal runs from 0 to 1 on a fixed scale, not one stretched over the candidates. So a close match to the
    request outweighs popularity, and where nothing matches closely, popularity and history decide."""

    relevance: float = 1.0
    avoided: float = -0.4
    named: float = 1.0
    named_with_dislike: float = -0.4
    preferences: float = 0.3
    moods: float = 0.05
    against_moods: float = 0.1
    """For not being what a mood rules against: a comedy is seldom tense."""
    leanings: float = 0.3
    typicality: float = 0.09
    """For being mostly what was required: a plain comedy before a crime film with jokes."""
    history: float = 0.1
    recent_likes: float = 0.3
    recent_dislikes: float = -0.2
    popularity: float = 0.15
    rules: float = 0.25
    """The share of all the above that a standing rule's soft wishes get."""
    vote: float = 0.12
    """The most that a model's order can add."""


WEIGHTS = Weights()


@dataclass(frozen=True)
class Taste:
    """What is known of a user, as ids, oldest first."""

    history: Sequence[str] = ()
    likes: Sequence[str] = ()
    """Those that they told us of themselves."""
    dislikes: Sequence[str] = ()
    rules: Sequence[Reading] = ()


def fuse(engine: Engine, rows: np.ndarray, reading: Reading, taste: Taste, weights: Weights = WEIGHTS) -> np.ndarray:
    scores = _wishes(engine, rows, reading, weights)
    for rule in taste.rules:
        scores += weights.rules * _wishes(engine, rows, rule, weights)
    scores += weights.history * np.sqrt(engine.taste(engine.rows(taste.history))[rows])
    scores += weights.recent_likes * _likeness(engine, rows, taste.likes[-RECENT:])
    scores += weights.recent_dislikes * _likeness(engine, rows, taste.dislikes[-RECENT:])
    return scores + weights.popularity * engine.ranked(engine.popular, [])[rows]


def wished_for(engine: Engine, readings: Sequence[Reading], allowed: np.ndarray, k: int = 50) -> list[int]:
    """Candidates that no search would bring: the best by preferences and leanings, which are soft filters."""
    if not any(
        reading["preferences"] or reading["moods"] or reading["leanings"] or _typical(reading) for reading in readings
    ):
        return []
    tilt = np.sum([_tilt(engine, reading, WEIGHTS) for reading in readings], axis=0)
    return best(tilt + WEIGHTS.popularity * engine.ranked(engine.popular, []), allowed, k).tolist()


def _wishes(engine: Engine, rows: np.ndarray, reading: Reading, weights: Weights) -> np.ndarray:
    scores = weights.named * _likeness(engine, rows, reading["liked"])
    scores += weights.named_with_dislike * _likeness(engine, rows, reading["disliked"])
    if reading["query"]:
        scores += weights.relevance * engine.relevance(reading["query"], rows)
    if reading["avoid"]:
        scores += weights.avoided * engine.relevance(", ".join(reading["avoid"]), rows).clip(min=0)
    return scores + _tilt(engine, reading, weights)[rows]


def _tilt(engine: Engine, reading: Reading, weights: Weights) -> np.ndarray:
    scores = np.zeros(len(engine))
    for wish in reading["preferences"]:
        scores += weights.preferences * engine.meets(wish) / len(reading["preferences"])
    for hint in reading["moods"]:
        scores += (weights.against_moods if hint["op"] == "none" else weights.moods) * engine.meets(hint)
    if typical := _typical(reading):
        scores += weights.typicality * engine.typicality(typical)
    for leaning in reading["leanings"]:
        column = engine.catalog.numbers[leaning["field"]] if leaning["field"] else engine.dataset.interactions.fans
        standing = pl.Series(leaning["sign"] * column, nan_to_null=True).rank().to_numpy() / len(column)
        scores += weights.leanings * engine.with_outsiders(np.nan_to_num(standing))
    return scores


def _typical(reading: Reading) -> list[str]:
    """The values that stand for the request, unless it says more exactly what it is after."""
    wanted = [] if reading["query"] or reading["liked"] else reading["constraints"] + reading["moods"]
    return [value for wish in wanted if wish["op"] in ("any", "all") for value in values_of(wish)]


def _likeness(engine: Engine, rows: np.ndarray, ids: Sequence[str]) -> np.ndarray:
    """Halfway between being like the closest of the items and being like them all."""
    if not (anchors := engine.rows(ids)):
        return np.zeros(len(rows))
    each = engine.likeness(anchors, rows)
    return (each.max(axis=1) + each.mean(axis=1)) / 2
