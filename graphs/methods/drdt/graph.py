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
    aspects: list[str]
    known: list[str]
    """The part of the history that the analysis has seen."""
    ahead: list[str]
    """The rest, on which it is yet to be tested."""
    prediction: str


@step
def find_demonstration(state: ReflectionState, run: Run) -> Update:
    """Another user who had this user's latest item, with what they chose after it."""
    engine, events = run.engine, run.engine.dataset.interactions
    for last in engine.rows(state["person"]["history"][-1:]):
        others = events.frame.filter(row=last)["user"].unique(maintain_order=True).to_list()
        random.Random(f"{run.context.seed} {last}").shuffle(others)
        for rows in (events.history(user).rows for user in others if user != state["ask"]["user"]):
            if (end := rows.index(last) + 2) <= len(rows):
                *earlier, answer = get_titles(
                    run, engine.ids(rows[:end][-1 - min(MAX_DEMONSTRATION_ITEMS, run.limits.shown) :])
                )
                return {"demonstration": prompts.DEMONSTRATION.format(earlier="; ".join(earlier), answer=answer)}
    return {"demonstration": ""}


@step
def think_divergently(state: ReflectionState, run: Run) -> Update:
    history = state["person"]["history"][-MAX_HISTORY_ITEMS:]
    held = min(run.options(Options).reflections, run.limits.attempts, max(len(history) - 1, 0))
    known, ahead = history[: len(history) - held], history[len(history) - held :]
    reply = generate_structured(run, prompts.DIVERGE, describe_likes(run, known), aspects=list) if known else None
    return {"aspects": reply["aspects"] if reply else [], "known": known, "ahead": ahead, "again": bool(ahead)}


@step
def predict_next_item(state: ReflectionState, run: Run) -> Update:
    """Among the item that really came next and a few that the user never had. The demonstration is left out: it
    names the user's latest item."""
    truth = state["ahead"][0]
    options = [*sample_negative_items(state, run, truth, NEGATIVE_COUNT), truth]
    facts = {**describe_likes(run, state["known"]), "analysis": "; ".join(state["aspects"])}
    return {"prediction": rerank_with_llm(run, prompts.RANK, facts, options)[0]}


@step
def reflect(state: ReflectionState, run: Run) -> Update:
    truth, *ahead = state["ahead"]
    predicted, came = describe_candidates(run, [state["prediction"], truth])
    facts: PromptSections = {"analysis": "; ".join(state["aspects"]), "you_predicted": predicted, "what_came": came}
    reply = generate_structured(run, prompts.REVISE, facts, critique=str, aspects=list)
    aspects = (reply and reply["aspects"]) or state["aspects"]
    return {"aspects": aspects, "known": [*state["known"], truth], "ahead": ahead, "again": bool(ahead)}


@step
def rank_candidates(state: ReflectionState, run: Run) -> Update:
    facts = {"example": state["demonstration"], "analysis": "; ".join(state["aspects"])}
    return {
        "slate": rerank_with_llm(
            run, prompts.RANK, {**facts, **describe_user(state, run, MAX_HISTORY_ITEMS)}, state["slate"]
        )
    }


def build() -> RankingGraph:
    graph = start_agent_graph(ReflectionState, "demonstration")
    graph.add_sequence([("demonstration", find_demonstration), ("divergent_thinking", think_divergently)])
    graph.add_sequence([("prediction", predict_next_item), ("reflection", reflect)]).add_node("ranker", rank_candidates)
    for node in ("divergent_thinking", "reflection"):
        add_retry_loop(graph, node, again="prediction", then="ranker")
    assign_roles(
        graph,
        profile=["divergent_thinking"],
        memory=["demonstration"],
        planner=["prediction", "reflection"],
        actor=["ranker"],
    )
    return compile_method(graph, "drdt", "ranker")


graph = build()
