"""InteRecAgent's tools. Each narrows or reorders the bus, which holds everything allowed for as long as it is empty."""

import numpy as np
from langchain_core.tools import ToolException

from ....recsys.grammar.parse import parse_request
from ...blocks.candidates import get_recent_likes, index_by_title
from ...blocks.planners import Tool, Tools
from ...blocks.tool_loop import ToolResult
from ...nodes.prompts import describe_items
from ...runtime.run import Run
from ...state import MAX_ITEMS, State

SIMILAR_SHARE = 0.05
RETRIEVAL_DEPTH = 100


def build_tools(state: State, run: Run) -> Tools:
    """Those that need the user's words are on offer only if there are some."""
    words = str if state["ask"]["request"] else ()
    return {
        "look_up": Tool("What the catalogue says of a title.", _look_up, words),
        "filter": Tool("Keep what meets one condition on a category or a number.", _filter, words),
        "search": Tool("Keep what fits a description.", _search, words),
        "similar": Tool("Keep what is like a title.", _similar, words or tuple(_likes(state, run))),
        "rank": Tool("Order by the user's history.", _rank),
    }


def _look_up(state: State, run: Run, title: str) -> ToolResult:
    return describe_items(run.engine, run.engine.ids([_row(state, run, title)]), 200)[0], {}


def _filter(state: State, run: Run, condition: str) -> ToolResult:
    if not (constraints := parse_request(condition, run.engine.vocabulary)["constraints"]):
        raise ToolException(f"{condition!r} is no condition on this catalogue's columns. Search for it instead.")
    kept = _on_bus(state, run) & run.engine.allowed_mask(constraints)
    return _left(run, run.engine.rank([], kept, MAX_ITEMS)[0])


def _search(state: State, run: Run, query: str) -> ToolResult:
    return _left(run, run.engine.search(query, _on_bus(state, run), max(RETRIEVAL_DEPTH, state["ask"]["k"]))[0])


def _similar(state: State, run: Run, title: str) -> ToolResult:
    engine = run.engine
    nearest = max(round(SIMILAR_SHARE * len(engine)), RETRIEVAL_DEPTH // 5)
    rows, _ = engine.find_similar([_row(state, run, title)], np.ones(len(engine), bool), nearest)
    return _left(run, rows[_on_bus(state, run)[rows]])


def _rank(state: State, run: Run, _: str) -> ToolResult:
    return _left(
        run, run.engine.rank(run.ranker_history(), _on_bus(state, run), max(RETRIEVAL_DEPTH, state["ask"]["k"]))[0]
    )


def _likes(state: State, run: Run) -> dict[str, str]:
    return index_by_title(run, get_recent_likes(state, run, run.limits.shown))


def _row(state: State, run: Run, title: str) -> int:
    if not (rows := run.engine.look_up_item(_likes(state, run).get(title, title))):
        raise ToolException(f"{title!r} is not in the catalogue. Search for it by description instead.")
    return rows[0]


def _on_bus(state: State, run: Run) -> np.ndarray:
    return np.isin(np.arange(len(run.engine)), run.engine.rows(state["slate"])) if state["slate"] else run.allowed


def _left(run: Run, rows: np.ndarray) -> ToolResult:
    if not len(rows):
        return "That would leave nothing, so it was skipped.", {}
    return f"{len(rows)} left.", {"slate": run.engine.ids(rows)}
