"""AutoConcierge: a message becomes predicates, and logic does the rest. It checks that they can all hold, asks for each
required slot that is missing, and then queries the catalogue. A model only reads and phrases."""

from langgraph.config import get_stream_writer

from ....core.errors import RecgraphError, format_choices
from ....core.options import ModelSettings
from ....core.text import join_words
from ....recsys.catalog.filters import Constraint
from ....recsys.dialogue.questions import MAX_EXAMPLE_ANSWERS
from ...conversation.shared import filter_open_columns, has_question, introduce_list, price_and_year_columns
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.templates import format_constraints, format_preferences
from ...conversation.turn import turn_graph
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from .predicates import propose_constraints


class Options(ModelSettings):
    title = "autoconcierge"

    slots: str = ""
    """The columns that it must know before it recommends, joined by +. By default, the first category, and the price
    or else the year."""


@step
def extract_predicates(state: TurnState, run: Run) -> Update:
    """The grammar has read what it can. A model may fill an open slot from the words that it left."""
    draft = state["draft"]
    if not (added := propose_constraints(state, run, _slots(run)) if run.has_model else []):
        return {}
    wishes = draft["wishes"] | {"constraints": draft["wishes"]["constraints"] + added}
    standing = state["constraints"][len(draft["wishes"]["constraints"]) :]
    return {
        "draft": {**draft, "wishes": wishes},
        "constraints": wishes["constraints"] + standing,
        "ask": {**state["ask"], "request": format_preferences(wishes, run.engine)},
    }


@step
def check_consistency(state: TurnState, run: Run) -> Update:
    """Where no item meets all the predicates, name a set that conflicts, and from which none can be spared."""
    engine = run.engine
    conflict: list[Constraint] = state["constraints"]
    if engine.allowed_mask(conflict).any():
        return {}
    for source in dict.fromkeys(own["source"] for own in state["constraints"]):
        rest = [own for own in conflict if own["source"] != source]
        conflict = conflict if engine.allowed_mask(rest).any() else rest
    if len(named := format_constraints(conflict, engine)) < 2:
        return {}
    line = f"{join_words([f'“{own}”' for own in named])} don't go together in this catalogue."
    get_stream_writer()({"text": line})
    return {"said": [*state["said"], line]}


@step
def find_missing_slot(state: TurnState, run: Run) -> Update:
    """A slot that was asked for and not given is taken to be of no concern. Nor is one if all that fits fits a list."""
    missing = filter_open_columns(_slots(run), state["draft"])
    if not missing or run.allowed.sum() <= state["ask"]["k"]:
        return {}
    counts = {
        value: run.allowed[rows].sum() for value, rows in run.engine.catalog.rows_by_value.get(missing[0], {}).items()
    }
    commonest = sorted(filter(counts.__getitem__, counts), key=lambda value: -counts[value])[:MAX_EXAMPLE_ANSWERS]
    return {"question": {"field": missing[0], "values": []}, "examples": commonest}


@step
def query_catalog(state: TurnState, run: Run) -> Update:
    engine, reading, k = run.engine, state["reading"], state["ask"]["k"]
    assert reading
    if not run.allowed.any():
        return {}
    if reading["query"]:
        rows, scores = engine.search(reading["query"], run.allowed, k)
    elif reading["liked"]:
        rows, scores = engine.find_similar(engine.rows(reading["liked"]), run.allowed, k)
    else:
        rows, scores = engine.rank([], run.allowed, k)
    return {"slate": engine.ids(rows), "scores": scores.tolist()}


def _slots(run: Run) -> list[str]:
    catalog, amounts = run.engine.catalog, price_and_year_columns(run.engine)
    named = [own.strip() for own in run.options(Options).slots.split("+") if own.strip()]
    known = [*catalog.rows_by_value, *catalog.number_columns]
    for slot in named:
        if slot not in known:
            raise RecgraphError(
                f"autoconcierge.slots names {slot!r}, no category or number. {format_choices(slot, known)}"
            )
    return named or [*(catalog.facet_columns or catalog.label_columns)[:1], *amounts[:1]]


def build() -> ConversationGraph:
    graph = turn_graph(TurnState, first="predicates")
    graph.add_sequence(
        [("predicates", extract_predicates), ("consistency", check_consistency), ("slots", find_missing_slot)]
    )
    graph.add_sequence([("query", query_catalog), ("phrase", introduce_list)])
    graph.add_conditional_edges("slots", has_question, {True: "answer", False: "query"})
    graph.add_edge("phrase", "answer")
    assign_roles(graph, profile=["predicates"], planner=["consistency", "slots"], actor=["query", "phrase"])
    return graph.compile(name="autoconcierge")


graph = build()
