"""Where the log has a say: how far it is trusted for a request, and which items it may lift.

What a log often chose is a good guess for the requests that it knows. It must not override one that it doesn't.
"""

import numpy as np

from ...engine.base import Engine
from ...grammar.parse import ParsedRequest
from ...text.tokens import extract_terms, split_words
from ..fusion import CandidateFeatures
from .index import LogIndex, LogMatch

FAMILIAR_CONVERSATIONS = 3
"""A word that more logged conversations have speaks for trusting the log, and one that fewer have against it."""
MAX_TRUST = 2.2
"""Log-odds of 9 to 1. The rest always goes to the request itself, so that a clear match keeps a place."""
_MAX_TRUST_PER_WORD = 1.0

# Over each of these ranges, a factor moves between 0 and 1 on a straight line.
_SORT_PERCENTILES = (0.5, 0.75)
_REFUSED_SIMILARITIES = (0.35, 0.55)
_CLEAR_TOPIC_COSINES = (0.45, 0.55)
_OFF_TOPIC_GAPS = (0.15, 0.35)
_SMALL_TALK_TRUSTS = (1.2, MAX_TRUST)


def drop_refused_words(request: str, parsed: ParsedRequest, engine: Engine) -> str:
    """Return the request less the titles and things that it refuses, which would find those who asked for them."""
    refused = [*engine.get_titles(engine.rows(parsed["disliked"])), *parsed["avoid"]]
    refused_terms = set(extract_terms(" ".join(refused)))
    if not refused_terms:
        return request
    return " ".join(word for word in split_words(request) if refused_terms.isdisjoint(extract_terms(word)))


def estimate_trust(index: LogIndex, match: LogMatch, parsed: ParsedRequest) -> float | None:
    """Return the log-odds that the log knows requests like this one, or None if the request has nothing to know.

    They go by how many conversations have each word of the free text, or else the best known of the named items.
    A request that the log has in other words is trusted like one known word.
    """
    for leaning in parsed["leanings"]:
        is_obscure = leaning["field"] is None and leaning["sign"] < 0
        is_extreme = leaning["field"] is not None and leaning["weight"] > 1
        if is_obscure or is_extreme:
            return -np.inf  # what is often chosen has no say in "obscure" or "the cheapest"
    if parsed["query"]:
        terms = dict.fromkeys(extract_terms(parsed["query"]))
        trust = sum(min(_weigh_cases(index, index.find_cases_with(term)), _MAX_TRUST_PER_WORD) for term in terms)
        if (by_meaning := _weigh_cases(index, match.paraphrases)) > 0:
            trust = max(trust, min(by_meaning, _MAX_TRUST_PER_WORD))
        return min(trust, MAX_TRUST)
    if match.named_rows:
        by_name = max(_weigh_cases(index, index.find_cases_that_named(row)) for row in match.named_rows)
        return min(_MAX_TRUST_PER_WORD + by_name, MAX_TRUST)
    return None


def compute_gates(
    engine: Engine,
    index: LogIndex,
    match: LogMatch,
    features: CandidateFeatures,
    parsed: ParsedRequest,
    trust: float | None,
) -> np.ndarray:
    """Return for each candidate how far the log's signals count, from 0 to 1.

    They are 0 for an item at the wrong end of "old" or "cheap", for one that is much like what the request refuses,
    and for one that is off a clear topic.
    """
    gates = np.ones(len(features.rows))
    for leaning in parsed["leanings"]:
        if leaning["field"]:
            percentiles = engine.percentile_ranks(leaning["field"], leaning["sign"])[features.rows]
            gates *= _ramp(percentiles, _SORT_PERCENTILES)
    for name in ("named_with_dislike", "avoided"):
        if name in features.signals:
            gates *= 1 - _ramp(features.signals[name], _REFUSED_SIMILARITIES)
    if trust is not None and "meaning" in features.signals:
        gates *= 1 - _measure_misfit(index, match, features, parsed["query"], trust)
    return gates


def _measure_misfit(
    index: LogIndex, match: LogMatch, features: CandidateFeatures, query: str, trust: float
) -> np.ndarray:
    """Return how surely each candidate is off the query's topic, from 0 to 1.

    An item is on the topic if its text is, or if it was repeatedly chosen for requests that have the query's rarest
    word, or that mean the same.
    """
    terms = extract_terms(query)
    cosines = features.signals["meaning"]
    is_topic = _ramp(cosines.max(), _CLEAR_TOPIC_COSINES) * (1 - _ramp(trust, _SMALL_TALK_TRUSTS))
    if not terms or not is_topic:
        return np.zeros(len(features.rows))
    with_rarest_word = min(map(index.find_cases_with, terms), key=index.count_conversations)
    chosen_rows = index.find_repeated_choices(np.union1d(with_rarest_word, match.paraphrases))
    return is_topic * _ramp(cosines.max() - cosines, _OFF_TOPIC_GAPS) * ~np.isin(features.rows, chosen_rows)


def _weigh_cases(index: LogIndex, cases: np.ndarray) -> float:
    return float(np.log((index.count_conversations(cases) + 0.5) / FAMILIAR_CONVERSATIONS))


def _ramp(values: np.ndarray | float, bounds: tuple[float, float]) -> np.ndarray:
    return np.asarray(np.interp(values, bounds, (0, 1)))
