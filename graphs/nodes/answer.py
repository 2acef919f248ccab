"""The last node of every method: enforce what must hold, whatever a model did, and give reasons."""

from ...recsys.catalog.filters import describe_constraint
from ...recsys.scoring.explanations import ExplanationContext, explain_items
from ...recsys.scoring.shortfall import describe_shortfall
from ..runtime.run import Run, Update, step
from ..state import Page, Recommendation, State
from .page import Pager

PROMOTION_REASON = "Promoted by the shop."


@step
def answer(state: State, run: Run) -> Update:
    """Turn the slate into the output's `items`, `total` and `facets`."""
    page = state["page"] or Pager(state, run).select_counted_page()
    items = build_recommendations(page, state, run)
    note_shortfalls(state, run, len(items))
    return {"items": items, "total": page["total"], "facets": page["facets"]}


def build_recommendations(page: Page, state: State, run: Run) -> list[Recommendation]:
    """Return a page's items with their attributes and reasons."""
    inputs = state["ask"]
    engine = run.engine
    rows = engine.rows(page["items"])
    explanations = explain_items(engine, rows, _build_explanation_context(state, run))
    # A method's reason is for the place that the method gave the item.
    reasons = {} if inputs["sort"] else state["reasons"]
    items: list[Recommendation] = []
    fitting_items = engine.get_fitting_items(rows, state["constraints"])
    for row, item, score, explanation in zip(rows, fitting_items, page["scores"], explanations, strict=True):
        if inputs["listing"]:
            explanation = f"{explanation} It was number {row + 1} on the list."
        if addition := state.get("reason_additions", {}).get(item.id):
            explanation = f"{explanation} {addition}"
        recommendation: Recommendation = {
            "id": item.id,
            "title": item.title,
            "score": score,
            "reason": reasons.get(item.id) or explanation,
            "attributes": item.attributes,
        }
        if item.id in page["promoted"]:
            # It leads the reason, so that a reason that is cut short still has it.
            recommendation["reason"] = (
                f"{PROMOTION_REASON} {recommendation['reason'].removeprefix(PROMOTION_REASON).lstrip()}"
            )
            recommendation["promoted"] = True
        items.append(recommendation)
    return items


def _build_explanation_context(state: State, run: Run) -> ExplanationContext:
    history = run.engine.rows(state["person"]["history"])
    parsed = state["reading"]
    sort_columns = [
        sort["field"] for sort in state["ask"]["sort"] if sort["field"] in run.engine.catalog.number_columns
    ]
    if not parsed:
        anchors = run.engine.rows([state["ask"]["anchor"]] if "anchor" in state["ask"] else [])
        return ExplanationContext(
            constraints=state["constraints"],
            reference_rows=anchors,
            is_by_similarity=bool(anchors),
            sort_columns=sort_columns,
            history=history,
        )
    sort_columns += [preference["field"] for preference in parsed["leanings"] if preference["field"]]
    return ExplanationContext(
        constraints=state["constraints"] + parsed["preferences"],
        query=parsed["query"],
        reference_rows=run.engine.rows(parsed["liked"]),
        sort_columns=sort_columns,
        history=history,
    )


def note_shortfalls(state: State, run: Run, item_count: int) -> None:
    """Note why there are fewer than k items, and which constraints couldn't be checked on external items."""
    inputs = state["ask"]
    k = inputs["k"]
    constraints = state["constraints"]
    # A list of fewer than k candidates is no shortfall if all of them are returned.
    expected_count = min(k, run.candidate_mask.sum()) if inputs["candidates"] else k
    if not inputs["offset"] and item_count < expected_count and run.allowed.sum() < expected_count:
        message = describe_shortfall(run.engine, k, run.candidate_mask, constraints, state["excluded"])
        if inputs["candidates"] is None and _is_policy_in_the_way(state, run):
            message += " The shop's policy rules out others that would fit."
        run.note("too_few", message)
    _note_unlisted_candidates(state, run)
    if not inputs["outsiders"] or inputs["listing"]:
        return
    for constraint in constraints:
        if not run.engine.can_check_external_items(constraint):
            run.note(
                "not_checked",
                f"“{describe_constraint(constraint)}” could not be checked for candidates that the catalogue lacks.",
            )


def _note_unlisted_candidates(state: State, run: Run) -> None:
    rows = run.engine.rows(state["ask"]["candidates"] or [])
    unlisted = {row for row in rows if not run.candidate_mask[row]}
    if not unlisted:
        return
    hidden = unlisted.intersection(run.engine.catalog.hidden_rows)
    if hidden:
        run.note("left_out", f"Candidates that the catalogue marks as hidden are left out: {len(hidden):,}.")
    if unlisted - hidden:
        count = len(unlisted - hidden)
        run.note("left_out", f"Candidates that aren't known to meet the shop's policy are left out: {count:,}.")


def _is_policy_in_the_way(state: State, run: Run) -> bool:
    engine = run.engine
    if not engine.policy.filters:
        return False
    ruled_out = ~run.candidate_mask
    ruled_out[engine.catalog.hidden_rows] = False
    for constraint in state["constraints"]:
        ruled_out &= engine.constraint_mask(constraint)
    return bool(ruled_out.any())
