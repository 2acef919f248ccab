"""Whether a catalogue has anything that a request's free text asks for, and the note that says if not.

No threshold on the cosine can tell: in a shop, "lawn mower" is as near to a hair trimmer as "my feet
are cold" is to slippers. So a logistic regression weighs five measures.
"""

from dataclasses import replace

import numpy as np

from ...core.notes import Note, note
from ...core.text import truncate
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..text.tokens import STOP_WORDS, split_words
from .relevance import TextMatch, build_text_query, match_text, ramp

COEFFICIENTS = {
    "intercept": 9.6,
    "nearness": -21.8,
    "function_words": -2.8,
    "has_all_keywords": -3.3,
    "has_descriptions": -2.3,
    "answers_need": -9.4,
}
"""The log-odds that nothing is relevant, as `benchmarks/fit_no_match.py` prints them."""
NO_MATCH_PROBABILITY = 0.7
WEAK_MATCH_PROBABILITY = 0.35
SURE_COSINE = 0.65
"""One item this near is a match, however far the others are."""
_ALL_KEYWORDS_RANGE = (0.6, 0.9)
_MAX_NEAREST_COUNT = 10
_CANDIDATES_PER_NEAREST = 10
_MAX_QUOTE_LENGTH = 60


def check_relevance(engine: Engine, rows: np.ndarray, parsed: ParsedRequest, rows_are_given: bool) -> list[Note]:
    """Return a `no_match` or `weak_match` note if none of the candidates seems to fit the request's free text.

    A request that also names a value, a mood or an item is answered in part, and so gets `weak_match`
    at most. It gets none if its text has no topic, as in "a comedy for my birthday".
    """
    if not parsed["query"] or not len(rows):
        return []
    if parsed.get("looked_up") or parsed.get("languages"):  # an id is matched exactly, and the fit is for English
        return []
    query = build_text_query(engine, parsed, rows_are_given)
    if query.is_guided and not query.topic:
        return []
    if query.is_guided and query.is_for_works:  # or the "comedy" of its query would be near every comedy
        query = replace(query, vector=engine.encoder.encode_one(query.topic))
    probability = estimate_irrelevance(measure_match(engine, match_text(engine, rows, query)))
    quote = truncate(query.topic if query.is_guided else query.text, _MAX_QUOTE_LENGTH)
    if query.is_guided:
        if probability < NO_MATCH_PROBABILITY:
            return []
        return [note("weak_match", f"No item seems to match “{quote}”, so the list goes by the rest of the request.")]
    if probability >= NO_MATCH_PROBABILITY:
        return [note("no_match", f"No item seems to match “{quote}”. The list has only what is nearest in meaning.")]
    if probability >= WEAK_MATCH_PROBABILITY:
        return [note("weak_match", f"No item is a close match for “{quote}”, so the list may not be what you want.")]
    return []


def measure_match(engine: Engine, match: TextMatch) -> dict[str, float]:
    """Return the measures that `COEFFICIENTS` weighs.

    `nearness` is the mean cosine of the nearest few items, since one alone may be near by chance.
    `function_words` tells a sentence from the name of a thing: a sentence is further from every
    item's text, answerable or not.
    """
    cosines = np.sort(match.nearness)
    nearest_count = min(len(cosines) // _CANDIDATES_PER_NEAREST + 1, _MAX_NEAREST_COUNT)
    if cosines[-1] >= SURE_COSINE:
        nearest_count = 1
    words = split_words(match.query.sentence)[1:]  # an opening "a" makes no sentence
    return {
        "intercept": 1.0,
        "nearness": float(cosines[-nearest_count:].mean()),
        "function_words": float(np.log1p(sum(word in STOP_WORDS for word in words))),
        "has_all_keywords": float(ramp(match.word_shares.max(), _ALL_KEYWORDS_RANGE)),
        "has_descriptions": float(bool(engine.catalog.prose_columns)),
        "answers_need": float(match.use_scores.max()),
    }


def estimate_irrelevance(measures: dict[str, float]) -> float:
    """Return the probability that nothing is relevant, from the result of `measure_match`."""
    log_odds = sum(COEFFICIENTS[name] * value for name, value in measures.items())
    return float(1 / (1 + np.exp(-log_odds)))
