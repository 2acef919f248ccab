"""Tools that tell a planner about the user, and one that speaks to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.types import Command

from ..core.markup import strip_markup
from ..core.text import truncate
from ..recsys.scoring.attribute_affinity import attribute_names, count_history_values
from .base import Observation, make_planner_tool
from .context import NOTHING_FOUND, ToolContext
from .item_text import get_short_titles

REPLY_TOOL_NAME = "reply"


def make_history_tool(context: ToolContext, interactions: Sequence[Mapping[str, Any]]) -> BaseTool | None:
    """Make `history`, which lists the last of the `interactions`: each an `item`, whether `liked`, and a `review`."""

    def describe(interaction: Mapping[str, Any]) -> str:
        (title,) = get_short_titles(context.engine, [interaction["item"]])
        opinion = "liked" if interaction["liked"] else "disliked"
        if review := strip_markup(interaction["review"]):
            return f"{opinion} {title} (“{truncate(review, context.max_review_text)}”)"
        return f"{opinion} {title}"

    def list_latest() -> str:
        return "; ".join(map(describe, interactions[-context.max_titles :])) or NOTHING_FOUND

    return make_planner_tool("history", "The user's latest likes, dislikes and reviews.", list_latest)


def make_tastes_tool(context: ToolContext, likes: Sequence[str]) -> BaseTool | None:
    """Make `tastes`, which counts an attribute's values among the ids in `likes`. It is None if there are none."""
    engine = context.engine
    if not likes:
        return None

    def count_values(attribute: str) -> str:
        commonest = count_history_values(engine, attribute, engine.rows(likes)).most_common(context.max_titles)
        return ", ".join(f"{value} ({count})" for value, count in commonest) or NOTHING_FOUND

    description = "The commonest values of an attribute in all that the user liked."
    return make_planner_tool("tastes", description, count_values, takes=attribute_names(engine.catalog))


def make_reply_tool() -> BaseTool | None:
    """Make `reply`, with which a chat's planner answers in words. It works only in a plan that has no other tool."""

    def reply(words: str, calls: list[dict[str, Any]]) -> Observation:
        if any(call["name"] != REPLY_TOOL_NAME for call in calls):
            return "The plan has other tools, so this was not said."
        return "Said.", Command(update={"words": words})

    description = "With no other tool: say something to the user instead."
    return make_planner_tool(REPLY_TOOL_NAME, description, reply, takes=str, reads=["calls"])
