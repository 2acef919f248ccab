"""Tools that retrieve by content: FAISS and BM25 for a description, and neighbours for given items."""

from collections.abc import Sequence
from dataclasses import replace

from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from .base import (
    CatalogTool,
    Hit,
    Observation,
    Title,
    get_ids,
    make_planner_tool,
    resolve_title,
    set_candidates,
    to_hits,
)
from .context import ToolContext


class Search(BaseModel):
    query: str = Field(min_length=1, description="What the items should be like")


class Similar(BaseModel):
    items: list[Title] = Field(min_length=1)


def search_items(context: ToolContext, query: str) -> list[Hit]:
    """Return the allowed items that fit a description best, by meaning and by keywords."""
    rows, scores = context.engine.search(query, context.allowed, context.depth)
    return to_hits(context.engine, rows, scores)


def find_similar_items(context: ToolContext, items: Sequence[str]) -> list[Hit]:
    """Return the allowed items that are most like those titles or ids, which are themselves left out."""
    anchors = [resolve_title(context.engine, title) for title in items]
    rows, scores = context.engine.find_similar(anchors, context.allowed, context.depth)
    return to_hits(context.engine, rows, scores)


SEARCH = CatalogTool("search", "Find items by a description.", Search, search_items)
SIMILAR = CatalogTool("similar", "Find items that are like the given titles.", Similar, find_similar_items)


def make_search_tool(context: ToolContext) -> BaseTool | None:
    """Make `search` for a planner. The items that it shows the model join the candidates."""

    def search(query: str, slate: list[str]) -> Observation:
        ids = get_ids(search_items(replace(context, depth=context.max_titles), query))
        return context.list_titles(ids), set_candidates([*slate, *ids])

    return make_planner_tool(SEARCH.name, SEARCH.description, search, takes=str, reads=["slate"])
