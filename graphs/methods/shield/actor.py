"""Compute each candidate's ranking features (its evidence), and rank by their weighted sum."""

from ....core.errors import RecgraphError
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.no_match import check_relevance
from ....recsys.scoring.request_log.features import describe_log_evidence
from ....recsys.scoring.text_features import compute_nli_signals
from ....recsys.scoring.weights import DEFAULT_WEIGHTS, Weights, resolve_weights
from ...nodes.diets import count_items_to_rank
from ...nodes.exact_order import apply_exact_order
from ...nodes.retrieve import compute_evidence
from ...runtime.run import Run, Update, step
from .llm_rerank import RERANK_DEPTH, add_llm_vote
from .state import ShieldState


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    """Rank the candidates with the weights for this data set and model."""
    weights = resolve_weights(run.engine, run.resources.model_name)
    return select_slate(collect_evidence(state, run, weights), weights, state, run)


def select_slate(evidence: CandidateFeatures | None, weights: Weights, state: ShieldState, run: Run) -> Update:
    """Return the state update that holds the k best candidates and their scores."""
    slate = evidence.select_slate(weights, count_items_to_rank(state)) if evidence else []
    ranking = {"slate": run.engine.ids(row for row, _ in slate), "scores": [score for _, score in slate]}
    additions = describe_log_evidence(evidence, [row for row, _ in slate])
    return apply_exact_order(ranking, state, run) | {"reason_additions": additions}


@step
def return_evidence(state: ShieldState, run: Run) -> Update:
    """Output the features in the place of a ranking, for fitting the weights."""
    return {"evidence": collect_evidence(state, run, DEFAULT_WEIGHTS)}


def collect_evidence(state: ShieldState, run: Run, weights: Weights) -> CandidateFeatures | None:
    """Return the candidates' features, or None if there is no candidate.

    The weights aren't applied here. They only choose which candidates the NLI model and the LLM score.
    """
    inputs = state["ask"]
    parsed = state["reading"]
    assert parsed
    evidence = compute_evidence(state["slate"], state, run, weights, state["generated"])
    if not evidence:
        return None
    run.add_notes(check_relevance(run.engine, evidence.rows, parsed, inputs["candidates"] is not None))
    if evidence.keeps_ranker_order or len(evidence.rows) == 1:
        return evidence
    if inputs["candidates"] is not None and (parsed["query"] or parsed["avoid"]):
        top = evidence.top_positions(weights, RERANK_DEPTH)
        try:
            signals = compute_nli_signals(run.engine, evidence.rows[top], parsed)
            evidence = evidence.with_signals(signals, top)
        except RecgraphError as error:
            run.note("not_verified", f"The candidates were ranked without the verifier. {error}")
    if run.has_model and (inputs["request"] or state["person"]["history"]):
        evidence = add_llm_vote(evidence, weights, state, run)
    return evidence
