"""CORE: a recommender scores the items, and each turn asks about whatever is expected to rule out most of that score:
an attribute, or the best items themselves. A model only phrases."""

from typing import Literal

import numpy as np
from pydantic import Field

from ...core.options import ModelSettings
from ...recsys.dialogue.questions import choose_question
from ..conversation.shared import TURNS_PER_LIST, constrained_columns, has_question, introduce_list, is_list_due
from ..conversation.state import ConversationGraph, TurnState
from ..conversation.turn import turn_graph
from ..nodes.retrieve import score_without_llm
from ..roles import assign_roles
from ..runtime.run import Run, Update, step


class Options(ModelSettings):
    title = "core"

    turns: int = Field(default=TURNS_PER_LIST, ge=1)
    """A list is shown at the latest in this turn, and in each multiple of it."""
    questions: Literal["any", "yes-no"] = "any"
    """Whether it may ask which value of a column is wanted, or only whether one value is."""


class CoreState(TurnState):
    unchecked: dict[str, float]
    """The items not yet ruled out, the best first, each with its share of the uncertainty."""
    gains: dict[str, float]
    """The share that asking about `items`, or about the best `attribute`, is expected to rule out."""


@step
def score_items(state: CoreState, run: Run) -> Update:
    """What an answer or a refused list has ruled out is no longer allowed, and so has no score."""
    shares = score_without_llm(state, run)
    rows = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {"unchecked": dict(zip(run.engine.ids(rows), shares[rows].tolist(), strict=True))}


@step
def estimate_certainty_gains(state: CoreState, run: Run) -> Update:
    """A list that holds the share p ends all uncertainty with chance p, and otherwise rules out p."""
    draft, options, unchecked = state["draft"], run.options(Options), state["unchecked"]
    held = sum(list(unchecked.values())[: state["ask"]["k"]])
    shares = np.zeros(len(run.engine))
    shares[run.engine.rows(unchecked)] = list(unchecked.values())
    may_ask = not (is_list_due(state, options.turns) or _brought_nothing(state))
    choice = may_ask and choose_question(
        run.engine, shares, draft["asked"], constrained_columns(draft), options.questions == "any"
    )
    gains = {"items": held + (1 - held) * held, "attribute": choice.certainty_gain if choice else 0.0}
    if choice and gains["attribute"] > gains["items"]:
        return {"gains": gains, "question": choice.question, "examples": choice.examples}
    return {"gains": gains}


def query_items(state: CoreState) -> Update:
    best_first = list(state["unchecked"].items())[: state["ask"]["k"]]
    return {"slate": [item for item, _ in best_first], "scores": [share for _, share in best_first]}


def _brought_nothing(state: CoreState) -> bool:
    """Whoever meets a question with "just show me" has asked for a list."""
    return bool(state["draft"]["question"]) and state["draft"]["wishes"] == state["conversation"]["wishes"]


def build() -> ConversationGraph:
    graph = turn_graph(CoreState, first="relevance")
    graph.add_sequence([("relevance", score_items), ("certainty_gain", estimate_certainty_gains)])
    graph.add_sequence([("query_items", query_items), ("phrase", introduce_list)])
    graph.add_conditional_edges("certainty_gain", has_question, {True: "answer", False: "query_items"})
    graph.add_edge("phrase", "answer")
    assign_roles(graph, planner=["certainty_gain"], actor=["relevance", "query_items", "phrase"])
    return graph.compile(name="core")


graph = build()
