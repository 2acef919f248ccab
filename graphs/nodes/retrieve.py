"""Retrieve and score candidates for a parsed request without a chat model: shield's fixed plan and its features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...recsys.scoring.fusion import (
    RECENT_FEEDBACK_COUNT,
    CandidateFeatures,
    UserTaste,
    compute_features,
    retrieve_by_preferences,
    retrieve_by_request,
)
from ...recsys.scoring.weights import Weights, resolve_weights
from ...tools.base import get_ids
from ...tools.context import ToolContext
from ...tools.toolkit import CATALOG_TOOLS
from ..runtime.run import Run
from ..state import State
from .request_log import look_up_request

FIRST_BLOCK_SIZE = 50
"""How many items are ranked from the first retrieval. Later ones come from `rank_next_block`."""
RETRIEVAL_DEPTH = 2 * FIRST_BLOCK_SIZE
SOFTMAX_TEMPERATURE = 0.1
"""An item that scores this much more than another is taken to be e times as likely to be the one wanted."""
_MAX_SEARCHED_RULES = 20
"""Only so many of the latest standing rules fetch candidates of their own. All rules filter and score."""
RetrievalPlan = list[tuple[str, dict[str, Any]]]
"""Calls of catalogue tools, each as its name and arguments."""


def build_fixed_plan(state: State) -> RetrievalPlan:
    """Return the calls that always run: for the request, standing rules, the explicit likes and the history."""
    parsed = state["reading"]
    assert parsed
    user_state = state["person"]
    calls: RetrievalPlan = []
    likings = [rule for rule in user_state["rules"] if rule["query"] or rule["liked"]]
    for request in (parsed, *likings[-_MAX_SEARCHED_RULES:]):
        if request["query"]:
            calls.append(("search", {"query": request["query"]}))
        if request["liked"]:
            calls.append(("similar", {"items": request["liked"]}))
    if user_state["likes"]:
        calls.append(("similar", {"items": user_state["likes"][-RECENT_FEEDBACK_COUNT:]}))
    calls.append(("rank", {}))
    return calls


def build_retrieval_context(run: Run) -> ToolContext:
    """Return the context in which shield's tools gather candidates."""
    return ToolContext(run.engine, run.allowed, RETRIEVAL_DEPTH, run.ranker_history())


def compute_evidence(
    retrieved: Sequence[str],
    state: State,
    run: Run,
    weights: Weights,
    generated: Sequence[str] = (),
    allowed: np.ndarray | None = None,
) -> CandidateFeatures | None:
    """Compute the ranking features of the retrieved items, and of others that fit the request.

    Args:
        retrieved: The ids that the tools found.
        state: The step's state, with a parsed request.
        run: The step's `Run`.
        weights: Used only to retrieve by the soft preferences.
        generated: The ids that IGD's model expects next, the likeliest first.
        allowed: The mask of the rows to choose from, if it is narrower than the run's.

    Returns:
        The features, or None if no candidate is allowed.
    """
    parsed = state["reading"]
    assert parsed
    user_state = state["person"]
    engine = run.engine
    allowed = run.allowed if allowed is None else allowed
    preferred_rows = retrieve_by_preferences(engine, [parsed, *user_state["rules"]], allowed, weights)
    found_rows = engine.rows(retrieved) + preferred_rows
    if state["ask"]["candidates"] is None:
        found_rows += retrieve_by_request(engine, parsed, allowed)
        # The ranker never returns the history's own items, though the request may allow them.
        found_rows += [row for row in run.ranker_history() if allowed[row]][-RETRIEVAL_DEPTH:]
    lookup = look_up_request(state, run)
    candidate_rows = dict.fromkeys(found_rows + (lookup.retrieve(allowed) if lookup else []))
    rows = np.array([row for row in candidate_rows if allowed[row]], dtype=int)
    if not len(rows):
        return None
    likes = engine.rows(item for item in user_state["likes"] if item not in parsed["disliked"])
    dislikes = engine.rows(user_state["dislikes"])
    taste = UserTaste(run.ranker_history(), likes, dislikes, user_state["rules"], engine.rows(generated))
    features = compute_features(engine, rows, parsed, taste, rows_are_given=state["ask"]["candidates"] is not None)
    return lookup.add_signals(features, found_rows) if lookup else features


def item_probabilities(evidence: CandidateFeatures | None, weights: Weights, size: int) -> np.ndarray:
    """Return the softmax of the candidates' scores, as an array over all `size` rows. Other rows get 0."""
    if not evidence:
        return np.zeros(size)
    scores = evidence.scores(weights)
    odds = np.exp((scores - scores.max()) / SOFTMAX_TEMPERATURE)
    return np.bincount(evidence.rows, weights=odds / odds.sum(), minlength=size)


def score_without_llm(state: State, run: Run) -> np.ndarray:
    """Return each row's probability by shield's scores with no chat model, for a method that needs a recommender's."""
    weights = resolve_weights(run.engine, run.resources.model_name)
    evidence = _run_fixed_plan(build_retrieval_context(run), state, run, weights)
    return item_probabilities(evidence, weights, len(run.engine))


def rank_next_block(state: State, run: Run, allowed: np.ndarray, size: int) -> list[int]:
    """Return up to `size` rows that continue a ranking, from the mask of those that it lacks.

    A parsed request is ranked by shield's scores. Any other is searched for, or else goes by the user's history.
    """
    engine = run.engine
    inputs = state["ask"]
    if state["reading"]:
        weights = resolve_weights(engine, run.resources.model_name)
        context = ToolContext(engine, allowed, 2 * size, run.ranker_history())
        evidence = _run_fixed_plan(context, state, run, weights)
        return evidence.rows[evidence.top_positions(weights, size)].tolist() if evidence else []
    if inputs["request"] and state["relevance"] == "meaning":
        return engine.search(inputs["request"], allowed, size)[0].tolist()
    return engine.rank(run.ranker_history(), allowed, size)[0].tolist()


def _run_fixed_plan(context: ToolContext, state: State, run: Run, weights: Weights) -> CandidateFeatures | None:
    retrieved = []
    for name, arguments in build_fixed_plan(state):
        retrieved += get_ids(CATALOG_TOOLS[name].function(context, **arguments))
    return compute_evidence(retrieved, state, run, weights, allowed=context.allowed)
