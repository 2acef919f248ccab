"""Gathering the evidence on each candidate, and weighing it."""

from ....core.errors import RecgraphError
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.text_features import compute_nli_signals
from ....recsys.scoring.weights import DEFAULT_WEIGHTS, Weights, resolve_weights
from ...nodes.retrieve import compute_evidence
from ...runtime.run import Run, Update, step
from .llm_rerank import RERANK_DEPTH, add_llm_vote
from .state import ShieldState


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    weights = resolve_weights(run.engine, run.resources.model_name)
    return select_slate(collect_evidence(state, run, weights), weights, state, run)


def select_slate(evidence: CandidateFeatures | None, weights: Weights, state: ShieldState, run: Run) -> Update:
    slate = evidence.select_slate(weights, state["ask"]["k"]) if evidence else []
    return {"slate": run.engine.ids(row for row, _ in slate), "scores": [score for _, score in slate]}


@step
def return_evidence(state: ShieldState, run: Run) -> Update:
    return {"evidence": collect_evidence(state, run, DEFAULT_WEIGHTS)}


def collect_evidence(state: ShieldState, run: Run, weights: Weights) -> CandidateFeatures | None:
    """The weights choose only whom the costly judges look at. None if there is no candidate."""
    ask, reading, person, engine = state["ask"], state["reading"], state["person"], run.engine
    assert reading
    if not (evidence := compute_evidence(state["slate"], state, run, weights, state["generated"])):
        return None
    rows, given = evidence.rows, ask["candidates"] is not None
    if evidence.keeps_ranker_order or len(rows) == 1:
        return evidence
    if given and (reading["query"] or reading["avoid"]):
        head = evidence.top_positions(weights, RERANK_DEPTH)
        try:
            evidence = evidence.with_signals(compute_nli_signals(engine, rows[head], reading), head)
        except RecgraphError as error:
            run.note("not_verified", f"The candidates were ranked without the verifier. {error}")
    if run.has_model and (ask["request"] or person["history"]):
        evidence = add_llm_vote(evidence, weights, state, run)
    return evidence
