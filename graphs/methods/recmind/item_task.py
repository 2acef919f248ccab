"""RecMind's rating prediction and explanation generation: the same planner, with tools on ratings and reviews."""

from typing import Any

from ...blocks.item_task import (
    ItemTaskState,
    answer_item_task,
    build_item_tools,
    build_user_tools,
    describe_item_task,
    start_item_graph,
)
from ...blocks.tool_calls import Tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import search_tool
from ...runtime.run import Run, Update, step
from . import prompts
from .planner import add_planner


def build_tools(state: ItemTaskState, run: Run) -> Tools:
    """Return the tools for personalised memory and for world knowledge."""
    return [*build_user_tools(state, run), *build_item_tools(state, run), search_tool(state, run)]


@step
def conclude(state: ItemTaskState, run: Run) -> Update:
    """Have the model answer by what every path found."""
    return answer_item_task(state, run, {"found": format_scratchpad(state)})


def build() -> Any:
    """Build the graph that answers an `ItemQuestion`."""
    graph = start_item_graph(ItemTaskState, "planner")
    graph.add_node("conclusion", conclude)
    add_planner(graph, prompts.ITEM_GOAL, describe_item_task, build_tools, then="conclusion")
    graph.set_finish_point("conclusion")
    return graph.compile(name="recmind")


graph = build()
