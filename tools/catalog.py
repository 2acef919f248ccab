"""Tools that read the catalogue: find a title, list what meets the filters, and tell of one item."""

from collections.abc import Mapping

import numpy as np
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from .base import CatalogTool, Hit, Title, make_planner_tool, to_hits
from .context import ToolContext
from .item_text import describe_items

DEFAULT_DETAILS_LENGTH = 80


class LookUp(BaseModel):
    title: Title


class Filter(BaseModel):
    pass


def look_up_title(context: ToolContext, title: str) -> list[Hit]:
    """Return the allowed items that a typed title or an id may mean, scored by reciprocal rank."""
    rows = [row for row in context.engine.look_up_item(title) if context.allowed[row]]
    rows = rows[: context.depth]
    return to_hits(context.engine, rows, 1 / np.arange(1, len(rows) + 1))


def list_allowed_items(context: ToolContext) -> list[Hit]:
    """Return the allowed items, the most liked first."""
    rows, scores = context.engine.rank([], context.allowed, context.depth)
    return to_hits(context.engine, rows, scores)


LOOK_UP = CatalogTool("look_up", "Find an item by its title.", LookUp, look_up_title)
FILTER = CatalogTool(
    "filter", "List the items that meet the filters, the most liked first.", Filter, list_allowed_items
)


def make_details_tool(context: ToolContext, items: Mapping[str, str]) -> BaseTool | None:
    """Make `details`, which describes one of `items`. Those are ids, by the titles that the model may name."""

    def describe(title: str) -> str:
        length = context.max_item_text or DEFAULT_DETAILS_LENGTH
        return describe_items(context.engine, [items[title]], length)[0]

    return make_planner_tool("details", "What the catalogue says of an item.", describe, takes=items)


def make_fans_tool(context: ToolContext, items: Mapping[str, str]) -> BaseTool | None:
    """Make `fans`, which counts the likes of one of `items` and lists its item-kNN neighbours.

    It is None for data without interactions.
    """
    engine = context.engine
    interactions = engine.dataset.interactions
    if not len(interactions):
        return None

    def describe_fans(title: str) -> str:
        (row,) = engine.rows([items[title]])
        if row >= len(engine.catalog):
            return "Nobody has had it."
        scores = engine.item_knn.scores([row])
        nearest = (-scores).argsort(kind="stable")[: context.max_titles]
        co_liked = engine.ids(neighbor for neighbor in nearest if scores[neighbor] > 0)
        like_count = round(interactions.like_counts[row])
        return f"{like_count} users liked it. They also liked: {context.list_titles(co_liked)}"

    description = "How many users liked an item, and what else they liked."
    return make_planner_tool("fans", description, describe_fans, takes=items)
