"""ToolRec: a model stands in for the user, and explores the items one attribute at a time."""

import numpy as np

from ....core.text import clipped
from ....recsys.retrieval.topk import best
from ....recsys.scoring.attribute_affinity import affinity, attribute_names
from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import about_user, described, joined, ranked, topped_up
from ...blocks.lookups import listing
from ...blocks.planners import Tool, Tools, react, tools_node
from ...blocks.tool_loop import Result, add_loop, scratchpad
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

HISTORY = 10
STEPS = 7
RETRIEVED = 10
ATTRIBUTE_SHARE = 0.5
"""An attribute's weight beside the ranker's 1."""
PLAIN, REQUEST = "no attribute", "the request"


def toolbox(state: AgentState, run: Run) -> Tools:
    attributes = attribute_names(run.engine.catalog)
    sources = (*attributes * bool(state["person"]["history"]), *[REQUEST] * bool(state["ask"]["request"]), PLAIN)
    return {
        "retrieve": Tool("Add items that suit the user in an attribute.", retrieve, sources),
        "rerank": Tool("Reorder the items so far by an attribute.", rerank, tuple(attributes * bool(state["slate"]))),
    }


def retrieve(state: AgentState, run: Run, attribute: str) -> Result:
    """The ranker's scores, bent towards the values that the user's last likes have."""
    engine = run.engine
    scores = engine.following(run.trail)
    scores = scores / (scores.max() or 1)
    if attribute == REQUEST:
        scores = ATTRIBUTE_SHARE * scores + 2 * engine.relevance(state["ask"]["request"], np.arange(len(engine)))
    elif attribute != PLAIN:
        scores += ATTRIBUTE_SHARE * affinity(engine, attribute, engine.rows(state["person"]["history"][-HISTORY:]))
    found = engine.ids(best(scores, run.allowed, max(RETRIEVED, state["ask"]["k"])))
    return listing(run, found), {"slate": joined(state["slate"], found)}


def rerank(state: AgentState, run: Run, attribute: str) -> Result:
    ids = state["slate"]
    values = [clipped(", ".join(run.engine.item(row).cell(attribute)), 60) for row in run.engine.rows(ids)]
    texts = [f"{text} ({own})" if own else text for text, own in zip(described(run, ids), values, strict=True)]
    facts = {**about_user(state, run, HISTORY), "lists_so_far": scratchpad(state), "go_above_all_by": attribute}
    order = ranked(run, prompts.RERANK, facts, ids, texts=texts)
    return listing(run, order), {"slate": order}


@step
def decide(state: AgentState, run: Run) -> Update:
    """The bus starts empty: it holds only what the model has had retrieved."""
    slate = state["slate"] if state["turns"] else []
    tools = toolbox({**state, "slate": slate}, run)
    calls = react(state, run, prompts.SURROGATE, about_user(state, run, HISTORY), tools, min(STEPS, run.limits.steps))
    return {"calls": calls, "slate": slate}


@step
def rank(state: AgentState, run: Run) -> Update:
    facts = {**about_user(state, run, HISTORY), "lists_so_far": scratchpad(state)}
    return {"slate": ranked(run, prompts.RERANK, facts, topped_up(state["slate"], state, run))}


def build() -> RankingGraph:
    graph = begin(AgentState, "surrogate_user")
    graph.add_node("surrogate_user", decide).add_node("tools", tools_node(toolbox)).add_node("ranker", rank)
    add_loop(graph, "surrogate_user", "tools", then="ranker")
    return finish(graph, "toolrec", "ranker")


graph = build()
