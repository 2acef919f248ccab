"""The items that fit a request: those that `total` and `facets` count, and that a sort puts in order."""

import numpy as np

from ...recsys.engine.matching import match_keywords, match_query
from ...recsys.grammar.lexicon import to_word_key
from ...recsys.grammar.parse import ParsedRequest
from ..runtime.run import Run
from ..state import State

SIMILAR_ITEM_COUNT = 30
"""How many of the items most like the named ones fit."""
MIN_HINT_MATCHES = 10
"""A mood or a hedge narrows what fits if it leaves this many."""


def find_matches(state: State, run: Run) -> np.ndarray:
    """Return the mask of the allowed rows that are relevant to the request. It doesn't depend on the page."""
    inputs = state["ask"]
    engine = run.engine
    relevance = state["relevance"]
    if relevance == "slate":
        return run.allowed & ~engine.not_excluded_mask([state["slate"]])
    if state["reading"]:
        return match_parsed_request(state["reading"], run.allowed, state, run)
    goes_by_text = relevance != "none" and inputs["candidates"] is None
    if not inputs["request"] or not (goes_by_text or inputs["sort"]):
        return run.allowed
    if relevance == "keywords":
        return run.allowed & match_keywords(engine, inputs["request"])
    return run.allowed & match_query(engine, inputs["request"])


def match_parsed_request(parsed: ParsedRequest, allowed: np.ndarray, state: State, run: Run) -> np.ndarray:
    """Return the mask of the rows in `allowed` that are relevant to a request's words, hints and named items."""
    engine = run.engine
    if parsed["query"] and parsed.get("looked_up"):
        return allowed & ~engine.not_excluded_mask([parsed["looked_up"]])
    if any(earlier["code"] == "no_match" for earlier in state["notes"]):
        return np.zeros(len(engine), dtype=bool)
    matches = allowed
    if parsed["query"]:
        sources = [constraint.get("source", "") for constraint in parsed["constraints"]]
        matches = matches & match_query(engine, parsed["query"], to_word_key(" ".join(sources)))
    for hint in parsed["moods"] + parsed["preferences"]:
        narrowed = matches & engine.constraint_mask(hint)
        if narrowed.sum() >= MIN_HINT_MATCHES:
            matches = narrowed
    if anchors := engine.rows(parsed["liked"]):
        rows, _ = engine.find_similar(anchors, matches, SIMILAR_ITEM_COUNT)
        matches = np.zeros(len(engine), dtype=bool)
        matches[rows] = True
    return matches
