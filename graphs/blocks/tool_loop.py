"""The bounded tool loop: a planner leaves `calls` in the state, a tools node makes them, and `turns` is the trace."""

from collections.abc import Callable, Iterable
from typing import Any, NotRequired

from langchain_core.tools import ToolException
from langgraph.graph import StateGraph
from typing_extensions import TypedDict

from ...core.text import truncate
from ..runtime.run import Run, Update
from ..state import State

_MAX_ERROR_LENGTH = 160


class PlannedCall(TypedDict):
    """A tool call that a planner has chosen."""

    id: str
    name: str
    args: dict[str, Any]
    thought: NotRequired[str]
    path: NotRequired[int]
    """Which line of reasoning the call belongs to, if the loop branches."""


class ToolRound(TypedDict):
    """One round of tool calls."""

    calls: list[PlannedCall]
    observations: list[str]
    """What a model is told of each call's result."""


class ToolLoopState(State):
    """The working state of the tool loop."""

    calls: list[PlannedCall]
    """The calls to make next."""
    turns: list[ToolRound]
    """The trace: the rounds of calls so far."""


ToolResult = tuple[str, Update]
"""What the model is told of a call, and what the call changes in the state."""


def assign_call_ids(calls: Iterable[tuple[str, dict[str, Any]]], turn: int) -> list[PlannedCall]:
    """Turn pairs of a tool's name and arguments into calls, with ids that hold the number of the round."""
    return [{"id": f"call_{turn}_{index}", "name": name, "args": args} for index, (name, args) in enumerate(calls)]


def execute_calls(state: ToolLoopState, run: Run, use: Callable[[PlannedCall, Any, Run], ToolResult]) -> Update:
    """Make the pending calls in order, so that each sees the state that the one before left.

    Args:
        state: The step's state, whose `calls` are pending.
        run: The step's `Run`.
        use: Makes one call. It takes the call, the state and the `Run`, and returns an observation and a state update.
            If it raises `ToolException`, that is noted and the message becomes the observation.

    Returns:
        The calls' updates, with this round added to `turns` and `calls` emptied.
    """
    updates: Update = {}
    observations = []
    for call in state["calls"]:
        try:
            observation, update = use(call, {**state, **updates}, run)
        except ToolException as error:
            reason = truncate(str(error), _MAX_ERROR_LENGTH)
            run.note("failed_tool_call", f"The model's call of {call['name']} failed: {reason}")
            observation = str(error)
            update = {}
        observations.append(observation)
        updates |= update
    turn: ToolRound = {"calls": state["calls"], "observations": observations}
    return updates | {"turns": [*state["turns"], turn], "calls": []}


def get_past_calls(state: ToolLoopState) -> list[PlannedCall]:
    """Return every call in the trace, oldest first."""
    return [call for turn in state["turns"] for call in turn["calls"]]


def format_scratchpad(state: ToolLoopState) -> list[str]:
    """Return the trace for a prompt, with a line such as "thought → tool(input): observation" for each call.

    Args:
        state: The step's state, whose `turns` are the trace.
    """
    lines = []
    for turn in state["turns"]:
        for call, observation in zip(turn["calls"], turn["observations"], strict=True):
            parts = []
            if "path" in call:
                parts.append(f"Path {call['path']}.")
            if "thought" in call:
                parts += [call["thought"], "→"]
            arguments = ", ".join(map(str, call["args"].values()))
            parts.append(f"{call['name']}({arguments}): {observation}")
            lines.append(" ".join(filter(None, parts)))
    return lines


def has_pending_calls(state: ToolLoopState) -> bool:
    """Tell whether the planner left any call to make."""
    return bool(state["calls"])


def add_tool_loop(graph: StateGraph[Any, Any, Any, Any], planner: str, tools: str, then: str) -> None:
    """Add the edges planner ⇄ tools, which loop until the planner leaves no call.

    Args:
        graph: A graph that is not yet compiled.
        planner: The node that sets `calls`.
        tools: The node that makes them.
        then: The node that follows the loop.
    """
    graph.add_conditional_edges(planner, has_pending_calls, {True: tools, False: then})
    graph.add_edge(tools, planner)
