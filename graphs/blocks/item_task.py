"""An agent's tasks on one user and one item: to predict the rating, or to explain why the item suits them."""

import operator
from functools import lru_cache
from typing import Annotated, Any, Literal

from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph
from pydantic import Field
from typing_extensions import TypedDict

from ...core.notes import Note
from ...tools.catalog import make_details_tool
from ...tools.feedback import make_item_ratings_tool, make_related_ratings_tool, make_user_ratings_tool
from ...tools.item_text import get_short_titles
from ..context import Context
from ..runtime.run import Run, Update
from ..state import Usage, add_usage
from .builder import AgentState, reset_agent_state
from .candidates import PromptSections, describe_candidates
from .structured_output import generate_structured, generate_text
from .toolbox import build_tool_context

_RATE = "Predict the rating that the user gives the item, going by what was found. It may lie between two steps."
_EXPLAIN = "Tell the user in a sentence or two why the item suits them. Say only what was found."


class ItemQuestion(TypedDict, total=False):
    question: Literal["rating", "explanation"]
    user: str
    item: str
    """An id."""
    scale: list[float]
    """The lowest and the highest rating, if one is asked for."""


class ItemAnswer(TypedDict):
    answer: float | str | None
    """The rating or the explanation. None if the model's last reply was unusable, which is noted."""
    notes: Annotated[list[Note], operator.add]
    usage: Annotated[Usage, add_usage]


class ItemTaskState(AgentState, ItemQuestion):
    answer: float | str | None


def start_item_graph(state: type[ItemTaskState], first: str) -> StateGraph[Any, Context, ItemQuestion, ItemAnswer]:
    """Start a graph that takes an `ItemQuestion` to the node `first`, which the caller adds."""
    graph = StateGraph(state, input_schema=ItemQuestion, output_schema=ItemAnswer, context_schema=Context)
    graph.add_node("intake", _open_task)
    graph.add_edge(START, "intake")
    graph.add_edge("intake", first)
    return graph


def describe_item_task(state: ItemTaskState, run: Run) -> PromptSections:
    """Return the prompt sections that state the task and its item."""
    task = "Explain why the item suits the user."
    if state["question"] == "rating":
        low, high = state["scale"]
        task = f"Predict how the user rates the item, from {low:g} to {high:g}."
    return {"task": task, "the_item": describe_candidates(run, [state["item"]])[0]}


def build_user_tools(state: ItemTaskState, run: Run) -> list[BaseTool | None]:
    """Return the tools that read the user's ratings and reviews."""
    context = build_tool_context(run)
    return [
        make_user_ratings_tool(context, state["user"]),
        make_related_ratings_tool(context, state["user"], state["item"]),
    ]


def build_item_tools(state: ItemTaskState, run: Run) -> list[BaseTool | None]:
    """Return the tools that read others' ratings and reviews of the item, and the catalogue's record of it."""
    context = build_tool_context(run)
    return [make_item_ratings_tool(context, state["item"]), make_details_tool(context, index_task_item(state, run))]


def index_task_item(state: ItemTaskState, run: Run) -> dict[str, str]:
    """Return the task's item, by the title that a model may name."""
    (title,) = get_short_titles(run.engine, [state["item"]])
    return {title: state["item"]}


def answer_item_task(state: ItemTaskState, run: Run, findings: PromptSections) -> Update:
    """Have the model give the rating or the explanation, from these prompt sections."""
    sections = describe_item_task(state, run) | findings
    attempt = state["attempts"]
    if state["question"] == "explanation":
        return {"answer": generate_text(run, _EXPLAIN, sections, "explanation", attempt) or None}
    reply = generate_structured(run, _RATE, sections, attempt=attempt, rating=_build_rating_type(*state["scale"]))
    return {"answer": reply["rating"] if reply else None}


@lru_cache(maxsize=8)
def _build_rating_type(low: float, high: float) -> Any:
    return Annotated[float, Field(ge=low, le=high)]


def _open_task(state: ItemQuestion) -> Update:
    """Set what a `Run` reads of a request. It names no user, whom the agent knows only through its tools."""
    ask: dict[str, Any] = {"user": None, "outsiders": [], "filters": [], "candidates": None}
    return {"ask": ask, "constraints": [], "excluded": {}, "slate": [], **reset_agent_state()}
