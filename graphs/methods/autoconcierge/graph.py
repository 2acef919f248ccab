"""AutoConcierge: a message becomes predicates, and logic does the rest.

It checks that the predicates can all hold, asks for each required slot that is missing, and then queries the catalogue.
A model only parses the message and words the reply.
"""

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
    """The columns that must be filled before it recommends, joined by +. By default they are the first category, and
    the price or else the year."""


@step
def extract_predicates(state: TurnState, run: Run) -> Update:
    """Let the model fill open slots from the words that the grammar couldn't parse."""
    if not run.has_model:
        return {}
    added = propose_constraints(state, run, _get_required_slots(run))
    if not added:
        return {}
    draft = state["draft"]
    dialogue_constraints = draft["wishes"]["constraints"]
    # The state's constraints are the dialogue's, followed by the standing rules'.
    standing_constraints = state["constraints"][len(dialogue_constraints) :]
    preferences = draft["wishes"] | {"constraints": dialogue_constraints + added}
    return {
        "draft": {**draft, "wishes": preferences},
        "constraints": preferences["constraints"] + standing_constraints,
        "ask": {**state["ask"], "request": format_preferences(preferences, run.engine)},
    }


@step
def check_consistency(state: TurnState, run: Run) -> Update:
    """If no item meets all the predicates, tell the user of a minimal set of them that conflicts."""
    engine = run.engine
    conflict: list[Constraint] = state["constraints"]
    if engine.allowed_mask(conflict).any():
        return {}
    for source in dict.fromkeys(constraint["source"] for constraint in state["constraints"]):
        rest = [constraint for constraint in conflict if constraint["source"] != source]
        if not engine.allowed_mask(rest).any():
            conflict = rest
    quoted = [f"“{text}”" for text in format_constraints(conflict, engine)]
    if len(quoted) < 2:
        return {}
    line = f"{join_words(quoted)} don't go together in this catalogue."
    get_stream_writer()({"text": line})
    return {"said": [*state["said"], line]}


@step
def find_missing_slot(state: TurnState, run: Run) -> Update:
    """Ask for the first open slot, unless all the matching items fit in one list.

    A slot that was asked for and not filled is taken not to matter.
    """
    open_slots = filter_open_columns(_get_required_slots(run), state["draft"])
    if not open_slots or run.allowed.sum() <= state["ask"]["k"]:
        return {}
    slot = open_slots[0]
    rows_by_value = run.engine.catalog.rows_by_value.get(slot, {})
    counts = {value: run.allowed[rows].sum() for value, rows in rows_by_value.items()}
    values = [value for value, count in counts.items() if count]
    values.sort(key=lambda value: -counts[value])
    return {"question": {"field": slot, "values": []}, "examples": values[:MAX_EXAMPLE_ANSWERS]}


@step
def query_catalog(state: TurnState, run: Run) -> Update:
    """Order the matching items by the free text, or by the named items, or else by popularity."""
    parsed = state["reading"]
    assert parsed
    engine = run.engine
    k = state["ask"]["k"]
    if not run.allowed.any():
        return {}
    if parsed["query"]:
        rows, scores = engine.search(parsed["query"], run.allowed, k)
    elif parsed["liked"]:
        rows, scores = engine.find_similar(engine.rows(parsed["liked"]), run.allowed, k)
    else:
        rows, scores = engine.rank([], run.allowed, k)
    return {"slate": engine.ids(rows), "scores": scores.tolist()}


def _get_required_slots(run: Run) -> list[str]:
    catalog = run.engine.catalog
    slots = [name.strip() for name in run.options(Options).slots.split("+") if name.strip()]
    if not slots:
        categories = catalog.facet_columns or catalog.label_columns
        return [*categories[:1], *price_and_year_columns(run.engine)[:1]]
    columns = [*catalog.rows_by_value, *catalog.number_columns]
    for slot in slots:
        if slot not in columns:
            choices = format_choices(slot, columns)
            raise RecgraphError(f"autoconcierge.slots names {slot!r}, no category or number. {choices}")
    return slots


def build() -> ConversationGraph:
    """Build the graph of one AutoConcierge turn."""
    graph = turn_graph(TurnState, first="predicates")
    graph.add_sequence(
        [
            ("predicates", extract_predicates),
            ("consistency", check_consistency),
            ("slots", find_missing_slot),
        ]
    )
    graph.add_conditional_edges("slots", has_question, {True: "answer", False: "query"})
    graph.add_sequence([("query", query_catalog), ("phrase", introduce_list)])
    graph.add_edge("phrase", "answer")
    assign_roles(graph, profile=["predicates"], planner=["consistency", "slots"], actor=["query", "phrase"])
    return graph.compile(name="autoconcierge")


graph = build()
