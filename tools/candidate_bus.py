"""InteRecAgent's tools (Huang et al., 2023), each of which narrows or reorders what the last one left.

The paper calls that list the candidate bus. While it is empty, it stands for every allowed item.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from langchain_core.tools import BaseTool, ToolException

from ..recsys.grammar.parse import parse_request
from .base import Hit, Observation, get_ids, make_planner_tool, resolve_title, set_candidates
from .catalog import list_allowed_items
from .context import ToolContext
from .item_text import describe_items
from .ranking import rank_items
from .retrieval import find_similar_items, search_items

MAX_FILTERED_ITEMS = 1000
SIMILAR_SHARE = 0.05
"""`similar` keeps the candidates that are among this share of the catalogue, nearest to the title."""
MIN_SIMILAR_ITEMS = 20
LOOK_UP_LENGTH = 200


def make_bus_tools(context: ToolContext, likes: Mapping[str, str], has_request: bool) -> list[BaseTool | None]:
    """Make `look_up`, `filter`, `search`, `similar` and `rank`.

    Args:
        context: Its `depth` is how many candidates `search` and `rank` leave.
        likes: The user's latest liked ids, by title. Without a request, `similar` takes only these.
        has_request: Whether the user said anything. If not, the tools that need their words are not on offer.
    """
    bus = _CandidateBus(context, likes)
    words = str if has_request else ()
    condition_help = "Keep what meets one condition on a category or a number."
    return [
        make_planner_tool("look_up", "What the catalogue says of a title.", bus.look_up, takes=words),
        make_planner_tool("filter", condition_help, bus.filter, takes=words, reads=["slate"]),
        make_planner_tool("search", "Keep what fits a description.", bus.search, takes=words, reads=["slate"]),
        make_planner_tool("similar", "Keep what is like a title.", bus.similar, takes=words or likes, reads=["slate"]),
        make_planner_tool("rank", "Order by the user's history.", bus.rank, reads=["slate"]),
    ]


class _CandidateBus:
    def __init__(self, context: ToolContext, likes: Mapping[str, str]) -> None:
        self._context = context
        self._engine = context.engine
        self._likes = likes

    def look_up(self, title: str) -> Observation:
        return describe_items(self._engine, [self._resolve(title)], LOOK_UP_LENGTH)[0]

    def filter(self, condition: str, slate: list[str]) -> Observation:
        constraints = parse_request(condition, self._engine.vocabulary)["constraints"]
        if not constraints:
            raise ToolException(f"{condition!r} is no condition on this catalogue's columns. Search for it instead.")
        allowed = self._mask(slate) & self._engine.allowed_mask(constraints)
        return _keep(list_allowed_items(replace(self._context, allowed=allowed, depth=MAX_FILTERED_ITEMS)))

    def search(self, query: str, slate: list[str]) -> Observation:
        return _keep(search_items(replace(self._context, allowed=self._mask(slate)), query))

    def similar(self, title: str, slate: list[str]) -> Observation:
        size = len(self._engine)
        depth = max(round(SIMILAR_SHARE * size), MIN_SIMILAR_ITEMS)
        whole_catalog = replace(self._context, allowed=np.ones(size, bool), depth=depth)
        nearest = find_similar_items(whole_catalog, [self._resolve(title)])
        is_candidate = self._mask(slate)[self._engine.rows(get_ids(nearest))]
        return _keep([hit for hit, keep in zip(nearest, is_candidate, strict=True) if keep])

    def rank(self, slate: list[str]) -> Observation:
        return _keep(rank_items(replace(self._context, allowed=self._mask(slate))))

    def _resolve(self, title: str) -> str:
        """Return the id of a title. One of the user's likes goes before a namesake."""
        row = resolve_title(self._engine, self._likes.get(title, title))
        return self._engine.ids([row])[0]

    def _mask(self, slate: list[str]) -> np.ndarray:
        if not slate:
            return self._context.allowed
        return np.isin(np.arange(len(self._engine)), self._engine.rows(slate))


def _keep(hits: list[Hit]) -> Observation:
    if not hits:
        return "That would leave nothing, so it was skipped."
    return f"{len(hits)} left.", set_candidates(get_ids(hits))
