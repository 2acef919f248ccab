"""The last node of every method: enforce what must hold, whatever a model did, and give reasons."""

from ...recsys.catalog.filters import describe
from ...recsys.scoring.explanations import Grounds, reasons
from ...recsys.scoring.shortfall import shortfall
from ..runtime.run import Run, Update, step
from ..state import Recommendation, State


@step
def answer(state: State, run: Run) -> Update:
    items = recommendations(state, run)
    note_gaps(state, run, len(items))
    return {"items": items}


def recommendations(state: State, run: Run) -> list[Recommendation]:
    ask, engine, reading = state["ask"], run.engine, state["reading"]
    places = [1 / place for place in range(1, len(state["slate"]) + 1)]
    scored = dict(zip(engine.rows(state["slate"]), state["scores"] or places, strict=True))
    shown = [row for row in scored if run.allowed[row]][: ask["k"]]
    history = engine.rows(state["person"]["history"])
    if reading:
        grounds = Grounds(
            constraints=state["constraints"] + reading["preferences"],
            query=reading["query"],
            named=engine.rows(reading["liked"]),
            leanings=[leaning["field"] for leaning in reading["leanings"] if leaning["field"]],
            history=history,
        )
    else:
        grounds = Grounds(constraints=state["constraints"], history=history)
    items: list[Recommendation] = []
    for row, written in zip(shown, reasons(engine, shown, grounds), strict=True):
        item, score = engine.item(row), float(scored[row])
        why = state["reasons"].get(item.id) or (
            f"{written} It was number {row + 1} on the list." if ask["listing"] else written
        )
        items.append({"id": item.id, "title": item.title, "score": score, "reason": why, "attributes": item.attributes})
    return items


def note_gaps(state: State, run: Run, found: int) -> None:
    ask, engine = state["ask"], run.engine
    if found < min(ask["k"], run.among.sum()) or (found < ask["k"] and not ask["candidates"]):
        run.note("too_few", shortfall(engine, ask["k"], run.among, state["constraints"], state["excluded"]))
    for constraint in state["constraints"] if ask["outsiders"] and not ask["listing"] else ():
        if not engine.can_check_outsiders(constraint):
            run.note(
                "not_checked", f"“{describe(constraint)}” could not be checked for candidates that the catalogue lacks."
            )
