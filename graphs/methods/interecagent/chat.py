"""InteRecAgent in conversation.

The planner reads the dialogue, and either answers at once or plans all its tool calls. A second call to the model words
what the tools found.
"""

from ....tools.user import REPLY_TOOL_NAME, make_reply_tool
from ...blocks.builder import reset_agent_state
from ...blocks.candidates import PromptSections
from ...blocks.reflection import add_retry_loop
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import format_scratchpad, get_past_calls
from ...conversation.shared import build_dialogue_sections, generate_introduction, is_list_due
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.turn import turn_graph
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from .steps import PlanState, build_tools, find_examples, make_plan, map_to_items, review_plan


class InteRecChatState(TurnState, PlanState):
    has_candidates: bool


@step
def reset_candidates(state: InteRecChatState, run: Run) -> Update:
    """Clear what the last turn left, and record whether any item is allowed."""
    run.require_model()
    return reset_agent_state() | {"has_candidates": bool(run.allowed.any())}


@step
def plan(state: InteRecChatState, run: Run) -> Update:
    """Have the model plan this turn's tool calls, or a reply in words."""
    update = make_plan(state, run, _build_chat_tools(state, run), build_dialogue_sections(state))
    return update | {"words": ""}


@step
def criticize(state: InteRecChatState, run: Run) -> Update:
    """Have the critic judge the plan against the dialogue."""
    return review_plan(state, run, build_dialogue_sections(state))


@step
def respond(state: InteRecChatState, run: Run) -> Update:
    """Have the model introduce what the tools found."""
    sections: PromptSections = {"your_tool_calls": format_scratchpad(state), "the_user_said": state["message"]}
    return generate_introduction(state, run, sections)


def _build_chat_tools(state: InteRecChatState, run: Run) -> Tools:
    """Return the tools, with one for answering in words unless this turn must show a list."""
    if is_list_due(state):
        return build_tools(state, run)
    return [*build_tools(state, run), make_reply_tool()]


def _answers_directly(state: InteRecChatState) -> bool:
    return {call["name"] for call in get_past_calls(state)} == {REPLY_TOOL_NAME}


def _has_candidates(state: InteRecChatState) -> bool:
    """Tell whether any item is allowed. If none is, the model isn't called."""
    return state["has_candidates"]


def build() -> ConversationGraph:
    """Build the graph of one InteRecAgent turn."""
    graph = turn_graph(InteRecChatState, first="candidates")
    graph.add_node("candidates", reset_candidates)
    graph.add_conditional_edges("candidates", _has_candidates, {True: "examples", False: "answer"})
    graph.add_sequence([("examples", find_examples), ("planner", plan), ("tools", make_tools_node(_build_chat_tools))])
    graph.add_conditional_edges("tools", _answers_directly, {True: "answer", False: "mapper"})
    graph.add_sequence([("mapper", map_to_items), ("critic", criticize)])
    add_retry_loop(graph, "critic", again="planner", then="responder")
    graph.add_node("responder", respond)
    graph.add_edge("responder", "answer")
    assign_roles(graph, memory=["examples"], planner=["planner", "critic"], actor=["tools", "mapper", "responder"])
    return graph.compile(name="interecagent_chat")


graph = build()
