"""The ways for a model to drive the tool loop: a whole plan first, one step at a time (ReAct), or along branches.

An action is a typed answer, so a model can only name a tool that is there, and an input that the tool takes.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any

from pydantic import Field

from ..runtime.run import Run, Update, step
from .candidates import PromptSections
from .structured_output import build_reply_schema, generate_structured
from .tool_loop import (
    PlannedCall,
    ToolLoopState,
    ToolResult,
    assign_call_ids,
    execute_calls,
    format_scratchpad,
    get_past_calls,
)

FINISH = "finish"
_NO_BRANCH = "none"


@dataclass(frozen=True)
class Tool:
    about: str
    use: Callable[[Any, Run, str], ToolResult]
    """Given the state, the run and the model's input. It may raise `ToolException`."""
    takes: type[str] | tuple[str, ...] | None = None
    """Free text, one of some inputs, or nothing. With an empty tuple it is not on offer."""


Tools = Mapping[str, Tool]


def make_tools_node(toolbox: Callable[[Any, Run], Tools]) -> Any:
    @step
    def call_tools(state: ToolLoopState, run: Run) -> Update:
        return run_tools(state, run, toolbox(state, run))

    return call_tools


def run_tools(state: ToolLoopState, run: Run, tools: Tools) -> Update:
    def use(call: PlannedCall, now: ToolLoopState, run: Run) -> ToolResult:
        return tools[call["name"]].use(now, run, call["args"].get("input", ""))

    return execute_calls(state, run, use)


def plan_all_calls(
    run: Run, system: str, facts: PromptSections, tools: Tools, most: int, attempt: int = 0
) -> list[PlannedCall]:
    """All the calls at once, in order. A tool may come twice. There are none if the reply was unusable."""
    length = Field(min_length=1, max_length=min(most, run.limits.steps))
    plan = Annotated[list[_actions(run, tools, [])], length]  # type: ignore[misc,valid-type]
    reply = generate_structured(run, _with_menu(system, tools), facts, attempt=attempt, plan=plan)
    return assign_call_ids([_parted(action) for action in reply["plan"]], 0) if reply else []


def plan_next_call(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools, most: int, *, think: bool = True
) -> list[PlannedCall]:
    """The next call, after a thought. There is none once the model finishes, repeats itself or has made `most`."""
    if has_reached_step_limit(state, run, most):
        return []
    return _next(state, run, _with_menu(system, tools), facts, tools, FINISH if state["turns"] else None, think)


def plan_alternative_call(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools
) -> list[PlannedCall]:
    """A call in place of the last, if the model thinks one worth trying. It opens a new path."""
    calls = _next(state, run, _with_menu(system, tools), facts, tools, _NO_BRANCH, think=False)
    return assign_path(calls, count_paths(state) + 1)


def count_paths(state: ToolLoopState) -> int:
    return max((call.get("path", 1) for call in get_past_calls(state)), default=1)


def assign_path(calls: list[PlannedCall], path: int) -> list[PlannedCall]:
    return [{**call, "path": path} for call in calls]


def has_reached_step_limit(state: ToolLoopState, run: Run, most: int) -> bool:
    if spent := len(state["turns"]) >= most:
        run.note("step_limit", f"The model was made to finish at its limit of steps, {most}.")
    return spent


def run_react_loop(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools, most: int
) -> list[str]:
    """A whole loop within one node, for an agent that is another's tool. It returns its own trace."""
    own: Any = {**state, "turns": []}
    while calls := plan_next_call(own, run, system, facts, tools, most, think=False):
        own |= run_tools(own | {"calls": calls}, run, tools)
    return format_scratchpad(own)


def _next(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools, way_out: str | None, think: bool
) -> list[PlannedCall]:
    before = [(call["name"], call["args"]) for call in get_past_calls(state)]
    if (actions := _actions(run, tools, before, way_out)) is None:
        return []
    fields: dict[str, Any] = {"thought": str} if think else {}
    reply = generate_structured(
        run, system, {**facts, "steps_so_far": format_scratchpad(state)}, **fields, action=actions
    )
    if not reply or (action := _parted(reply["action"]))[0] == way_out:
        return []
    if action in before:
        run.note("repeated_call", f"The model asked again for the same {action[0]}, which was not made.")
        return []
    (call,) = assign_call_ids([action], len(state["turns"]))
    return [{**call, "thought": reply["thought"]} if think else call]


def _actions(run: Run, tools: Tools, before: list[tuple[str, dict[str, Any]]], way_out: str | None = None) -> Any:
    """The type of an action that was not taken before, or None if no tool is left."""
    kinds = []
    for name, tool in tools.items():
        takes = tool.takes
        if isinstance(takes, tuple):
            takes = tuple(own for own in dict.fromkeys(takes) if (name, {"input": own}) not in before)
        if takes or (takes is None and (name, {}) not in before):
            kinds.append(
                build_reply_schema(name, run.limits.text, 0, tool=(name,), **({"input": takes} if takes else {}))
            )
    if kinds and way_out:
        kinds.append(build_reply_schema(way_out, 0, 0, tool=(way_out,)))
    return reduce(operator.or_, kinds) if kinds else None


def _parted(action: dict[str, str]) -> tuple[str, dict[str, Any]]:
    name = action.pop("tool")
    return name, action


def _with_menu(system: str, tools: Tools) -> str:
    return "\n".join([system, *(f"{name}: {tool.about}" for name, tool in tools.items() if tool.takes != ())])
