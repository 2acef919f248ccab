"""The bounded tool loop: a planner leaves `calls` in the state, a tools node makes them, and `turns` is the trace."""

from collections.abc import Callable, Iterable
from typing import Any, NotRequired

from langchain_core.tools import ToolException
from langgraph.graph import StateGraph
from typing_extensions import TypedDict

from ...core.text import clipped
from ..runtime.run import Run, Update
from ..state import State


class Call(TypedDict):
    id: str
    name: str
    args: dict[str, Any]
    thought: NotRequired[str]
    path: NotRequired[int]
    """Which line of reasoning it belongs to, where the loop branches."""


class Turn(TypedDict):
    """One round of tool calls."""

    calls: list[Call]
    observations: list[str]
    """What a model is told of each call's result."""


class LoopState(State):
    calls: list[Call]
    """The calls to make next."""
    turns: list[Turn]


Result = tuple[str, Update]
"""What the model is told of a call, and what the call changes in the state."""


def numbered(calls: Iterable[tuple[str, dict[str, Any]]], turn: int) -> list[Call]:
    return [{"id": f"call_{turn}_{n}", "name": name, "args": args} for n, (name, args) in enumerate(calls)]


def make_calls(state: LoopState, run: Run, use: Callable[[Call, Any, Run], Result]) -> Update:
    """In order, so that each sees what the one before left. One that fails is noted, and the model is told why."""
    changes: Update = {}
    observations = []
    for call in state["calls"]:
        try:
            observation, change = use(call, {**state, **changes}, run)
        except ToolException as error:
            run.note("failed_tool_call", f"The model's call of {call['name']} failed: {clipped(str(error), 160)}")
            observation, change = str(error), {}
        observations.append(observation)
        changes |= change
    turn: Turn = {"calls": state["calls"], "observations": observations}
    return changes | {"turns": [*state["turns"], turn], "calls": []}


def made(state: LoopState) -> list[Call]:
    return [call for turn in state["turns"] for call in turn["calls"]]


def scratchpad(state: LoopState) -> list[str]:
    """The trace, as a model reads it."""
    lines = []
    for turn in state["turns"]:
        for call, observation in zip(turn["calls"], turn["observations"], strict=True):
            path = f"Path {call['path']}." if "path" in call else ""
            action = f"{call['name']}({', '.join(map(str, call['args'].values()))}): {observation}"
            lines.append(" ".join(filter(None, [path, call.get("thought"), "→" * ("thought" in call), action])))
    return lines


def has_calls(state: LoopState) -> bool:
    return bool(state["calls"])


def add_loop(graph: StateGraph[Any, Any, Any, Any], planner: str, tools: str, then: str) -> None:
    """planner ⇄ tools, and on to `then` once the planner leaves no call."""
    graph.add_conditional_edges(planner, has_calls, {True: tools, False: then})
    graph.add_edge(tools, planner)
