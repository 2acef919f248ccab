"""LLMRank: one call orders the candidates for a history. The baseline that the agents add to."""

from typing import Literal

from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import (
    PromptSections,
    describe_request,
    describe_user,
    get_recent_likes,
    get_titles,
    rerank_with_llm,
)
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 50


class Options(ModelSettings):
    title = "llmrank"

    prompt: Literal["sequential", "recency", "in-context"] = "sequential"
    bootstrap: int = Field(1, ge=1, le=20)
    """How many shuffles of the candidates are ordered and merged, against position bias."""


class RankState(AgentState):
    facts: PromptSections


@step
def write_prompt(state: RankState, run: Run) -> Update:
    kind, liked = run.options(Options).prompt, get_titles(run, get_recent_likes(state, run, MAX_HISTORY_ITEMS))
    facts = describe_user(state, run, MAX_HISTORY_ITEMS)
    if kind == "recency" and liked:
        facts["their_most_recent_item"] = liked[-1]
    elif kind == "in-context" and len(liked) > 1:
        facts = {
            "example": prompts.EXAMPLE.format(earlier="; ".join(liked[:-1]), last=liked[-1]),
            **describe_request(state),
        }
    elif kind != "sequential":
        run.note("no_history", f"The history is too short for the {kind} prompt, so the sequential one was used.")
    return {"facts": facts}


@step
def rank_candidates(state: RankState, run: Run) -> Update:
    return {
        "slate": rerank_with_llm(
            run, prompts.RANK, state["facts"], state["slate"], rounds=run.options(Options).bootstrap
        )
    }


def build() -> RankingGraph:
    graph = start_agent_graph(RankState, "prompt")
    graph.add_sequence([("prompt", write_prompt), ("ranker", rank_candidates)])
    assign_roles(graph, actor=["ranker"])
    return compile_method(graph, "llmrank", "ranker")


graph = build()
