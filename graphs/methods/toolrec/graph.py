"""ToolRec: a model stands in for the user, and explores the items one attribute at a time."""

from dataclasses import replace
from functools import partial

from ....core.text import truncate
from ....recsys.scoring.attribute_affinity import attribute_names
from ....tools.base import Observation, make_planner_tool, set_candidates
from ....tools.ranking import make_retrieve_tool
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import backfill_candidates, describe_candidates, describe_user, rerank_with_llm
from ...blocks.planners import plan_next_call
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import add_tool_loop, format_scratchpad
from ...blocks.toolbox import build_tool_context, list_titles
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 10
MAX_STEPS = 7
MAX_RERANK_RETRIES = 9
ITEMS_PER_RETRIEVAL = 10
MAX_ATTRIBUTE_LENGTH = 60


def build_tools(state: AgentState, run: Run) -> Tools:
    """Return `retrieve`, and `rerank` once there is something to reorder."""
    depth = max(ITEMS_PER_RETRIEVAL, state["ask"]["k"])
    context = replace(build_tool_context(run), depth=depth, history=run.ranker_history())
    likes = state["person"]["history"][-MAX_HISTORY_ITEMS:]
    attributes = attribute_names(run.engine.catalog) if state["slate"] else []
    rerank = partial(rerank_by_attribute, state, run)
    return [
        make_retrieve_tool(context, likes, state["ask"]["request"]),
        make_planner_tool("rerank", "Reorder the items so far by an attribute.", rerank, takes=attributes),
    ]


def rerank_by_attribute(state: AgentState, run: Run, attribute: str) -> Observation:
    """Have the model order the candidates, each shown with its values of the attribute."""
    ids = state["slate"]
    texts = []
    for row, description in zip(run.engine.rows(ids), describe_candidates(run, ids), strict=True):
        values = truncate(", ".join(run.engine.item(row).text_values(attribute)), MAX_ATTRIBUTE_LENGTH)
        texts.append(f"{description} ({values})" if values else description)
    sections = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "lists_so_far": format_scratchpad(state),
        "go_above_all_by": attribute,
    }
    order = rerank_with_llm(run, prompts.RERANK, sections, ids, texts=texts, retries=MAX_RERANK_RETRIES)
    return list_titles(run, order), set_candidates(order)


@step
def choose_tool(state: AgentState, run: Run) -> Update:
    """Have the surrogate user choose its next call. The candidates start empty, and hold only what it retrieves."""
    slate = state["slate"] if state["turns"] else []
    tools = build_tools({**state, "slate": slate}, run)
    sections = describe_user(state, run, MAX_HISTORY_ITEMS)
    max_steps = min(MAX_STEPS, run.limits.steps)
    calls = plan_next_call(state, run, prompts.SURROGATE, sections, tools, max_steps)
    return {"calls": calls, "slate": slate}


@step
def rank_candidates(state: AgentState, run: Run) -> Update:
    """Have the model order all that it retrieved, backfilled if that is fewer than k items."""
    sections = {**describe_user(state, run, MAX_HISTORY_ITEMS), "lists_so_far": format_scratchpad(state)}
    ids = backfill_candidates(state["slate"], state, run)
    return {"slate": rerank_with_llm(run, prompts.RERANK, sections, ids, retries=MAX_RERANK_RETRIES)}


def build() -> RankingGraph:
    """Build ToolRec's graph."""
    graph = start_agent_graph(AgentState, "surrogate_user")
    graph.add_node("surrogate_user", choose_tool)
    graph.add_node("tools", make_tools_node(build_tools))
    graph.add_node("ranker", rank_candidates)
    add_tool_loop(graph, "surrogate_user", "tools", then="ranker")
    assign_roles(graph, planner=["surrogate_user"], actor=["tools", "ranker"])
    return compile_method(graph, "toolrec", last="ranker")


graph = build()
