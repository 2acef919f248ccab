"""ToolRec: a model stands in for the user, and explores the items one attribute at a time."""

import numpy as np

from ....core.text import truncate
from ....recsys.retrieval.topk import top_k_rows
from ....recsys.scoring.attribute_affinity import attribute_names, score_attribute_affinity
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import backfill_candidates, describe_candidates, describe_user, merge_unique, rerank_with_llm
from ...blocks.lookups import listing
from ...blocks.planners import Tool, Tools, make_tools_node, plan_next_call
from ...blocks.tool_loop import ToolResult, add_tool_loop, format_scratchpad
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 10
MAX_STEPS = 7
ITEMS_PER_RETRIEVAL = 10
ATTRIBUTE_SHARE = 0.5
"""An attribute's weight beside the ranker's 1."""
NO_ATTRIBUTE, REQUEST_ATTRIBUTE = "no attribute", "the request"


def build_tools(state: AgentState, run: Run) -> Tools:
    attributes = attribute_names(run.engine.catalog)
    sources = (
        *attributes * bool(state["person"]["history"]),
        *[REQUEST_ATTRIBUTE] * bool(state["ask"]["request"]),
        NO_ATTRIBUTE,
    )
    return {
        "retrieve": Tool("Add items that suit the user in an attribute.", retrieve_by_attribute, sources),
        "rerank": Tool(
            "Reorder the items so far by an attribute.", rerank_by_attribute, tuple(attributes * bool(state["slate"]))
        ),
    }


def retrieve_by_attribute(state: AgentState, run: Run, attribute: str) -> ToolResult:
    """The ranker's scores, bent towards the values that the user's last likes have."""
    engine = run.engine
    scores = engine.next_item_scores(run.ranker_history())
    scores = scores / (scores.max() or 1)
    if attribute == REQUEST_ATTRIBUTE:
        scores = ATTRIBUTE_SHARE * scores + 2 * engine.relevance_scores(state["ask"]["request"], np.arange(len(engine)))
    elif attribute != NO_ATTRIBUTE:
        scores += ATTRIBUTE_SHARE * score_attribute_affinity(
            engine, attribute, engine.rows(state["person"]["history"][-MAX_HISTORY_ITEMS:])
        )
    found = engine.ids(top_k_rows(scores, run.allowed, max(ITEMS_PER_RETRIEVAL, state["ask"]["k"])))
    return listing(run, found), {"slate": merge_unique(state["slate"], found)}


def rerank_by_attribute(state: AgentState, run: Run, attribute: str) -> ToolResult:
    ids = state["slate"]
    values = [truncate(", ".join(run.engine.item(row).text_values(attribute)), 60) for row in run.engine.rows(ids)]
    texts = [
        f"{text} ({own})" if own else text for text, own in zip(describe_candidates(run, ids), values, strict=True)
    ]
    facts = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "lists_so_far": format_scratchpad(state),
        "go_above_all_by": attribute,
    }
    order = rerank_with_llm(run, prompts.RERANK, facts, ids, texts=texts)
    return listing(run, order), {"slate": order}


@step
def choose_tool(state: AgentState, run: Run) -> Update:
    """The bus starts empty: it holds only what the model has had retrieved."""
    slate = state["slate"] if state["turns"] else []
    tools = build_tools({**state, "slate": slate}, run)
    calls = plan_next_call(
        state,
        run,
        prompts.SURROGATE,
        describe_user(state, run, MAX_HISTORY_ITEMS),
        tools,
        min(MAX_STEPS, run.limits.steps),
    )
    return {"calls": calls, "slate": slate}


@step
def rank_candidates(state: AgentState, run: Run) -> Update:
    facts = {**describe_user(state, run, MAX_HISTORY_ITEMS), "lists_so_far": format_scratchpad(state)}
    return {"slate": rerank_with_llm(run, prompts.RERANK, facts, backfill_candidates(state["slate"], state, run))}


def build() -> RankingGraph:
    graph = start_agent_graph(AgentState, "surrogate_user")
    graph.add_node("surrogate_user", choose_tool).add_node("tools", make_tools_node(build_tools)).add_node(
        "ranker", rank_candidates
    )
    add_tool_loop(graph, "surrogate_user", "tools", then="ranker")
    return compile_method(graph, "toolrec", "ranker")


graph = build()
