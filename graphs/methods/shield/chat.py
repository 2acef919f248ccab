"""shield in conversation: its own ranking for all the wishes so far, and beside the list a question if one pays."""

from ....recsys.dialogue.questions import choose_question
from ....recsys.scoring.weights import resolve_weights
from ...blocks.tool_loop import add_tool_loop
from ...conversation.shared import constrained_columns
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.turn import turn_graph
from ...nodes.retrieve import item_probabilities
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from .actor import collect_evidence, select_slate
from .planner import call_tools, plan_retrieval
from .state import ShieldState, reset_retrieval_state

MIN_UNCERTAINTY_DROP = 0.5
"""A question pays if it is expected to rule out this share of all the uncertainty, beyond what the list does."""
MAX_PAGES_WITHOUT_QUESTION = 2
"""With no more lists than this left to show, "more" is as quick as an answer."""
MAX_UNANSWERED_QUESTIONS = 2
"""After so many questions in a row that brought nothing, it stops asking. After one, it waits a turn."""


class ShieldChatState(TurnState, ShieldState):
    pass


def start_retrieval(state: ShieldChatState) -> Update:
    return reset_retrieval_state()


@step
def rank_and_ask(state: ShieldChatState, run: Run) -> Update:
    engine, draft = run.engine, state["draft"]
    weights = resolve_weights(engine, run.resources.model_name)
    evidence = collect_evidence(state, run, weights)
    ranked = select_slate(evidence, weights, state, run)
    was_ignored = bool(draft["question"] and draft["unanswered"])
    if (
        was_ignored
        or draft["unanswered"] >= MAX_UNANSWERED_QUESTIONS
        or run.allowed.sum() <= (1 + MAX_PAGES_WITHOUT_QUESTION) * state["ask"]["k"]
    ):
        return ranked
    left = item_probabilities(evidence, weights, len(engine))
    left[engine.rows(ranked["slate"])] = 0
    choice = choose_question(engine, left, draft["asked"], constrained_columns(draft))
    if not choice or choice.certainty_gain * left.sum() < MIN_UNCERTAINTY_DROP:
        return ranked
    return ranked | {"question": choice.question, "examples": choice.examples}


def build() -> ConversationGraph:
    graph = turn_graph(ShieldChatState, first="profile")
    graph.add_sequence([("profile", start_retrieval), ("planner", plan_retrieval)])
    graph.add_node("tools", call_tools)
    graph.add_node("actor", rank_and_ask)
    add_tool_loop(graph, "planner", "tools", then="actor")
    graph.add_edge("actor", "answer")
    assign_roles(graph, profile=["profile"], planner=["planner"], actor=["tools", "actor"])
    return graph.compile(name="chat")


graph = build()
