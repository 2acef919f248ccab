"""Gathering the evidence on each candidate, and weighing it."""

from ....core.errors import RecgraphError
from ....recsys.scoring.fusion import Evidence
from ....recsys.scoring.text_features import verified
from ....recsys.scoring.weights import SHIPPED, Weights, serving
from ...nodes.retrieve import evidence_on
from ...runtime.run import Run, Update, step
from .llm_rerank import HEAD, with_vote
from .state import ShieldState


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    weights = serving(run.engine, run.resources.model_name)
    return slate_of(evidence_of(state, run, weights), weights, state, run)


def slate_of(evidence: Evidence | None, weights: Weights, state: ShieldState, run: Run) -> Update:
    slate = evidence.slate(weights, state["ask"]["k"]) if evidence else []
    return {"slate": run.engine.ids(row for row, _ in slate), "scores": [score for _, score in slate]}


@step
def show_evidence(state: ShieldState, run: Run) -> Update:
    return {"evidence": evidence_of(state, run, SHIPPED)}


def evidence_of(state: ShieldState, run: Run, weights: Weights) -> Evidence | None:
    """The weights choose only whom the costly judges look at. None if there is no candidate."""
    ask, reading, person, engine = state["ask"], state["reading"], state["person"], run.engine
    assert reading
    if not (evidence := evidence_on(state["slate"], state, run, weights, state["generated"])):
        return None
    rows, given = evidence.rows, ask["candidates"] is not None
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
