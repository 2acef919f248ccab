"""Score fusion: the signals for each candidate, from the request and the user, and their sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..catalog.filters import constraint_values
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..retrieval.topk import top_k_rows
from .diversity import diversify_top_k
from .relevance import TextMatch, build_text_query, match_text, retrieve_by_text
from .text_features import Signals, compute_avoidance_signals, compute_query_signals
from .weights import DEFAULT_WEIGHTS, Weights

RECENT_FEEDBACK_COUNT = 5
"""How many of the user's latest likes, and of their dislikes, are compared with each candidate."""
GENERATED_TITLE_COUNT = 10
"""How many titles a tuned language model is asked for."""
STANDING_RULE_WEIGHT = 0.25
"""The weight of a standing rule's signals, beside the request's 1."""
TASTE_SIGNALS = ("history", "generated", "recent_likes", "popularity")
"""These say nothing of the request, so they count only as far as an item fits it."""
NAMED_MISFIT_LOSS = 0.5
"""The share of `named` that an item loses for missing the topic. It keeps the rest, since a likeness
to the named items is some evidence of a topic that its text doesn't show."""
_FIT_AGAINST_MOOD = 0.25
_FIT_WITHOUT_MOOD = 0.6
_BLOCK_SIZE = 65_536


@dataclass(frozen=True)
class UserTaste:
    """What is known of a user. Items are rows, oldest first."""

    sequence: Sequence[int] = ()
    """Their history, as the ranker reads it."""
    likes: Sequence[int] = ()
    """The items that they said they like."""
    dislikes: Sequence[int] = ()
    standing_rules: Sequence[ParsedRequest] = ()
    """The rules that they gave for all their requests."""
    generated_rows: Sequence[int] = ()
    """What a tuned language model expects of them next, the likeliest first."""


@dataclass(frozen=True)
class CandidateFeatures:
    """The candidates with their signals, ready to be scored under any weights.

    A position is an index into `rows`, and so into `titles` and each signal.
    """

    rows: np.ndarray
    titles: list[str]
    signals: Signals
    query: str
    keeps_ranker_order: bool
    """Whether the ranker's order is to stand, so that the list is not diversified."""
    score_offsets: np.ndarray
    """Added to the scores whatever the weights are."""

    def scores(self, weights: Weights) -> np.ndarray:
        """Return each candidate's fused score."""
        return self.score_offsets + fuse_signals(self.signals, weights)

    def top_positions(self, weights: Weights, size: int) -> np.ndarray:
        """Return the positions of the `size` best candidates, best first."""
        return top_k_rows(self.scores(weights), np.ones(len(self.rows), dtype=bool), size)

    def with_signals(self, signals: Signals, positions: np.ndarray) -> "CandidateFeatures":
        """Return a copy with signals that were computed only for `positions`, and are 0 elsewhere."""
        merged = dict(self.signals)
        for name, values in signals.items():
            merged[name] = np.bincount(positions, weights=values, minlength=len(self.rows))
        return replace(self, signals=merged)

    def select_slate(self, weights: Weights, k: int) -> list[tuple[int, float]]:
        """Return the k best (row, score) pairs, diversified unless the ranker's order stands."""
        scores = self.scores(weights)
        if self.keeps_ranker_order:
            positions = self.top_positions(weights, k).tolist()
            picks = [(position, float(scores[position])) for position in positions]
        else:
            picks = diversify_top_k(self.titles, scores, k, query=self.query)
        return [(int(self.rows[position]), score) for position, score in picks]


def fuse_signals(signals: Signals, weights: Weights) -> np.ndarray:
    """Return the weighted sum of the signals, for each candidate."""
    return np.sum([getattr(weights, name) * signal for name, signal in signals.items()], axis=0)


def compute_features(
    engine: Engine, rows: np.ndarray, parsed: ParsedRequest, taste: UserTaste, rows_are_given: bool = False
) -> CandidateFeatures:
    """Compute the signals of some candidates.

    Args:
        engine: The data set.
        rows: The candidates.
        parsed: The request.
        taste: What is known of the user.
        rows_are_given: Whether the caller supplied the candidates, as opposed to retrieval.
    """
    match = _match_query(engine, rows, parsed, rows_are_given)
    request_signals = _compute_request_signals(engine, rows, parsed, match, rows_are_given)
    keeps_ranker_order = False
    if not request_signals and taste.sequence:
        # Item-kNN knows little from a few likes, so they are then compared with each candidate too.
        keeps_ranker_order = engine.ranks_sequences or not taste.likes
    weighted_signals = [(1.0, request_signals)]
    for rule in taste.standing_rules:
        rule_match = _match_query(engine, rows, rule, rows_are_given)
        rule_signals = _compute_request_signals(engine, rows, rule, rule_match, rows_are_given)
        weighted_signals.append((STANDING_RULE_WEIGHT, rule_signals))

    signals: Signals = {}
    if taste.dislikes:
        recent_dislikes = taste.dislikes[-RECENT_FEEDBACK_COUNT:]
        signals["recent_dislikes"] = _score_similarity(engine, rows, recent_dislikes)
    if taste.sequence:
        signals["history"] = _score_history_rank(engine, rows, taste.sequence)
    if taste.generated_rows:
        signals["generated"] = _score_generated_rank(rows, taste.generated_rows)
    if not keeps_ranker_order:
        if taste.likes:
            recent_likes = taste.likes[-RECENT_FEEDBACK_COUNT:]
            signals["recent_likes"] = _score_similarity(engine, rows, recent_likes)
        signals["popularity"] = engine.popularity[rows]
    for weight, source_signals in weighted_signals:
        for name, values in source_signals.items():
            signals[name] = signals.get(name, 0) + weight * values
    return CandidateFeatures(
        rows=rows,
        titles=engine.get_titles(rows),
        signals=_gate_by_fit(signals, match, _measure_mood_fit(engine, rows, parsed)),
        query=parsed["query"],
        keeps_ranker_order=keeps_ranker_order,
        score_offsets=np.zeros(len(rows)),
    )


def score_search_results(engine: Engine, rows: np.ndarray, parsed: ParsedRequest, rows_are_given: bool) -> np.ndarray:
    """Score rows by a request's query alone, with the shipped weights."""
    match = _match_query(engine, rows, parsed, rows_are_given)
    if not match:
        return np.zeros(len(rows))
    return fuse_signals(compute_query_signals(engine, rows, match, rows_are_given), DEFAULT_WEIGHTS)


def retrieve_by_request(engine: Engine, parsed: ParsedRequest, allowed: np.ndarray, k: int = 50) -> list[int]:
    """Retrieve the rows that fit a request and that a search for its query or its named items may miss.

    They are those that match its whole sentence, its tags or its reviews, and those that are like the
    named items and also in its mood. Each source gives at most k.
    """
    rows = []
    if parsed["query"]:
        rows += retrieve_by_text(engine, build_text_query(engine, parsed), allowed, k)
    if parsed["liked"] and parsed["moods"]:
        in_mood = allowed & engine.allowed_mask(parsed["moods"])
        similar_rows, _ = engine.find_similar(engine.rows(parsed["liked"]), in_mood, k)
        rows += similar_rows.tolist()
    return rows


def retrieve_by_preferences(
    engine: Engine, requests: Sequence[ParsedRequest], allowed: np.ndarray, weights: Weights, k: int = 50
) -> list[int]:
    """Retrieve the rows that do best by soft filters and popularity, which no search would bring.

    Args:
        engine: The data set.
        requests: The request and any standing rules, whose soft filters are summed.
        allowed: A boolean mask of the rows to choose from.
        weights: The weights of the signals.
        k: The most rows to return.

    Returns:
        The rows, best first, or an empty list if no request has a soft filter.
    """
    no_rows = np.zeros(0, int)
    requests = [parsed for parsed in requests if _compute_soft_signals(engine, no_rows, parsed)]
    if not requests:
        return []
    rows = np.flatnonzero(allowed)
    scores = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        all_signals = (_compute_soft_signals(engine, rows[block], parsed) for parsed in requests)
        soft_scores = np.sum([fuse_signals(signals, weights) for signals in all_signals], axis=0)
        scores[block] = soft_scores + weights.popularity * engine.popularity[rows[block]]
    return rows[top_k_rows(scores, np.ones(len(rows), bool), k)].tolist()


def _match_query(engine: Engine, rows: np.ndarray, parsed: ParsedRequest, rows_are_given: bool) -> TextMatch | None:
    if not parsed["query"] or not len(rows):
        return None
    return match_text(engine, rows, build_text_query(engine, parsed, rows_are_given))


def _measure_mood_fit(engine: Engine, rows: np.ndarray, parsed: ParsedRequest) -> np.ndarray:
    """Return how far each row is in the request's moods, as a share of the best row's fit."""
    fit = np.ones(len(rows))
    for mood in parsed["moods"]:
        fit_if_unmet = _FIT_AGAINST_MOOD if mood["op"] == "none" else _FIT_WITHOUT_MOOD
        fit *= np.where(engine.constraint_mask(mood)[rows], 1, fit_if_unmet)
    return fit / (fit.max(initial=0) or 1)


def _gate_by_fit(signals: Signals, match: TextMatch | None, mood_fit: np.ndarray) -> Signals:
    """Scale what the user tends to like by each row's fit to what they ask for now."""
    misfit = match.misfit if match else 0
    gates = dict.fromkeys(TASTE_SIGNALS, mood_fit * (1 - misfit))
    gates["named"] = mood_fit * (1 - NAMED_MISFIT_LOSS * misfit)
    return {name: values * gates.get(name, 1) for name, values in signals.items()}


def _compute_request_signals(
    engine: Engine, rows: np.ndarray, parsed: ParsedRequest, match: TextMatch | None, rows_are_given: bool
) -> Signals:
    """Return the signals of a request or a standing rule. `match` is that of its query, if it has one."""
    signals: Signals = {}
    liked_rows = engine.rows(parsed["liked"])
    if liked_rows:
        signals["named"] = _score_similarity(engine, rows, liked_rows)
    disliked_rows = engine.rows(parsed["disliked"])
    if disliked_rows:
        signals["named_with_dislike"] = _score_similarity(engine, rows, disliked_rows)
    if match:
        signals |= compute_query_signals(engine, rows, match, rows_are_given)
    if parsed["avoid"]:
        signals |= compute_avoidance_signals(engine, rows, parsed["avoid"])
    return signals | _compute_soft_signals(engine, rows, parsed)


def _compute_soft_signals(engine: Engine, rows: np.ndarray, parsed: ParsedRequest) -> Signals:
    """Return the signals of the soft filters: preferences, moods, typicality and sort preferences."""
    # The order of the names is the order in which `fuse_signals` adds them up.
    terms: dict[str, list[np.ndarray]] = {
        "preferences": [],
        "moods": [],
        "against_moods": [],
        "typicality": [],
        "leanings": [],
    }
    preferences = parsed["preferences"]
    for preference in preferences:
        terms["preferences"].append(engine.constraint_mask(preference)[rows] / len(preferences))
    for mood in parsed["moods"]:
        name = "against_moods" if mood["op"] == "none" else "moods"
        terms[name].append(engine.constraint_mask(mood)[rows])
    typical_values = _get_typical_values(parsed)
    if typical_values:
        terms["typicality"].append(engine.facet_vectors.typicality(typical_values, rows))
    for sort_preference in parsed["leanings"]:
        percentiles = engine.percentile_ranks(sort_preference["field"], sort_preference["sign"])
        terms["leanings"].append(sort_preference["weight"] * percentiles[rows])
    return {name: np.sum(arrays, axis=0, dtype=float) for name, arrays in terms.items() if arrays}


def _get_typical_values(parsed: ParsedRequest) -> list[str]:
    """Return the values that the request asks for, unless a query or a named item says more."""
    if parsed["query"] or parsed["liked"]:
        return []
    values = []
    for constraint in parsed["constraints"] + parsed["moods"]:
        if constraint["op"] in ("any", "all"):
            values += constraint_values(constraint)
    return values


def _score_history_rank(engine: Engine, rows: np.ndarray, history: Sequence[int]) -> np.ndarray:
    """Score rows from 1 for the ranker's best to 0 for its worst.

    The score goes by the logarithm of the rank, which has the same shape for every ranker.
    """
    return 1 - np.log(engine.rank_positions(history, rows)) / np.log(max(len(engine), 2))


def _score_generated_rank(rows: np.ndarray, generated_rows: Sequence[int]) -> np.ndarray:
    """Score rows by the logarithm of their rank among the generated ones: 1 for the first, 0 if absent."""
    scores = {}
    for rank, row in enumerate(generated_rows, 1):
        scores[row] = 1 - np.log(rank) / np.log(GENERATED_TITLE_COUNT + 1)
    return np.array([scores.get(row, 0.0) for row in rows.tolist()])


def _score_similarity(engine: Engine, rows: np.ndarray, anchors: Sequence[int]) -> np.ndarray:
    """Return the average of each row's highest and its mean similarity to the anchors."""
    similarities = engine.similarity(anchors, rows)
    return (similarities.max(axis=1) + similarities.mean(axis=1)) / 2
