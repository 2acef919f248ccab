"""From a run and its state to the tools of `tools/`."""

from collections.abc import Iterable

from langchain_core.tools import BaseTool

from ...tools.catalog import make_details_tool, make_fans_tool
from ...tools.context import ToolContext
from ...tools.retrieval import make_search_tool
from ...tools.user import make_history_tool, make_tastes_tool
from ..runtime.run import Run
from ..state import Interaction, State
from .candidates import get_recent_likes, index_by_title, sort_by_ranker


def build_tool_context(run: Run) -> ToolContext:
    """Return a context in which tools see only what the request allows, and write as much as the model can read."""
    return ToolContext(
        run.engine,
        run.allowed,
        max_titles=run.limits.shown,
        max_item_text=run.limits.item_text,
        max_review_text=run.limits.text,
    )


def list_titles(run: Run, ids: Iterable[str]) -> str:
    """Return the first few items' titles as one line, as a tool would show them."""
    return build_tool_context(run).list_titles(ids)


def get_leading_candidates(state: State, run: Run) -> dict[str, str]:
    """Return the ids of the candidates that the data set's ranker puts first, by their titles."""
    return index_by_title(run, sort_by_ranker(run, state["slate"])[: run.limits.shown])


def get_askable_items(state: State, run: Run) -> dict[str, str]:
    """Return the ids that a model may ask about, by their titles: the leading candidates and the last likes."""
    likes = get_recent_likes(state, run, run.limits.shown)
    return get_leading_candidates(state, run) | index_by_title(run, likes)


def history_tool(state: State, run: Run) -> BaseTool | None:
    """Return the tool that lists the user's latest likes, dislikes and reviews.

    Args:
        state: The step's state.
        run: The step's `Run`.
    """
    liked_now = [Interaction(item=item, liked=True, review="") for item in state["ask"]["liked"]]
    return make_history_tool(build_tool_context(run), [*state["person"]["recent"], *liked_now])


def tastes_tool(state: State, run: Run) -> BaseTool | None:
    """Return the tool that counts an attribute's values among the user's likes, or None if they have none.

    Args:
        state: The step's state.
        run: The step's `Run`.
    """
    return make_tastes_tool(build_tool_context(run), state["person"]["history"])


def details_tool(state: State, run: Run) -> BaseTool | None:
    """Return the tool that describes a leading candidate or a recent like, or None if there is neither.

    Args:
        state: The step's state.
        run: The step's `Run`.
    """
    return make_details_tool(build_tool_context(run), get_askable_items(state, run))


def fans_tool(state: State, run: Run) -> BaseTool | None:
    """Return the tool that tells what else an item's fans liked, or None if the data has no interactions.

    Args:
        state: The step's state.
        run: The step's `Run`.
    """
    return make_fans_tool(build_tool_context(run), get_askable_items(state, run))


def search_tool(state: State, run: Run) -> BaseTool | None:
    """Return the tool that searches the allowed items by a description, and adds what it finds to the candidates.

    Args:
        state: The step's state.
        run: The step's `Run`.
    """
    return make_search_tool(build_tool_context(run))
