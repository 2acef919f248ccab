"""InteRecAgent in conversation: the planner reads the dialogue, and either answers at once or plans all its tool calls.
A second call words what they found."""

from ...blocks.builder import nothing_tried
from ...blocks.planners import Tool, Tools, tools_node
from ...blocks.reflection import add_retry
from ...blocks.tool_loop import Result, made, scratchpad
from ...conversation.shared import dialogue, introduction, list_is_due
from ...conversation.state import ConversingGraph, TurnState
from ...conversation.turn import turn_graph
from ...runtime.run import Run, Update, step
from .steps import PlanState, criticised, find_examples, map_to_items, planned
from .tools import toolbox

REPLY = "reply"


class ConversingState(TurnState, PlanState):
    has_candidates: bool


@step
def clear_bus(state: ConversingState, run: Run) -> Update:
    run.require_model()
    return nothing_tried() | {"has_candidates": bool(run.allowed.any())}


@step
def plan(state: ConversingState, run: Run) -> Update:
    return planned(state, run, _toolbox(state, run), dialogue(state)) | {"words": ""}


@step
def criticise(state: ConversingState, run: Run) -> Update:
    return criticised(state, run, dialogue(state))


@step
def respond(state: ConversingState, run: Run) -> Update:
    return introduction(state, run, {"your_tool_calls": scratchpad(state), "the_user_said": state["message"]})


def _toolbox(state: ConversingState, run: Run) -> Tools:
    words = () if list_is_due(state) else str
    return {**toolbox(state, run), REPLY: Tool("With no other tool: say something to the user instead.", _reply, words)}


def _reply(state: ConversingState, run: Run, words: str) -> Result:
    if any(call["name"] != REPLY for call in state["calls"]):
        return "The plan has other tools, so this was not said.", {}
    return "Said.", {"words": words}


def _answers_directly(state: ConversingState) -> bool:
    return {call["name"] for call in made(state)} == {REPLY}


def _has_candidates(state: ConversingState) -> bool:
    """With nothing to choose from, the model is not troubled."""
    return state["has_candidates"]


def build() -> ConversingGraph:
    graph = turn_graph(ConversingState, first="candidates")
    graph.add_node("candidates", clear_bus)
    graph.add_conditional_edges("candidates", _has_candidates, {True: "examples", False: "answer"})
    graph.add_sequence([("examples", find_examples), ("planner", plan)])
    graph.add_node("tools", tools_node(_toolbox)).add_edge("planner", "tools")
    graph.add_sequence([("mapper", map_to_items), ("critic", criticise)])
    graph.add_conditional_edges("tools", _answers_directly, {True: "answer", False: "mapper"})
    add_retry(graph, "critic", again="planner", then="responder")
    graph.add_node("responder", respond).add_edge("responder", "answer")
    return graph.compile(name="interecagent_chat")


graph = build()
