"""DRDT: divergent thinking describes a taste under several aspects, and dynamic reflection tests that description on
the user's own later items, in order of time."""

import random

from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import (
    PromptSections,
    describe_candidates,
    describe_likes,
    describe_user,
    get_titles,
    rerank_with_llm,
)
from ...blocks.reflection import add_retry_loop, sample_negative_items
from ...blocks.structured_output import generate_structured
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 15
MAX_DEMONSTRATION_ITEMS = 5
NEGATIVE_COUNT = 4


class Options(ModelSettings):
    title = "drdt"

    reflections: int = Field(3, ge=0, le=MAX_HISTORY_ITEMS - 1)
    """How many of the user's last items the analysis is tested on."""


class ReflectionState(AgentState):
    demonstration: str
    """An in-context example from another user's history, or the empty string."""
    aspects: list[str]
    """The analysis of the user's taste."""
    known: list[str]
    """The part of the history that the analysis has seen."""
    ahead: list[str]
    """The rest of the history, on which the analysis is yet to be tested."""
    prediction: str


@step
def find_demonstration(state: ReflectionState, run: Run) -> Update:
    """Find another user who had this user's latest like, and tell what they chose after it."""
    engine = run.engine
    interactions = engine.dataset.interactions
    last_rows = engine.rows(state["person"]["history"][-1:])
    if not last_rows:
        return {"demonstration": ""}
    last_row = last_rows[0]
    users = interactions.frame.filter(row=last_row)["user"].unique(maintain_order=True).to_list()
    random.Random(f"{run.context.seed} {last_row}").shuffle(users)
    for user in users:
        if user == state["ask"]["user"]:
            continue
        rows = interactions.history(user).rows
        next_index = rows.index(last_row) + 1
        if next_index < len(rows):
            start = max(next_index - min(MAX_DEMONSTRATION_ITEMS, run.limits.shown), 0)
            *earlier, answer = get_titles(run, engine.ids(rows[start : next_index + 1]))
            return {"demonstration": prompts.DEMONSTRATION.format(earlier="; ".join(earlier), answer=answer)}
    return {"demonstration": ""}


@step
def think_divergently(state: ReflectionState, run: Run) -> Update:
    """Hold out the user's last likes, and have the model analyse the earlier ones under several aspects."""
    history = state["person"]["history"][-MAX_HISTORY_ITEMS:]
    held_out_count = min(run.options(Options).reflections, run.limits.attempts, max(len(history) - 1, 0))
    split = len(history) - held_out_count
    known = history[:split]
    held_out = history[split:]
    reply = None
    if known:
        reply = generate_structured(run, prompts.DIVERGE, describe_likes(run, known), aspects=list)
    aspects = reply["aspects"] if reply else []
    return {"aspects": aspects, "known": known, "ahead": held_out, "again": bool(held_out)}


@step
def predict_next_item(state: ReflectionState, run: Run) -> Update:
    """Have the model pick the next held-out item from among sampled negatives.

    The demonstration is left out, since it names the user's latest item.
    """
    positive = state["ahead"][0]
    ids = [*sample_negative_items(state, run, positive, NEGATIVE_COUNT), positive]
    sections = {**describe_likes(run, state["known"]), "analysis": "; ".join(state["aspects"])}
    return {"prediction": rerank_with_llm(run, prompts.RANK, sections, ids)[0]}


@step
def reflect(state: ReflectionState, run: Run) -> Update:
    """Reveal the item that really came next, and have the model revise its analysis."""
    positive, *held_out = state["ahead"]
    predicted, actual = describe_candidates(run, [state["prediction"], positive])
    aspects = state["aspects"]
    sections: PromptSections = {"analysis": "; ".join(aspects), "you_predicted": predicted, "what_came": actual}
    reply = generate_structured(run, prompts.REVISE, sections, critique=str, aspects=list)
    if reply and reply["aspects"]:
        aspects = reply["aspects"]
    return {"aspects": aspects, "known": [*state["known"], positive], "ahead": held_out, "again": bool(held_out)}


@step
def rank_candidates(state: ReflectionState, run: Run) -> Update:
    """Have the model order the candidates by the analysis and the demonstration."""
    sections = {
        "example": state["demonstration"],
        "analysis": "; ".join(state["aspects"]),
        **describe_user(state, run, MAX_HISTORY_ITEMS),
    }
    return {"slate": rerank_with_llm(run, prompts.RANK, sections, state["slate"])}


def build() -> RankingGraph:
    """Build DRDT's graph."""
    graph = start_agent_graph(ReflectionState, "demonstration")
    graph.add_sequence([("demonstration", find_demonstration), ("divergent_thinking", think_divergently)])
    add_retry_loop(graph, "divergent_thinking", again="prediction", then="ranker")
    graph.add_sequence([("prediction", predict_next_item), ("reflection", reflect)])
    add_retry_loop(graph, "reflection", again="prediction", then="ranker")
    graph.add_node("ranker", rank_candidates)
    assign_roles(
        graph,
        profile=["divergent_thinking"],
        memory=["demonstration"],
        planner=["prediction", "reflection"],
        actor=["ranker"],
    )
    return compile_method(graph, "drdt", last="ranker")


graph = build()
