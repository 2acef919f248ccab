"""Gathering the evidence on each candidate, and weighing it."""

import numpy as np

from ....core.errors import RecgraphError
from ....recsys.fusion import Evidence, Taste, gather, wished_for
from ....recsys.relevance import verified
from ....recsys.weights import SHIPPED, Weights, serving
from ...run import Run, Update, step
from .state import ShieldState
from .vote import HEAD, with_vote


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    weights = serving(run.engine, run.resources.model_name)
    evidence = evidence_of(state, run, weights)
    slate = evidence.slate(weights, state["ask"]["k"]) if evidence else []
    return {"slate": run.engine.ids(row for row, _ in slate), "scores": [score for _, score in slate]}


@step
def show_evidence(state: ShieldState, run: Run) -> Update:
    return {"evidence": evidence_of(state, run, SHIPPED)}


def evidence_of(state: ShieldState, run: Run, weights: Weights) -> Evidence | None:
    """The weights choose only whom the costly judges look at. None if there is no candidate."""
    ask, reading, person, engine = state["ask"], state["reading"], state["person"], run.engine
    assert reading
    found = engine.rows(state["slate"]) + wished_for(engine, [reading, *person["rules"]], run.allowed, weights)
    rows = np.array([row for row in dict.fromkeys(found) if run.allowed[row]], dtype=int)
    if not len(rows):
        return None
    given = ask["candidates"] is not None
    likes = [item for item in person["likes"] if item not in reading["disliked"]]
    dislikes, generated = engine.rows(person["dislikes"]), engine.rows(state["generated"])
    taste = Taste(run.trail, engine.rows(likes), dislikes, person["rules"], generated)
    evidence = gather(engine, rows, reading, taste, given)
    if evidence.deferring or len(rows) == 1:
        return evidence
    if given and (reading["query"] or reading["avoid"]):
        head = evidence.head(weights, HEAD)
        try:
            evidence = evidence.adding(verified(engine, rows[head], reading), head)
        except RecgraphError as error:
            run.note("not_verified", f"The candidates were ranked without the verifier. {error}")
    if run.has_model and (ask["request"] or person["history"]):
        evidence = with_vote(evidence, weights, state, run)
    return evidence
