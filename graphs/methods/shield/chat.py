"""shield in conversation: it ranks by all the preferences so far, and adds a question if one is worth asking."""

from ....recsys.dialogue.questions import choose_question
from ....recsys.scoring.weights import resolve_weights
from ...blocks.tool_loop import add_tool_loop
from ...conversation.shared import constrained_columns
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.turn import turn_graph
from ...nodes.retrieve import item_probabilities
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from .actor import add_actor_edges, collect_evidence, select_slate
from .planner import call_tools, plan_retrieval
from .state import ShieldState, reset_retrieval_state

MIN_UNCERTAINTY_DROP = 0.5
"""A question is asked if it is expected to rule out this share of all the uncertainty, beyond what the list does."""
MAX_PAGES_WITHOUT_QUESTION = 2
"""With no more lists than this left to show, "more" is as quick as an answer."""
MAX_UNANSWERED_QUESTIONS = 2
"""After this many unanswered questions in a row, it stops asking. After one, it waits a turn."""
NOTHING_FITS = "I found nothing that really fits. These come nearest:"


class ShieldChatState(TurnState, ShieldState):
    pass


@step
def start_retrieval(state: ShieldChatState, run: Run) -> Update:
    """Clear what the last turn retrieved, and keep those of the model's suggestions that are allowed."""
    suggested = run.engine.ids(row for row in run.engine.rows(state["proposed"]) if run.allowed[row])
    return reset_retrieval_state() | {"suggested": suggested}


@step
def rank_and_ask(state: ShieldChatState, run: Run) -> Update:
    """Rank the candidates, and choose a question about those that the list leaves out."""
    engine = run.engine
    draft = state["draft"]
    weights = resolve_weights(engine, run.resources.model_name)
    evidence = collect_evidence(state, run, weights)
    update = select_slate(evidence, weights, state, run)
    review = update.get("review")
    if review and not review["is_final"]:
        return update
    if review and not review["accepted"]:  # a chat shows no notes
        return update | {"words": NOTHING_FITS}
    was_just_ignored = draft["question"] and draft["unanswered"]
    if was_just_ignored or draft["unanswered"] >= MAX_UNANSWERED_QUESTIONS:
        return update
    if run.allowed.sum() <= (1 + MAX_PAGES_WITHOUT_QUESTION) * state["ask"]["k"]:
        return update
    probabilities = item_probabilities(evidence, weights, len(engine))
    probabilities[engine.rows(update["slate"][: state["ask"]["k"]])] = 0
    best = choose_question(engine, probabilities, draft["asked"], constrained_columns(draft))
    if not best or best.certainty_gain * probabilities.sum() < MIN_UNCERTAINTY_DROP:
        return update
    return update | {"question": best.question, "examples": best.examples}


def build() -> ConversationGraph:
    """Build the graph of one turn of shield's chat."""
    graph = turn_graph(ShieldChatState, first="profile", parses_with_model=True)
    graph.add_sequence([("profile", start_retrieval), ("planner", plan_retrieval)])
    graph.add_node("tools", call_tools)
    add_tool_loop(graph, "planner", "tools", then="actor")
    graph.add_node("actor", rank_and_ask)
    add_actor_edges(graph)
    assign_roles(graph, profile=["profile"], planner=["planner"], actor=["tools", "actor"])
    return graph.compile(name="chat")


graph = build()
