"""Compute each candidate's ranking features (its evidence), rank by their weighted sum, and let a judge review that."""

from typing import Any

from langgraph.graph import StateGraph

from ....core.errors import RecgraphError
from ....recsys.scoring.fusion import CandidateFeatures
from ....recsys.scoring.no_match import check_relevance
from ....recsys.scoring.request_log.features import describe_log_evidence
from ....recsys.scoring.text_features import compute_nli_signals
from ....recsys.scoring.weights import DEFAULT_WEIGHTS, Weights, resolve_weights
from ...nodes.exact_order import apply_exact_order, get_sort_keys
from ...nodes.page import count_items_to_rank
from ...nodes.retrieve import FIRST_BLOCK_SIZE, compute_evidence
from ...runtime.run import Run, Update, step
from .judge import MAX_HEAD_SIZE, REJECTED_REASON, apply_review, leaves_too_few, review_head
from .llm_rerank import RERANK_DEPTH, add_llm_vote
from .state import Review, ShieldState, is_searching_again
from .trust import choose_role


@step
def rank_candidates(state: ShieldState, run: Run) -> Update:
    """Rank the candidates with the weights for this data set and model."""
    weights = resolve_weights(run.engine, run.resources.model_name)
    return select_slate(collect_evidence(state, run, weights), weights, state, run)


def add_actor_edges(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Lead the `actor` node to `answer`, or back to `planner` if the judge found too little."""
    graph.add_conditional_edges("actor", is_searching_again, {True: "planner", False: "answer"})


def select_slate(evidence: CandidateFeatures | None, weights: Weights, state: ShieldState, run: Run) -> Update:
    """Return the state update that holds the k best candidates, or else a review that asks for another search."""
    if not evidence:
        return apply_exact_order({"slate": [], "scores": []}, state, run) | {"reason_additions": {}, "review": None}
    parsed = state["reading"]
    assert parsed
    count = count_items_to_rank(state, run)
    is_open = state["ask"]["candidates"] is None
    doubts = check_relevance(run.engine, evidence.rows, parsed, not is_open)
    review = None
    ranked: list[str] = []
    if _is_open_to_model(evidence, state) and not _has_exact_order(state) and choose_role(run) == "judge":
        ranked = run.engine.ids(row for row, _ in evidence.select_slate(weights, count + MAX_HEAD_SIZE))
        review = review_head(ranked, evidence, state, run)
    if not review:
        run.add_notes(doubts)
        if is_open and (count > FIRST_BLOCK_SIZE or parsed.get("looked_up")):
            count = FIRST_BLOCK_SIZE
        slate = evidence.select_slate(weights, count)
        ranking = {"slate": run.engine.ids(row for row, _ in slate), "scores": [score for _, score in slate]}
        additions = describe_log_evidence(evidence, [row for row, _ in slate])
        return apply_exact_order(ranking, state, run) | {
            "slate_continues": is_open,
            "reason_additions": additions,
            "review": None,
        }

    if review["has_checked_fit"]:  # the judge read the items, so its word replaces the estimate
        doubts = []
    seems_irrelevant = any(doubt["code"] == "no_match" for doubt in doubts)
    if (seems_irrelevant or leaves_too_few(review, state["ask"]["k"])) and _can_search_again(review, state, run):
        return {"review": review | {"is_final": False}}
    run.add_notes(doubts)
    ids = apply_review(review, ranked, state, run)[:count]
    additions = describe_log_evidence(evidence, run.engine.rows(ids))
    reasons = {item: f"{reason} {additions.get(item, '')}".strip() for item, reason in review["reasons"].items()}
    reasons |= {item: REJECTED_REASON for item in ids if item in review["rejected"]}
    excluded = state["excluded"]
    if is_open and review["accepted"]:  # so that nothing which fills or continues the list brings them back
        excluded = excluded | {"what the model rejected": review["rejected"]}
    return {
        "slate": ids,
        "slate_continues": is_open and len(review["accepted"]) >= len(review["rejected"]),
        "excluded": excluded,
        "scores": [],
        "reasons": reasons,
        "reason_additions": additions,
        "review": review | {"is_final": True},
    }


@step
def return_evidence(state: ShieldState, run: Run) -> Update:
    """Output the features in the place of a ranking, for fitting the weights. No judge is asked."""
    return {"evidence": collect_evidence(state, run, DEFAULT_WEIGHTS)}


def collect_evidence(state: ShieldState, run: Run, weights: Weights) -> CandidateFeatures | None:
    """Return the candidates' features, or None if there is no candidate.

    The weights aren't applied here. They only choose which candidates the NLI model and a small LLM score.
    """
    inputs = state["ask"]
    parsed = state["reading"]
    assert parsed
    retrieved = state["slate"]
    if state["suggested"] and choose_role(run) != "none":
        retrieved = retrieved + state["suggested"]
    evidence = compute_evidence(retrieved, state, run, weights, state["generated"])
    if not evidence or evidence.keeps_ranker_order or len(evidence.rows) == 1:
        return evidence
    if inputs["candidates"] is not None and (parsed["query"] or parsed["avoid"]):
        top = evidence.top_positions(weights, RERANK_DEPTH)
        try:
            signals = compute_nli_signals(run.engine, evidence.rows[top], parsed)
            evidence = evidence.with_signals(signals, top)
        except RecgraphError as error:
            run.note("not_verified", f"The candidates were ranked without the verifier. {error}")
    if _is_open_to_model(evidence, state) and run.has_model and run.model.is_local and choose_role(run) == "voter":
        evidence = add_llm_vote(evidence, weights, state, run)
    return evidence


def _is_open_to_model(evidence: CandidateFeatures, state: ShieldState) -> bool:
    """Tell whether there is an order to decide, and something of the user to decide it by."""
    if evidence.keeps_ranker_order or len(evidence.rows) == 1:
        return False
    return bool(state["ask"]["request"] or state["person"]["history"])


def _has_exact_order(state: ShieldState) -> bool:
    parsed = state["reading"]
    assert parsed
    return bool(state["ask"]["sort"] or get_sort_keys(state) or (parsed["query"] and parsed.get("looked_up")))


def _can_search_again(review: Review, state: ShieldState, run: Run) -> bool:
    """Tell whether the model has yet to search, and some allowed item is unread."""
    if state.get("review") or state["ask"]["candidates"] is not None:
        return False
    return bool(len(review["accepted"]) + len(review["rejected"]) < run.allowed.sum())
