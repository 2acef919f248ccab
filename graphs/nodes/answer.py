"""The last node of every method: enforce what must hold, whatever a model did, and give reasons."""

from ...recsys.catalog.filters import describe_constraint
from ...recsys.scoring.explanations import ExplanationContext, explain_items
from ...recsys.scoring.shortfall import describe_shortfall
from ..runtime.run import Run, Update, step
from ..state import Recommendation, State


@step
def answer(state: State, run: Run) -> Update:
    items = build_recommendations(state, run)
    note_shortfalls(state, run, len(items))
    return {"items": items}


def build_recommendations(state: State, run: Run) -> list[Recommendation]:
    ask, engine, reading = state["ask"], run.engine, state["reading"]
    places = [1 / place for place in range(1, len(state["slate"]) + 1)]
    scored = dict(zip(engine.rows(state["slate"]), state["scores"] or places, strict=True))
    shown = [row for row in scored if run.allowed[row]][: ask["k"]]
    history = engine.rows(state["person"]["history"])
    if reading:
        grounds = ExplanationContext(
            constraints=state["constraints"] + reading["preferences"],
            query=reading["query"],
            reference_rows=engine.rows(reading["liked"]),
            sort_columns=[leaning["field"] for leaning in reading["leanings"] if leaning["field"]],
            history=history,
        )
    else:
        grounds = ExplanationContext(constraints=state["constraints"], history=history)
    items: list[Recommendation] = []
    for row, written in zip(shown, explain_items(engine, shown, grounds), strict=True):
        item, score = engine.item(row), float(scored[row])
        why = state["reasons"].get(item.id) or (
            f"{written} It was number {row + 1} on the list." if ask["listing"] else written
        )
        items.append({"id": item.id, "title": item.title, "score": score, "reason": why, "attributes": item.attributes})
    return items


def note_shortfalls(state: State, run: Run, found: int) -> None:
    ask, engine = state["ask"], run.engine
    if found < min(ask["k"], run.candidate_mask.sum()) or (found < ask["k"] and not ask["candidates"]):
        run.note(
            "too_few", describe_shortfall(engine, ask["k"], run.candidate_mask, state["constraints"], state["excluded"])
        )
    for constraint in state["constraints"] if ask["outsiders"] and not ask["listing"] else ():
        if not engine.can_check_external_items(constraint):
            run.note(
                "not_checked",
                f"“{describe_constraint(constraint)}” could not be checked for candidates that the catalogue lacks.",
            )
