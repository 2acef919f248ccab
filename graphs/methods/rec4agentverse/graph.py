"""Rec4Agentverse: items are agents. A recommender sends a few to the user, each makes its case, and it selects."""

from typing import Any

from langgraph.graph import StateGraph
from pydantic import Field
from typing_extensions import TypedDict

from ....core.options import ModelSettings
from ....tools.item_text import describe_items
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import backfill_candidates, get_titles, merge_unique
from ...blocks.query_search import search_by_queries
from ...blocks.structured_output import generate_structured
from ...conversation.dual_mode import describe_situation, keep_grounded_reasons, rank_for_user
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MIN_OWN_TEXT_LENGTH = 200
OWN_TEXT_FACTOR = 4
"""An item's agent reads so many times as much of it as the recommender does."""


class Options(ModelSettings):
    title = "rec4agentverse"

    agents: int = Field(default=4, ge=1, le=20)
    """How many item agents meet the user. `limits.shown` may lower it."""


class Pitch(TypedDict):
    item: str
    case: str
    has_withdrawn: bool


class AgentverseState(AgentState):
    shortlist: list[str]
    pitches: list[Pitch]


@step
def route(state: AgentverseState, run: Run) -> Update:
    """Have the recommender agent order the candidates. The first few are shortlisted."""
    candidates = state["slate"]
    request = state["ask"]["request"]
    if run.model.is_small and request and state["ask"]["candidates"] is None:
        # It would shortlist the ranker's picks for the history, which fit the request only by chance.
        candidates = backfill_candidates(search_by_queries(state, run, [request]), state, run)
    update = rank_for_user(state, run, prompts.ROUTER, {}, candidates)
    count = min(run.options(Options).agents, run.limits.shown)
    return update | {"shortlist": update["slate"][:count]}


@step
def hear_item_agents(state: AgentverseState, run: Run) -> Update:
    """Have each shortlisted item's agent make its case. They speak in turn, and each hears those before it."""
    length = max(OWN_TEXT_FACTOR * run.limits.item_text, MIN_OWN_TEXT_LENGTH)
    descriptions = describe_items(run.engine, state["shortlist"], length)
    pitches: list[Pitch] = []
    for item, description in zip(state["shortlist"], descriptions, strict=True):
        sections = {
            **describe_situation(state, run),
            "other_agents_said": _format_pitches(run, pitches),
            "your_item": description,
        }
        if reply := generate_structured(run, prompts.ITEM_AGENT, sections, case=str, decision=("stand", "withdraw")):
            pitches.append({"item": item, "case": reply["case"], "has_withdrawn": reply["decision"] == "withdraw"})
    return {"pitches": pitches}


@step
def select(state: AgentverseState, run: Run) -> Update:
    """Have the recommender agent order the shortlist by the cases. A capable model's cases become the reasons."""
    heard = _format_pitches(run, state["pitches"])
    selected = rank_for_user(state, run, prompts.SELECTOR, {"the_agents_said": heard}, state["shortlist"])["slate"]
    cases = {pitch["item"]: pitch["case"] for pitch in state["pitches"] if not run.model.is_small}
    return {"slate": merge_unique(selected, state["slate"]), "reasons": keep_grounded_reasons(state, run, cases)}


def _format_pitches(run: Run, pitches: list[Pitch]) -> list[str]:
    lines = []
    for pitch in pitches:
        title = get_titles(run, [pitch["item"]])[0]
        decision = "withdraws" if pitch["has_withdrawn"] else "stands"
        lines.append(f"{title} ({decision}): {pitch['case']}")
    return lines


def add_agents(graph: StateGraph[Any, Any, Any, Any]) -> None:
    """Add Rec4Agentverse's nodes, from "router" to "selector"."""
    graph.add_sequence([("router", route), ("item_agents", hear_item_agents), ("selector", select)])
    assign_roles(graph, planner=["router"], actor=["item_agents", "selector"])


def build() -> RankingGraph:
    """Build Rec4Agentverse's graph for a single request."""
    graph = start_agent_graph(AgentverseState, "router")
    add_agents(graph)
    return compile_method(graph, "rec4agentverse", last="selector")


graph = build()
