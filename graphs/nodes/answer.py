"""The last node of every method: enforce what must hold, whatever a model did, and give reasons."""

from ...recsys.catalog.filters import describe_constraint
from ...recsys.scoring.explanations import ExplanationContext, explain_items
from ...recsys.scoring.shortfall import describe_shortfall
from ..runtime.run import Run, Update, step
from ..state import Recommendation, State
from .diets import select_suitable_rows


@step
def answer(state: State, run: Run) -> Update:
    """Turn the slate into the output's `items`."""
    items = build_recommendations(state, run)
    note_shortfalls(state, run, len(items))
    return {"items": items}


def build_recommendations(state: State, run: Run) -> list[Recommendation]:
    """Return the slate's first k allowed items. Where the method gave no scores, each scores 1 / rank."""
    inputs = state["ask"]
    engine = run.engine
    scores = state["scores"] or [1 / rank for rank in range(1, len(state["slate"]) + 1)]
    score_by_row = dict(zip(engine.rows(state["slate"]), scores, strict=True))
    rows = select_suitable_rows([row for row in score_by_row if run.allowed[row]], state, run)
    explanations = explain_items(engine, rows, _build_explanation_context(state, run))
    items: list[Recommendation] = []
    fitting_items = engine.get_fitting_items(rows, state["constraints"])
    for row, item, explanation in zip(rows, fitting_items, explanations, strict=True):
        if inputs["listing"]:
            explanation = f"{explanation} It was number {row + 1} on the list."
        if addition := state.get("reason_additions", {}).get(item.id):
            explanation = f"{explanation} {addition}"
        items.append(
            {
                "id": item.id,
                "title": item.title,
                "score": float(score_by_row[row]),
                "reason": state["reasons"].get(item.id) or explanation,
                "attributes": item.attributes,
            }
        )
    return items


def _build_explanation_context(state: State, run: Run) -> ExplanationContext:
    history = run.engine.rows(state["person"]["history"])
    parsed = state["reading"]
    if not parsed:
        return ExplanationContext(constraints=state["constraints"], history=history)
    return ExplanationContext(
        constraints=state["constraints"] + parsed["preferences"],
        query=parsed["query"],
        reference_rows=run.engine.rows(parsed["liked"]),
        sort_columns=[preference["field"] for preference in parsed["leanings"] if preference["field"]],
        history=history,
    )


def note_shortfalls(state: State, run: Run, item_count: int) -> None:
    """Note why there are fewer than k items, and which constraints couldn't be checked on external items."""
    inputs = state["ask"]
    k = inputs["k"]
    constraints = state["constraints"]
    # A list of fewer than k candidates is no shortfall if all of them are returned.
    expected_count = min(k, run.candidate_mask.sum()) if inputs["candidates"] else k
    if item_count < expected_count and run.allowed.sum() < expected_count:
        run.note("too_few", describe_shortfall(run.engine, k, run.candidate_mask, constraints, state["excluded"]))
    if hidden := set(run.engine.rows(inputs["candidates"] or [])).intersection(run.engine.catalog.hidden_rows):
        run.note("left_out", f"Candidates that the catalogue marks as hidden are left out: {len(hidden):,}.")
    if not inputs["outsiders"] or inputs["listing"]:
        return
    for constraint in constraints:
        if not run.engine.can_check_external_items(constraint):
            run.note(
                "not_checked",
                f"“{describe_constraint(constraint)}” could not be checked for candidates that the catalogue lacks.",
            )
