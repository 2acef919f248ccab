"""PMS: one agent searches on its own, one recommends products, and one asks a follow-up question about them.

MAS is the same team under a profile and a plan.
"""

from typing import Any, Literal

from langgraph.graph import StateGraph

from ....core.options import ModelSettings
from ....recsys.dialogue.questions import Question
from ....tools.item_text import describe_items
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.planners import plan_next_call
from ...blocks.structured_output import generate_structured, generate_text
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import add_tool_loop, format_scratchpad
from ...blocks.toolbox import details_tool, search_tool
from ...conversation.dual_mode import describe_situation, is_turn, rank_for_user
from ...conversation.shared import filter_open_columns, list_question_columns
from ...conversation.templates import format_question
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_SEARCH_STEPS = 3
MAX_EXAMINED_ITEMS = 5
EXAMINED_TEXT_LENGTH = 200
NO_QUESTION = "nothing"


class Options(ModelSettings):
    title = "pms"

    system: Literal["pms", "mas"] = "pms"


class TeamState(AgentState):
    shopper: str
    """MAS's profile of the user. Like the two tasks, it is empty in PMS."""
    search_task: str
    product_task: str


@step
def write_profile(state: TeamState, run: Run) -> Update:
    """In MAS, have the model sum up the user."""
    if run.options(Options).system != "mas":
        return {"shopper": ""}
    return {"shopper": generate_text(run, prompts.PROFILE, describe_situation(state, run), "profile")}


@step
def assign_tasks(state: TeamState, run: Run) -> Update:
    """In MAS, have the model give the search agent and the product agent a task each."""
    tasks = None
    if run.options(Options).system == "mas":
        sections = {**describe_situation(state, run), "profile": state["shopper"]}
        tasks = generate_structured(run, prompts.PLANNER, sections, search_task=str, product_task=str)
    return tasks or {"search_task": "", "product_task": ""}


@step
def plan_search(state: TeamState, run: Run) -> Update:
    """Have the search agent choose its next call, or finish."""
    sections = {**describe_situation(state, run), "profile": state["shopper"], "your_task": state["search_task"]}
    most = min(MAX_SEARCH_STEPS, run.limits.nested_steps)
    tools = _build_tools(state, run)
    return {"calls": plan_next_call(state, run, prompts.SEARCH_AGENT, sections, tools, most, think=False)}


def _build_tools(state: TeamState, run: Run) -> Tools:
    return [search_tool(state, run), details_tool(state, run)]


@step
def recommend(state: TeamState, run: Run) -> Update:
    """Have the product agent order the candidates, with those that the search agent has added."""
    sections = {
        "profile": state["shopper"],
        "your_task": state["product_task"],
        "the_search_agent_found": format_scratchpad(state),
    }
    return rank_for_user(state, run, prompts.PRODUCT_AGENT, sections, state["slate"])


@step
def ask_follow_up(state: TeamState, run: Run) -> Update:
    """Have the follow-up agent read the leading items and choose a question. Outside a conversation it is a note."""
    engine = run.engine
    leading = state["slate"][: min(MAX_EXAMINED_ITEMS, run.limits.shown)]
    items = [engine.item(row) for row in engine.rows(leading)]
    columns = [
        name for name in list_question_columns(engine) if len({str(item.text_values(name)) for item in items}) > 1
    ]
    if is_turn(state):
        columns = filter_open_columns(columns, state["draft"])
    if not columns:
        return {}
    sections = {
        **describe_situation(state, run),
        "leading_items": describe_items(engine, leading, EXAMINED_TEXT_LENGTH),
    }
    reply = generate_structured(run, prompts.FOLLOW_UP_AGENT, sections, attribute=(*columns, NO_QUESTION))
    if not reply or reply["attribute"] == NO_QUESTION:
        return {}
    question: Question = {"field": reply["attribute"], "values": []}
    if is_turn(state):
        return {"question": question}
    run.note("follow_up", format_question(question, [], engine))
    return {}


def add_agents(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Add the team's nodes, from "profile" to "follow_up_agent"."""
    graph.add_sequence([("profile", write_profile), ("planner", assign_tasks), ("search_agent", plan_search)])
    graph.add_node("tools", make_tools_node(_build_tools))
    add_tool_loop(graph, "search_agent", "tools", then="product_agent")
    graph.add_sequence([("product_agent", recommend), ("follow_up_agent", ask_follow_up)])
    actors = ["search_agent", "tools", "product_agent", "follow_up_agent"]
    assign_roles(graph, profile=["profile"], planner=["planner"], actor=actors)


def build() -> RankingGraph:
    """Build the graph of PMS and MAS for a single request."""
    graph = start_agent_graph(TeamState, "profile")
    add_agents(graph)
    return compile_method(graph, "pms", last="follow_up_agent")


graph = build()
