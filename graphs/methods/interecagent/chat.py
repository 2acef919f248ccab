"""InteRecAgent in conversation: the planner reads the dialogue, and either answers at once or plans all its tool calls.
A second call words what they found."""

from ...blocks.builder import reset_agent_state
from ...blocks.planners import Tool, Tools, make_tools_node
from ...blocks.reflection import add_retry_loop
from ...blocks.tool_loop import ToolResult, format_scratchpad, get_past_calls
from ...conversation.shared import build_dialogue_sections, generate_introduction, is_list_due
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.turn import turn_graph
from ...runtime.run import Run, Update, step
from .steps import PlanState, find_examples, make_plan, map_to_items, review_plan
from .tools import build_tools

REPLY_TOOL_NAME = "reply"


class InteRecChatState(TurnState, PlanState):
    has_candidates: bool


@step
def reset_candidates(state: InteRecChatState, run: Run) -> Update:
    run.require_model()
    return reset_agent_state() | {"has_candidates": bool(run.allowed.any())}


@step
def plan(state: InteRecChatState, run: Run) -> Update:
    return make_plan(state, run, _toolbox(state, run), build_dialogue_sections(state)) | {"words": ""}


@step
def criticize(state: InteRecChatState, run: Run) -> Update:
    return review_plan(state, run, build_dialogue_sections(state))


@step
def respond(state: InteRecChatState, run: Run) -> Update:
    return generate_introduction(
        state, run, {"your_tool_calls": format_scratchpad(state), "the_user_said": state["message"]}
    )


def _toolbox(state: InteRecChatState, run: Run) -> Tools:
    words = () if is_list_due(state) else str
    return {
        **build_tools(state, run),
        REPLY_TOOL_NAME: Tool("With no other tool: say something to the user instead.", _reply, words),
    }


def _reply(state: InteRecChatState, run: Run, words: str) -> ToolResult:
    if any(call["name"] != REPLY_TOOL_NAME for call in state["calls"]):
        return "The plan has other tools, so this was not said.", {}
    return "Said.", {"words": words}


def _answers_directly(state: InteRecChatState) -> bool:
    return {call["name"] for call in get_past_calls(state)} == {REPLY_TOOL_NAME}


def _has_candidates(state: InteRecChatState) -> bool:
    """With nothing to choose from, the model is not troubled."""
    return state["has_candidates"]


def build() -> ConversationGraph:
    graph = turn_graph(InteRecChatState, first="candidates")
    graph.add_node("candidates", reset_candidates)
    graph.add_conditional_edges("candidates", _has_candidates, {True: "examples", False: "answer"})
    graph.add_sequence([("examples", find_examples), ("planner", plan)])
    graph.add_node("tools", make_tools_node(_toolbox)).add_edge("planner", "tools")
    graph.add_sequence([("mapper", map_to_items), ("critic", criticize)])
    graph.add_conditional_edges("tools", _answers_directly, {True: "answer", False: "mapper"})
    add_retry_loop(graph, "critic", again="planner", then="responder")
    graph.add_node("responder", respond).add_edge("responder", "answer")
    return graph.compile(name="interecagent_chat")


graph = build()
