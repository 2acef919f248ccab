"""Tools that rank by a user's history, with the data set's SASRec or else with item-kNN."""

from collections.abc import Sequence

import numpy as np
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field

from ..recsys.catalog.timed_history import append_rows
from ..recsys.retrieval.topk import top_k_rows
from ..recsys.scoring.attribute_affinity import attribute_names, score_attribute_affinity
from .base import CatalogTool, Hit, Observation, Title, make_planner_tool, resolve_title, set_candidates, to_hits
from .context import ToolContext

ATTRIBUTE_WEIGHT = 0.5
"""An attribute's weight beside the ranker's 1."""
REQUEST_WEIGHT = 2
"""The request's weight, beside which the ranker has an attribute's."""
NO_ATTRIBUTE = "no attribute"
REQUEST_ATTRIBUTE = "the request"


class Rank(BaseModel):
    history: list[Title] = Field([], description="What a user liked, oldest first")


def extend_history(context: ToolContext, titles: Sequence[str]) -> tuple[list[int], np.ndarray]:
    """Return the context's history followed by those titles or ids, and a mask of the rows that may come next."""
    history = append_rows(context.history, [resolve_title(context.engine, title) for title in titles])
    unseen = context.allowed.copy()
    unseen[history] = False
    return history, unseen


def rank_items(context: ToolContext, history: Sequence[str] = ()) -> list[Hit]:
    """Return the allowed items that best follow the context's history and then `history`."""
    history_rows, unseen = extend_history(context, history)
    rows, scores = context.engine.rank(history_rows, unseen, context.depth)
    return to_hits(context.engine, rows, scores)


RANK = CatalogTool("rank", "Rank new items for a user's history.", Rank, rank_items)


def make_retrieve_tool(context: ToolContext, likes: Sequence[str], request: str) -> BaseTool | None:
    """Make ToolRec's `retrieve`, which adds the ranker's best items, bent towards one attribute, to the candidates.

    Args:
        context: Its `history` is what the ranker reads.
        likes: The ids whose values of the attribute are favoured. With none, no attribute is on offer.
        request: If there is one, it is on offer like an attribute.
    """
    engine = context.engine
    choices = attribute_names(engine.catalog) if likes else []
    if request:
        choices.append(REQUEST_ATTRIBUTE)
    choices.append(NO_ATTRIBUTE)

    def retrieve(attribute: str, slate: list[str]) -> Observation:
        scores = engine.next_item_scores(context.history)
        scores = scores / (scores.max() or 1)
        if attribute == REQUEST_ATTRIBUTE:
            relevance = engine.relevance_scores(request, np.arange(len(engine)))
            scores = ATTRIBUTE_WEIGHT * scores + REQUEST_WEIGHT * relevance
        elif attribute != NO_ATTRIBUTE:
            scores += ATTRIBUTE_WEIGHT * score_attribute_affinity(engine, attribute, engine.rows(likes))
        ids = engine.ids(top_k_rows(scores, context.allowed, context.depth))
        return context.list_titles(ids), set_candidates([*slate, *ids])

    description = "Add items that suit the user in an attribute."
    return make_planner_tool("retrieve", description, retrieve, takes=choices, reads=["slate"])
