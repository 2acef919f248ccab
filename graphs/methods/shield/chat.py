"""shield in conversation: its own ranking for all the wishes so far, and beside the list a question if one pays."""

from ....recsys.dialogue.questions import best_question
from ....recsys.scoring.weights import serving
from ...blocks.tool_loop import add_loop
from ...conversation.shared import settled
from ...conversation.state import ConversingGraph, TurnState
from ...conversation.turn import turn_graph
from ...nodes.retrieve import chances
from ...runtime.run import Run, Update, step
from .actor import evidence_of, slate_of
from .planner import call_tools, plan
from .state import ShieldState, nothing_gathered

LEAST_DROP = 0.5
"""A question pays if it is expected to rule out this share of all the uncertainty, beyond what the list does."""
FEW_LISTS = 2
"""With no more lists than this left to show, "more" is as quick as an answer."""
PATIENCE = 2
"""After so many questions in a row that brought nothing, it stops asking. After one, it waits a turn."""


class ConversingState(TurnState, ShieldState):
    pass


def start_gathering(state: ConversingState) -> Update:
    return nothing_gathered()


@step
def rank_and_ask(state: ConversingState, run: Run) -> Update:
    engine, draft = run.engine, state["draft"]
    weights = serving(engine, run.resources.model_name)
    evidence = evidence_of(state, run, weights)
    ranked = slate_of(evidence, weights, state, run)
    was_ignored = bool(draft["question"] and draft["unanswered"])
    if was_ignored or draft["unanswered"] >= PATIENCE or run.allowed.sum() <= (1 + FEW_LISTS) * state["ask"]["k"]:
        return ranked
    left = chances(evidence, weights, len(engine))
    left[engine.rows(ranked["slate"])] = 0
    choice = best_question(engine, left, draft["asked"], settled(draft))
    if not choice or choice.drop * left.sum() < LEAST_DROP:
        return ranked
    return ranked | {"question": choice.question, "examples": choice.examples}


def build() -> ConversingGraph:
    graph = turn_graph(ConversingState, first="profile")
    graph.add_sequence([("profile", start_gathering), ("planner", plan)])
    graph.add_node("tools", call_tools)
    graph.add_node("actor", rank_and_ask)
    add_loop(graph, "planner", "tools", then="actor")
    graph.add_edge("actor", "answer")
    return graph.compile(name="chat")


graph = build()
