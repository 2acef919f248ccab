"""RecMind as a ranking method: it plans with Self-Inspiring, and then orders the candidates."""

from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, rerank_with_llm
from ...blocks.tool_calls import Tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import details_tool, get_leading_candidates, history_tool, search_tool, tastes_tool
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts
from .planner import add_planner


def build_tools(state: AgentState, run: Run) -> Tools:
    """Return the tools for personalised memory and for world knowledge. The model reaches both only through them."""
    return [history_tool(state, run), tastes_tool(state, run), details_tool(state, run), search_tool(state, run)]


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
    graph.add_node("ranker", rank_candidates)
    add_planner(graph, prompts.RANKING_GOAL, _describe_task, build_tools, then="ranker")
    return compile_method(graph, "recmind", last="ranker")


graph = build()
