"""One score for each candidate, from everything that is known of what the user wants."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..catalog.filters import constraint_values
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..retrieval.topk import top_k_rows
from .diversity import diversify_top_k
from .text_features import Signals, compute_avoidance_signals, compute_query_signals
from .weights import Weights

RECENT_FEEDBACK_COUNT = 5
"""How many of the user's latest likes, and of their dislikes, are compared with each candidate."""
GENERATED_TITLE_COUNT = 10
"""How many titles a tuned language model is asked for."""
STANDING_RULE_WEIGHT = 0.25
"""What a standing rule's soft wishes count for, beside the request's."""
_BLOCK = 65_536


@dataclass(frozen=True)
class UserTaste:
    """What is known of a user. Items are rows, oldest first."""

    sequence: Sequence[int] = ()
    """Their history, as the ranker reads it."""
    likes: Sequence[int] = ()
    """Those that they told us of themselves."""
    dislikes: Sequence[int] = ()
    standing_rules: Sequence[ParsedRequest] = ()
    generated_rows: Sequence[int] = ()
    """What a tuned language model expects of them next, the likeliest first."""


@dataclass(frozen=True)
class CandidateFeatures:
    """The candidates, and all that speaks for and against each. Only the weights are missing."""

    rows: np.ndarray
    titles: list[str]
    signals: Signals
    query: str
    keeps_ranker_order: bool
    """Whether the ranker's order is to stand."""
    score_offsets: np.ndarray
    """Added whatever the weights are."""

    def scores(self, weights: Weights) -> np.ndarray:
        return self.score_offsets + fuse_signals(self.signals, weights)

    def top_positions(self, weights: Weights, size: int) -> np.ndarray:
        return top_k_rows(self.scores(weights), np.ones(len(self.rows), dtype=bool), size)

    def with_signals(self, signals: Signals, positions: np.ndarray) -> "CandidateFeatures":
        """With signals that were taken for some candidates only, and are 0 for the others."""
        spread = {name: np.bincount(positions, own, len(self.rows)) for name, own in signals.items()}
        return replace(self, signals=self.signals | spread)

    def select_slate(self, weights: Weights, k: int) -> list[tuple[int, float]]:
        """The best k rows, and their scores."""
        scores = self.scores(weights)
        if self.keeps_ranker_order:
            picked = [(at, float(scores[at])) for at in self.top_positions(weights, k).tolist()]
        else:
            picked = diversify_top_k(self.titles, scores, k, wanted=self.query)
        return [(int(self.rows[at]), score) for at, score in picked]


def fuse_signals(signals: Signals, weights: Weights) -> np.ndarray:
    return np.sum([getattr(weights, name) * signal for name, signal in signals.items()], axis=0)


def compute_features(
    engine: Engine, rows: np.ndarray, reading: ParsedRequest, taste: UserTaste, given: bool = False
) -> CandidateFeatures:
    """`given` says that the rows are the caller's candidates."""
    parts = [(1.0, _wishes(engine, rows, reading, given))]
    # item-kNN knows little from a few likes, so what the user tells us is then compared with each candidate too.
    deferring = bool(not parts[0][1] and taste.sequence and (engine.rankers.load_or_train("sasrec") or not taste.likes))
    parts += [(STANDING_RULE_WEIGHT, _wishes(engine, rows, rule, given)) for rule in taste.standing_rules]
    signals = _likeness("recent_dislikes", engine, rows, taste.dislikes[-RECENT_FEEDBACK_COUNT:])
    if taste.sequence:
        signals["history"] = _standing(engine, taste.sequence, rows)
    if taste.generated_rows:
        standing = {
            row: 1 - np.log(rank) / np.log(GENERATED_TITLE_COUNT + 1)
            for rank, row in enumerate(taste.generated_rows, 1)
        }
        signals["generated"] = np.array([standing.get(row, 0.0) for row in rows.tolist()])
    if not deferring:
        signals |= _likeness("recent_likes", engine, rows, taste.likes[-RECENT_FEEDBACK_COUNT:])
        signals["popularity"] = engine.popularity[rows]
    for share, wishes in parts:
        signals |= {name: signals.get(name, 0) + share * own for name, own in wishes.items()}
    return CandidateFeatures(rows, engine.get_titles(rows), signals, reading["query"], deferring, np.zeros(len(rows)))


def retrieve_by_preferences(
    engine: Engine, readings: Sequence[ParsedRequest], allowed: np.ndarray, weights: Weights, k: int = 50
) -> list[int]:
    """Candidates that no search would bring: the best by preferences and leanings, which are soft filters."""
    if not (tilting := [reading for reading in readings if _tilt(engine, reading, np.zeros(0, int))]):
        return []
    rows = np.flatnonzero(allowed)
    scores = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        tilts = np.sum([fuse_signals(_tilt(engine, reading, block), weights) for reading in tilting], axis=0)
        scores[start : start + _BLOCK] = tilts + weights.popularity * engine.popularity[block]
    return rows[top_k_rows(scores, np.ones(len(rows), bool), k)].tolist()


def _wishes(engine: Engine, rows: np.ndarray, reading: ParsedRequest, given: bool) -> Signals:
    signals = _likeness("named", engine, rows, engine.rows(reading["liked"]))
    signals |= _likeness("named_with_dislike", engine, rows, engine.rows(reading["disliked"]))
    signals |= compute_query_signals(engine, rows, reading["query"], given) if reading["query"] else {}
    signals |= compute_avoidance_signals(engine, rows, reading["avoid"]) if reading["avoid"] else {}
    return signals | _tilt(engine, reading, rows)


def _tilt(engine: Engine, reading: ParsedRequest, rows: np.ndarray) -> Signals:
    """The soft filters."""
    preferences, moods = reading["preferences"], reading["moods"]
    each = {
        "preferences": [engine.constraint_mask(wish)[rows] / len(preferences) for wish in preferences],
        "moods": [engine.constraint_mask(hint)[rows] for hint in moods if hint["op"] != "none"],
        "against_moods": [engine.constraint_mask(hint)[rows] for hint in moods if hint["op"] == "none"],
        "typicality": [engine.facet_vectors.typicality(typical, rows)] if (typical := _typical(reading)) else [],
        "leanings": [
            own["weight"] * engine.percentile_ranks(own["field"], own["sign"])[rows] for own in reading["leanings"]
        ],
    }
    return {name: np.sum(parts, axis=0, dtype=float) for name, parts in each.items() if parts}


def _standing(engine: Engine, history: Sequence[int], rows: np.ndarray) -> np.ndarray:
    """From 1 for the best to 0 for the worst, by the logarithm of the rank, which has one shape for every ranker."""
    return 1 - np.log(engine.rank_positions(history, rows)) / np.log(max(len(engine), 2))


def _typical(reading: ParsedRequest) -> list[str]:
    """The values that stand for the request, unless it says more exactly what it is after."""
    wanted = [] if reading["query"] or reading["liked"] else reading["constraints"] + reading["moods"]
    return [value for wish in wanted if wish["op"] in ("any", "all") for value in constraint_values(wish)]


def _likeness(name: str, engine: Engine, rows: np.ndarray, anchors: Sequence[int]) -> Signals:
    """Halfway between being like the closest of the anchors and being like them all."""
    if not anchors:
        return {}
    each = engine.similarity(anchors, rows)
    return {name: (each.max(axis=1) + each.mean(axis=1)) / 2}
