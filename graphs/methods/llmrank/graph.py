"""LLMRank: one call orders the candidates for a history. The baseline that the agents add to."""

from typing import Literal

from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import Facts, about_user, latest, ranked, titles, wishes
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

HISTORY = 50


class Options(ModelSettings):
    title = "llmrank"

    prompt: Literal["sequential", "recency", "in-context"] = "sequential"
    bootstrap: int = Field(1, ge=1, le=20)
    """How many shuffles of the candidates are ordered and merged, against position bias."""


class RankState(AgentState):
    facts: Facts


@step
def write_prompt(state: RankState, run: Run) -> Update:
    kind, liked = run.options(Options).prompt, titles(run, latest(state, run, HISTORY))
    facts = about_user(state, run, HISTORY)
    if kind == "recency" and liked:
        facts["their_most_recent_item"] = liked[-1]
    elif kind == "in-context" and len(liked) > 1:
        facts = {"example": prompts.EXAMPLE.format(earlier="; ".join(liked[:-1]), last=liked[-1]), **wishes(state)}
    elif kind != "sequential":
        run.note("no_history", f"The history is too short for the {kind} prompt, so the sequential one was used.")
    return {"facts": facts}


@step
def rank(state: RankState, run: Run) -> Update:
    return {"slate": ranked(run, prompts.RANK, state["facts"], state["slate"], rounds=run.options(Options).bootstrap)}


def build() -> RankingGraph:
    graph = begin(RankState, "prompt")
    graph.add_sequence([("prompt", write_prompt), ("ranker", rank)])
    return finish(graph, "llmrank", "ranker")


graph = build()
