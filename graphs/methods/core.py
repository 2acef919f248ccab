"""CORE: a recommender scores the items, and each turn asks whatever is expected to rule out most of that score.

It asks either about an attribute or, by showing them, about the best items. A model only words the reply.
"""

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
    """Score the items that no answer or refused list has ruled out."""
    shares = score_without_llm(state, run)
    rows = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {"unchecked": dict(zip(run.engine.ids(rows), shares[rows].tolist(), strict=True))}


@step
def estimate_certainty_gains(state: CoreState, run: Run) -> Update:
    """Compare showing a list with asking the best question, and set `question` if that gains more."""
    draft = state["draft"]
    unchecked = state["unchecked"]
    options = run.options(Options)
    # A list that holds the share p ends all uncertainty with probability p, and otherwise rules out p.
    list_share = sum(list(unchecked.values())[: state["ask"]["k"]])
    gains = {"items": list_share + (1 - list_share) * list_share, "attribute": 0.0}
    if is_list_due(state, options.turns) or _was_question_ignored(state):
        return {"gains": gains}
    shares = np.zeros(len(run.engine))
    shares[run.engine.rows(unchecked)] = list(unchecked.values())
    open_ended = options.questions == "any"
    best = choose_question(run.engine, shares, draft["asked"], constrained_columns(draft), open_ended)
    if best:
        gains["attribute"] = best.certainty_gain
        if gains["attribute"] > gains["items"]:
            return {"gains": gains, "question": best.question, "examples": best.examples}
    return {"gains": gains}


def query_items(state: CoreState) -> Update:
    """Ask about the k best items by showing them."""
    best = list(state["unchecked"].items())[: state["ask"]["k"]]
    return {"slate": [item for item, _ in best], "scores": [share for _, share in best]}


def _was_question_ignored(state: CoreState) -> bool:
    """Tell whether the last question changed no preference. A user who answers "just show me" wants a list."""
    return bool(state["draft"]["question"]) and state["draft"]["wishes"] == state["conversation"]["wishes"]


def build() -> ConversationGraph:
    """Build the graph of one CORE turn."""
    graph = turn_graph(CoreState, first="relevance")
    graph.add_sequence([("relevance", score_items), ("certainty_gain", estimate_certainty_gains)])
    graph.add_conditional_edges("certainty_gain", has_question, {True: "answer", False: "query_items"})
    graph.add_sequence([("query_items", query_items), ("phrase", introduce_list)])
    graph.add_edge("phrase", "answer")
    assign_roles(graph, planner=["certainty_gain"], actor=["relevance", "query_items", "phrase"])
    return graph.compile(name="core")


graph = build()
