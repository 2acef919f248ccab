"""Hybrid-MACRS: an LLM agent writes the queries and the reply, and a search agent with no LLM finds and sorts."""

from typing import Any

from langgraph.graph import StateGraph
from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import backfill_candidates, describe_candidates, sort_by_ranker
from ...blocks.query_search import generate_queries, search_by_queries
from ...blocks.structured_output import OPTIONAL_PHRASES, generate_structured
from ...conversation.dual_mode import (
    REASON_RULES,
    describe_situation,
    has_slate,
    is_turn,
    keep_grounded_reasons,
    may_withhold_list,
)
from ...conversation.shared import filter_open_columns, list_question_columns
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_WORDED_ITEMS = 5
NO_QUESTION = "nothing"


class Options(ModelSettings):
    title = "hybrid_macrs"

    depth: int = Field(default=5, ge=1, le=20)
    """How many of the search's first results are sorted again by the user's behaviour."""


class HybridState(AgentState):
    preferences: list[str]
    queries: list[str]


@step
def write_queries(state: HybridState, run: Run) -> Update:
    """Have the LLM agent name the user's preferences and write queries or, in a conversation, ask a question."""
    system = prompts.QUERIES
    fields: dict[str, Any] = {} if run.model.is_small else {"preferences": OPTIONAL_PHRASES}
    if is_turn(state) and may_withhold_list(state, run):
        columns = filter_open_columns(list_question_columns(run.engine), state["draft"])
        system = f"{system} {prompts.CHOICE}"
        fields["ask_about"] = (NO_QUESTION, *columns)
    reply = generate_queries(state, run, system, describe_situation(state, run), **fields)
    if reply.get("ask_about", NO_QUESTION) != NO_QUESTION:
        return {"slate": [], "question": {"field": reply["ask_about"], "values": []}}
    return {"preferences": reply.get("preferences", []), "queries": reply["queries"]}


@step
def search_and_sort(state: HybridState, run: Run) -> Update:
    """Run the queries, and sort the first results by the data set's ranker if the user has a history."""
    found = search_by_queries(state, run, state["queries"])
    if run.ranker_history():
        depth = run.options(Options).depth
        found[:depth] = sort_by_ranker(run, found[:depth])
    return {"slate": backfill_candidates(found, state, run)}


@step
def word_recommendation(state: HybridState, run: Run) -> Update:
    """Have the LLM agent give the reasons for the first items. It can't change their order."""
    if run.model.is_small:
        return {}
    ids = state["slate"][: min(state["ask"]["k"], MAX_WORDED_ITEMS)]
    names = [f"item_{number}" for number in range(1, len(ids) + 1)]
    sections = {
        **describe_situation(state, run),
        "preferences": "; ".join(state["preferences"]),
        **dict(zip(names, describe_candidates(run, ids), strict=True)),
    }
    fields: dict[str, Any] = dict.fromkeys(names, str)
    reply = generate_structured(run, f"{prompts.REASONS} {REASON_RULES}", sections, **fields)
    if not reply:
        return {}
    reasons = {item: reply[name] for item, name in zip(ids, names, strict=True)}
    return {"reasons": keep_grounded_reasons(state, run, reasons)}


def add_agents(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Add Hybrid-MACRS's nodes, from "llm_agent" to "responder"."""
    graph.add_node("llm_agent", write_queries)
    graph.add_conditional_edges("llm_agent", has_slate, {True: "search_agent", False: "answer"})
    graph.add_sequence([("search_agent", search_and_sort), ("responder", word_recommendation)])
    assign_roles(graph, profile=["llm_agent"], actor=["search_agent", "responder"])


def build() -> RankingGraph:
    """Build Hybrid-MACRS's graph for a single request."""
    graph = start_agent_graph(HybridState, "llm_agent")
    add_agents(graph)
    return compile_method(graph, "hybrid_macrs", last="responder")


graph = build()
