"""MACRec as a ranking method: an interpreter states the task, the team works on it, and its manager ranks."""

from ...blocks.builder import compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, describe_user, rerank_with_llm
from ...blocks.reflection import add_retry_loop
from ...blocks.structured_output import generate_text
from ...blocks.tool_calls import Tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import (
    details_tool,
    fans_tool,
    get_askable_items,
    get_leading_candidates,
    history_tool,
    list_titles,
    search_tool,
    tastes_tool,
)
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts
from .team import TeamState, add_team, build_members, reflect_on_answer

MAX_HISTORY_ITEMS = 10


def build_team(state: TeamState, run: Run) -> Tools:
    """Return the whole team: both analysts and the searcher."""
    details = details_tool(state, run)
    return build_members(
        state,
        run,
        get_askable_items(state, run),
        user_tools=[history_tool(state, run), tastes_tool(state, run)],
        item_tools=[details, fans_tool(state, run)],
        search_tools=[search_tool(state, run), details],
    )


@step
def interpret_task(state: TeamState, run: Run) -> Update:
    """Have the interpreter restate the request and the standing rules as one task."""
    sections = describe_request(state)
    task = ""
    if any(sections.values()):
        task = generate_text(run, prompts.INTERPRETER, sections, "task")
    return {"task": task or state["ask"]["request"] or "Find what the user would want next."}


@step
def rank_candidates(state: TeamState, run: Run) -> Update:
    """Have the manager order the candidates by the members' reports."""
    sections = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "reports": format_scratchpad(state),
        "reflections": state["faults"],
    }
    return {"slate": rerank_with_llm(run, prompts.ANSWER, sections, state["slate"], attempt=state["attempts"])}


@step
def reflect(state: TeamState, run: Run) -> Update:
    """Have the reflector judge the list."""
    return reflect_on_answer(state, run, list_titles(run, state["slate"]))


def _describe_task(state: TeamState, run: Run) -> PromptSections:
    return {"task": state["task"], "some_candidates": "; ".join(get_leading_candidates(state, run))}


def build() -> RankingGraph:
    """Build MACRec's graph."""
    graph = start_agent_graph(TeamState, "interpreter")
    graph.add_node("interpreter", interpret_task)
    graph.add_edge("interpreter", "manager_thought")
    graph.add_sequence([("ranker", rank_candidates), ("reflector", reflect)])
    add_team(graph, _describe_task, build_team, then="ranker")
    add_retry_loop(graph, "reflector", again="manager_thought", then="answer")
    assign_roles(graph, planner=["interpreter", "reflector"])
    return compile_method(graph, "macrec")


graph = build()
