"""The bounded tool loop: a planner leaves `calls` in the state, a tools node makes them, and `turns` is the trace."""

from collections.abc import Callable, Iterable
from typing import Any, NotRequired

from langchain_core.tools import ToolException
from langgraph.graph import StateGraph
from typing_extensions import TypedDict

from ...core.text import truncate
from ..runtime.run import Run, Update
from ..state import State


class PlannedCall(TypedDict):
    id: str
    name: str
    args: dict[str, Any]
    thought: NotRequired[str]
    path: NotRequired[int]
    """Which line of reasoning it belongs to, where the loop branches."""


class ToolRound(TypedDict):
    """One round of tool calls."""

    calls: list[PlannedCall]
    observations: list[str]
    """What a model is told of each call's result."""


class ToolLoopState(State):
    calls: list[PlannedCall]
    """The calls to make next."""
    turns: list[ToolRound]


ToolResult = tuple[str, Update]
"""What the model is told of a call, and what the call changes in the state."""


def assign_call_ids(calls: Iterable[tuple[str, dict[str, Any]]], turn: int) -> list[PlannedCall]:
    return [{"id": f"call_{turn}_{n}", "name": name, "args": args} for n, (name, args) in enumerate(calls)]


def execute_calls(state: ToolLoopState, run: Run, use: Callable[[PlannedCall, Any, Run], ToolResult]) -> Update:
    """In order, so that each sees what the one before left. One that fails is noted, and the model is told why."""
    changes: Update = {}
    observations = []
    for call in state["calls"]:
        try:
            observation, change = use(call, {**state, **changes}, run)
        except ToolException as error:
            run.note("failed_tool_call", f"The model's call of {call['name']} failed: {truncate(str(error), 160)}")
            observation, change = str(error), {}
        observations.append(observation)
        changes |= change
    turn: ToolRound = {"calls": state["calls"], "observations": observations}
    return changes | {"turns": [*state["turns"], turn], "calls": []}


def get_past_calls(state: ToolLoopState) -> list[PlannedCall]:
    return [call for turn in state["turns"] for call in turn["calls"]]


def format_scratchpad(state: ToolLoopState) -> list[str]:
    """The trace, as a model reads it."""
    lines = []
    for turn in state["turns"]:
        for call, observation in zip(turn["calls"], turn["observations"], strict=True):
            path = f"Path {call['path']}." if "path" in call else ""
            action = f"{call['name']}({', '.join(map(str, call['args'].values()))}): {observation}"
            lines.append(" ".join(filter(None, [path, call.get("thought"), "→" * ("thought" in call), action])))
    return lines


def has_pending_calls(state: ToolLoopState) -> bool:
    return bool(state["calls"])


def add_tool_loop(graph: StateGraph[Any, Any, Any, Any], planner: str, tools: str, then: str) -> None:
    """planner ⇄ tools, and on to `then` once the planner leaves no call."""
    graph.add_conditional_edges(planner, has_pending_calls, {True: tools, False: then})
    graph.add_edge(tools, planner)
