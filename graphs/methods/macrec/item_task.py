"""MACRec's rating prediction, by the two analysts, and its explanation generation, for which the searcher joins."""

from typing import Any

from langgraph.graph import END

from ...blocks.candidates import PromptSections
from ...blocks.item_task import (
    ItemTaskState,
    answer_item_task,
    build_item_tools,
    build_user_tools,
    describe_item_task,
    index_task_item,
    start_item_graph,
)
from ...blocks.reflection import add_retry_loop
from ...blocks.tool_calls import Tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import search_tool
from ...runtime.run import Run, Update, step
from .team import TeamState, add_team, build_members, reflect_on_answer


class ItemTeamState(TeamState, ItemTaskState):
    """The working state of the team on one user and one item."""


def build_team(state: ItemTeamState, run: Run) -> Tools:
    """Return the members that the task has."""
    search_tools = [search_tool(state, run)] if state["question"] == "explanation" else []
    user_tools = build_user_tools(state, run)
    return build_members(
        state, run, index_task_item(state, run), user_tools, build_item_tools(state, run), search_tools
    )


@step
def state_task(state: ItemTeamState, run: Run) -> Update:
    """Put the task and its item in one line, which every member reads."""
    return {"task": "{task} The item: {the_item}".format(**describe_item_task(state, run))}


@step
def conclude(state: ItemTeamState, run: Run) -> Update:
    """Have the manager answer by the members' reports."""
    return answer_item_task(state, run, {"reports": format_scratchpad(state), "reflections": state["faults"]})


@step
def reflect(state: ItemTeamState, run: Run) -> Update:
    """Have the reflector judge the answer."""
    answer = state["answer"]
    return reflect_on_answer(state, run, "None was given." if answer is None else str(answer))


def _describe_task(state: ItemTeamState, run: Run) -> PromptSections:
    return {"task": state["task"]}


def build() -> Any:
    """Build the graph that answers an `ItemQuestion`."""
    graph = start_item_graph(ItemTeamState, "briefing")
    graph.add_node("briefing", state_task)
    graph.add_edge("briefing", "manager_thought")
    graph.add_sequence([("conclusion", conclude), ("reflector", reflect)])
    add_team(graph, _describe_task, build_team, then="conclusion")
    add_retry_loop(graph, "reflector", again="manager_thought", then=END)
    return graph.compile(name="macrec")


graph = build()
