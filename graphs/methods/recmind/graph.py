"""RecMind with Self-Inspiring: after each step the model may open another path, and no path is ever dropped."""

from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, rerank_with_llm
from ...blocks.planners import assign_path, count_paths, plan_alternative_call, plan_next_call
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import format_scratchpad, get_past_calls, has_pending_calls
from ...blocks.toolbox import details_tool, get_leading_candidates, history_tool, search_tool, tastes_tool
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_STEPS = 8


class Options(ModelSettings):
    title = "recmind"

    branches: int = Field(2, ge=0, le=8)
    """How many further paths may be opened. With 0 it is a single chain of thought."""


def build_tools(state: AgentState, run: Run) -> Tools:
    """Return the tools for personalised memory and for world knowledge. The model reaches both only through them."""
    return [history_tool(state, run), tastes_tool(state, run), details_tool(state, run), search_tool(state, run)]


@step
def plan(state: AgentState, run: Run) -> Update:
    """Have the model take the next step along the newest path, given the steps of every path."""
    path_count = count_paths(state)
    # The call that opened each further path doesn't count towards the limit.
    max_steps = min(MAX_STEPS, run.limits.steps) + path_count - 1
    calls = plan_next_call(state, run, prompts.PLANNER, _describe_task(state, run), build_tools(state, run), max_steps)
    return {"calls": assign_path(calls, path_count)}


@step
def self_inspire(state: AgentState, run: Run) -> Update:
    """Let the model open a new path with an alternative to its last planned step."""
    is_planned_step = "thought" in get_past_calls(state)[-1]  # a call that opened a path has no thought
    if not is_planned_step or count_paths(state) > run.options(Options).branches:
        return {}
    sections = _describe_task(state, run)
    return {"calls": plan_alternative_call(state, run, prompts.INSPIRE, sections, build_tools(state, run))}


@step
def rank_candidates(state: AgentState, run: Run) -> Update:
    """Have the model order the candidates by what every path found."""
    sections = {**describe_request(state), "found": format_scratchpad(state)}
    return {"slate": rerank_with_llm(run, prompts.ANSWER, sections, state["slate"])}


def _describe_task(state: AgentState, run: Run) -> PromptSections:
    return {**describe_request(state), "some_candidates": "; ".join(get_leading_candidates(state, run))}


def build() -> RankingGraph:
    """Build RecMind's graph."""
    graph = start_agent_graph(AgentState, "planner")
    graph.add_node("planner", plan)
    graph.add_node("ranker", rank_candidates)
    graph.add_sequence([("tools", make_tools_node(build_tools)), ("inspire", self_inspire)])
    graph.add_conditional_edges("planner", has_pending_calls, {True: "tools", False: "ranker"})
    graph.add_conditional_edges("inspire", has_pending_calls, {True: "tools", False: "planner"})
    assign_roles(graph, planner=["planner", "inspire"], actor=["tools", "ranker"])
    return compile_method(graph, "recmind", last="ranker")


graph = build()
