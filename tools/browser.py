"""The search agent's tools, with which it moves between a page of results and an open item (LASER, Ma et al., 2023).

They update two keys of the state: `lists`, each list of results so far, and `opened`, the id of the open item.
"""

from collections.abc import Callable

from langchain_core.tools import BaseTool
from langgraph.types import Command

from .base import Observation, get_ids, make_planner_tool
from .context import ToolContext
from .item_text import describe_items, get_short_titles
from .retrieval import find_similar_items

DEFAULT_ITEM_PAGE_LENGTH = 160
NEXT_ACTIONS = {
    "search": ("open", "search"),
    "open": ("similar", "back"),
    "similar": ("open", "search"),
    "back": ("open", "search"),
}
"""What may follow each action. A page of results and an open item each offer only their own."""


def make_browser_tools(
    context: ToolContext, search: Callable[[str], list[str]], lists: list[list[str]], opened: str, last_action: str
) -> list[BaseTool | None]:
    """Make the tools that may follow the last action.

    Args:
        context: Its `depth` is the length of a list from `similar`.
        search: From a query to ids, the best first.
        lists: The lists of results so far. The model sees the start of the last.
        opened: The id of the item that was opened last, or an empty string.
        last_action: The name of the tool that was called last.
    """
    engine = context.engine
    page = lists[-1][: context.max_titles]
    results = dict(zip(get_short_titles(engine, page), page, strict=True))
    opened_title = get_short_titles(engine, [opened]) if opened else []

    def show_results(ids: list[str]) -> Observation:
        return context.list_titles(ids), Command(update={"lists": [*lists, ids]})

    def open_item(title: str) -> Observation:
        (description,) = describe_items(engine, [results[title]], context.max_item_text or DEFAULT_ITEM_PAGE_LENGTH)
        return description, Command(update={"opened": results[title]})

    def search_again(query: str) -> Observation:
        return show_results(search(query))

    def show_similar(_title: str) -> Observation:
        # The open item leads its neighbours, which would otherwise all pass it.
        return show_results([opened, *get_ids(find_similar_items(context, [opened]))])

    def go_back(_title: str) -> Observation:
        return context.list_titles(results.values())

    tools = [
        make_planner_tool("open", "Read about one of the results.", open_item, takes=results),
        make_planner_tool("search", "Search again, in other words.", search_again, takes=str),
        make_planner_tool("similar", "Find more like the open item.", show_similar, takes=opened_title),
        make_planner_tool("back", "Leave the open item for the results.", go_back, takes=opened_title),
    ]
    return [tool for tool in tools if tool and tool.name in NEXT_ACTIONS[last_action]]
