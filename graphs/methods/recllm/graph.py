"""RecLLM: a dialogue manager searches or replies, a ranker orders and explains, and lasting facts are remembered."""

from typing import Any

from langgraph.graph import StateGraph

from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import backfill_candidates
from ...blocks.query_search import generate_queries, search_by_queries
from ...conversation.dual_mode import describe_situation, has_slate, is_turn, may_withhold_list, rank_for_user
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts
from .facts import drop_contrasted_taste, recall_facts, store_new_facts


class RecLLMState(AgentState):
    user_facts: list[str]
    """The stored facts about the user that bear on this request."""
    queries: list[str]


@step
def update_profile(state: RecLLMState, run: Run) -> Update:
    """Store the lasting facts that the user has just told, and recall those that bear on what they want."""
    request = state["ask"]["request"]
    message = state["message"] if is_turn(state) else request
    store_new_facts(run, message, known=recall_facts(run, message))
    update: Update = {"user_facts": [entry["text"] for entry in recall_facts(run, request)]}
    if run.model.is_small:  # it would take the lasting taste for the wish
        update["ask"] = state["ask"] | {"request": drop_contrasted_taste(request)}
    return update


@step
def manage_dialogue(state: RecLLMState, run: Run) -> Update:
    """Have the model write search queries or, in a conversation, reply instead."""
    sections = {"known_of_the_user": state["user_facts"], **describe_situation(state, run)}
    if not may_withhold_list(state, run):
        return generate_queries(state, run, prompts.MANAGER, sections)
    system = f"{prompts.MANAGER} {prompts.CHOICE}"
    reply = generate_queries(state, run, system, sections, action=("search", "reply"), message=str | None)
    if reply.get("action") == "reply" and reply["message"]:
        return {"slate": [], "words": reply["message"]}
    return {"queries": reply["queries"]}


@step
def retrieve(state: RecLLMState, run: Run) -> Update:
    """Search the catalogue. Candidates that the input gave all go on to the ranker."""
    if state["ask"]["candidates"] is not None or not state["queries"]:
        return {}
    return {"slate": backfill_candidates(search_by_queries(state, run, state["queries"]), state, run)}


@step
def rank_and_explain(state: RecLLMState, run: Run) -> Update:
    """Have the model order the items, and say why each suits the user."""
    return rank_for_user(
        state, run, prompts.RANKER, {"known_of_the_user": state["user_facts"]}, state["slate"], explain=True
    )


def add_agents(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Add RecLLM's nodes, from "user_profile" to "ranker"."""
    graph.add_sequence([("user_profile", update_profile), ("dialogue_manager", manage_dialogue)])
    graph.add_conditional_edges("dialogue_manager", has_slate, {True: "retriever", False: "answer"})
    graph.add_sequence([("retriever", retrieve), ("ranker", rank_and_explain)])
    assign_roles(graph, profile=["user_profile"], actor=["dialogue_manager", "retriever", "ranker"])


def build() -> RankingGraph:
    """Build RecLLM's graph for a single request."""
    graph = start_agent_graph(RecLLMState, "user_profile")
    add_agents(graph)
    return compile_method(graph, "recllm", last="ranker")


graph = build()
