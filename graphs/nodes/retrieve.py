"""What the tools alone make of a reading: shield's fixed plan, and the evidence on what it finds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...recsys.scoring.fusion import (
    RECENT_FEEDBACK_COUNT,
    CandidateFeatures,
    UserTaste,
    compute_features,
    retrieve_by_preferences,
)
from ...recsys.scoring.weights import Weights, resolve_weights
from ...tools.base import get_ids
from ...tools.context import ToolContext
from ...tools.toolkit import CATALOG_TOOLS
from ..runtime.run import Run
from ..state import State

RETRIEVAL_DEPTH = 100
SOFTMAX_TEMPERATURE = 0.1
"""An item that scores so much more than another is taken to be e times as likely to be the one wanted."""
RetrievalPlan = list[tuple[str, dict[str, Any]]]


def build_fixed_plan(state: State) -> RetrievalPlan:
    reading, person = state["reading"], state["person"]
    assert reading
    calls: RetrievalPlan = []
    for wish in (reading, *person["rules"]):
        calls += [("search", {"query": wish["query"]})] if wish["query"] else []
        calls += [("similar", {"items": wish["liked"]})] if wish["liked"] else []
    calls += [("similar", {"items": person["likes"][-RECENT_FEEDBACK_COUNT:]})] if person["likes"] else []
    return [*calls, ("rank", {})]


def build_retrieval_context(state: State, run: Run) -> ToolContext:
    """Return the context in which shield's tools gather candidates."""
    depth = max(RETRIEVAL_DEPTH, 2 * state["ask"]["k"])
    return ToolContext(run.engine, run.allowed, depth, run.ranker_history())


def compute_evidence(
    found: Sequence[str], state: State, run: Run, weights: Weights, generated: Sequence[str] = ()
) -> CandidateFeatures | None:
    """On what was found, and on the best by the soft filters. None if there is no candidate."""
    reading, person, engine = state["reading"], state["person"], run.engine
    assert reading
    candidates = engine.rows(found) + retrieve_by_preferences(engine, [reading, *person["rules"]], run.allowed, weights)
    rows = np.array([row for row in dict.fromkeys(candidates) if run.allowed[row]], dtype=int)
    if not len(rows):
        return None
    likes = engine.rows(item for item in person["likes"] if item not in reading["disliked"])
    taste = UserTaste(
        run.ranker_history(), likes, engine.rows(person["dislikes"]), person["rules"], engine.rows(generated)
    )
    return compute_features(engine, rows, reading, taste, given=state["ask"]["candidates"] is not None)


def item_probabilities(evidence: CandidateFeatures | None, weights: Weights, size: int) -> np.ndarray:
    """For each of so many rows, the chance that it is the one wanted: 0 if it is no candidate."""
    if not evidence:
        return np.zeros(size)
    scores = evidence.scores(weights)
    odds = np.exp((scores - scores.max()) / SOFTMAX_TEMPERATURE)
    return np.bincount(evidence.rows, odds / odds.sum(), size)


def score_without_llm(state: State, run: Run) -> np.ndarray:
    """The chances by shield's scores with no model, for a method that takes a recommender's scores as given."""
    context = build_retrieval_context(state, run)
    weights = resolve_weights(run.engine, run.resources.model_name)
    found = []
    for name, arguments in build_fixed_plan(state):
        found += get_ids(CATALOG_TOOLS[name].function(context, **arguments))
    return item_probabilities(compute_evidence(found, state, run, weights), weights, len(run.engine))
