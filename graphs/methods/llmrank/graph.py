"""LLMRank: one call to the model orders the candidates for a history. It is the baseline that the agents add to."""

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
    """The prompt sections about the user."""


@step
def write_prompt(state: RankState, run: Run) -> Update:
    """Describe the user in the style that the `prompt` option names, if their history is long enough for it."""
    style = run.options(Options).prompt
    titles = get_titles(run, get_recent_likes(state, run, MAX_HISTORY_ITEMS))
    sections = describe_user(state, run, MAX_HISTORY_ITEMS)
    if style == "recency" and titles:
        sections["their_most_recent_item"] = titles[-1]
    elif style == "in-context" and len(titles) > 1:
        example = prompts.EXAMPLE.format(earlier="; ".join(titles[:-1]), last=titles[-1])
        sections = {"example": example, **describe_request(state)}
    elif style != "sequential":
        run.note("no_history", f"The history is too short for the {style} prompt, so the sequential one was used.")
    return {"facts": sections}


@step
def rank_candidates(state: RankState, run: Run) -> Update:
    """Have the model order the candidates, once for each bootstrap round."""
    rounds = run.options(Options).bootstrap
    return {"slate": rerank_with_llm(run, prompts.RANK, state["facts"], state["slate"], rounds=rounds)}


def build() -> RankingGraph:
    """Build LLMRank's graph."""
    graph = start_agent_graph(RankState, "prompt")
    graph.add_sequence([("prompt", write_prompt), ("ranker", rank_candidates)])
    assign_roles(graph, actor=["ranker"])
    return compile_method(graph, "llmrank", last="ranker")


graph = build()
