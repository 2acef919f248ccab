"""Tools that tell a planner of ratings and reviews: a user's, and those that an item has had."""

import numpy as np
import polars as pl
from langchain_core.tools import BaseTool

from ..core.markup import strip_markup
from ..core.text import truncate
from .base import make_planner_tool
from .context import NOTHING_FOUND, ToolContext
from .item_text import get_short_titles

_MAX_REVIEW_LENGTH = 300


def make_user_ratings_tool(context: ToolContext, user: str) -> BaseTool | None:
    """Make `user_ratings`, which gives the user's mean rating and their latest items, ratings and reviews."""
    engine = context.engine

    def describe() -> str:
        events = _select_events(context, pl.col("user") == user)
        latest = events.tail(context.max_titles)
        return _format_events(context, events, get_short_titles(engine, engine.ids(latest["row"])))

    return make_planner_tool("user_ratings", "The user's mean rating, and their latest ratings and reviews.", describe)


def make_item_ratings_tool(context: ToolContext, item: str) -> BaseTool | None:
    """Make `item_ratings`, which gives the item's mean rating and what its latest users made of it."""
    (row,) = context.engine.rows([item])

    def describe() -> str:
        events = _select_events(context, pl.col("row") == row)
        return _format_events(context, events, ["a user"] * min(events.height, context.max_titles))

    return make_planner_tool("item_ratings", "The item's mean rating, and its latest ratings and reviews.", describe)


def make_related_ratings_tool(context: ToolContext, user: str, item: str) -> BaseTool | None:
    """Make `related_ratings`, which gives the user's mean rating of each of the item's categories and people."""
    catalog = context.engine.catalog
    attributes = catalog.item(catalog.rows[item])
    columns = dict.fromkeys([*catalog.label_columns, *catalog.people_columns])
    values = [(column, value) for column in columns for value in attributes.text_values(column)]
    if not values:
        return None

    def describe() -> str:
        events = _select_events(context, pl.col("user") == user)
        lines = []
        for column, value in values:
            related = events.filter(np.isin(events["row"].to_numpy(), catalog.rows_by_value[column][value]))
            if related.height:
                lines.append(f"{value}: {_summarize(related)}")
        return "; ".join(lines[: context.max_titles]) or NOTHING_FOUND

    description = "How the user rated other items of the same categories or people as this one."
    return make_planner_tool("related_ratings", description, describe)


def _select_events(context: ToolContext, condition: pl.Expr) -> pl.DataFrame:
    return context.engine.dataset.interactions.frame.filter(condition).sort("time", maintain_order=True)


def _summarize(events: pl.DataFrame) -> str:
    ratings = events["rating"].drop_nulls().to_numpy()
    if not len(ratings):
        return f"{events.height:,} in all, none rated"
    return f"{len(ratings):,} rated, with a mean of {ratings.mean():.2f}"


def _format_events(context: ToolContext, events: pl.DataFrame, latest_names: list[str]) -> str:
    """Sum the events up, and list the latest of them under these names."""
    if events.is_empty():
        return NOTHING_FOUND
    review_length = min(context.max_review_text, _MAX_REVIEW_LENGTH)
    latest = events.tail(len(latest_names))
    lines = []
    for name, rating, event, review in zip(latest_names, *latest.select("rating", "event", "text"), strict=True):
        opinion = event if rating is None else f"{rating:g}"
        line = f"{name}: {opinion}" if opinion else name
        if review:
            line += f" (“{truncate(strip_markup(review), review_length)}”)"
        lines.append(line)
    return f"{_summarize(events)}. The latest: {'; '.join(lines)}"
