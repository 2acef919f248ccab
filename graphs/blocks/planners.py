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
from .candidates import Facts
from .structured_output import ask, form
from .tool_loop import Call, LoopState, Result, made, make_calls, numbered, scratchpad

FINISH = "finish"
_NO_BRANCH = "none"


@dataclass(frozen=True)
class Tool:
    about: str
    use: Callable[[Any, Run, str], Result]
    """Given the state, the run and the model's input. It may raise `ToolException`."""
    takes: type[str] | tuple[str, ...] | None = None
    """Free text, one of some inputs, or nothing. With an empty tuple it is not on offer."""


Tools = Mapping[str, Tool]


def tools_node(toolbox: Callable[[Any, Run], Tools]) -> Any:
    @step
    def call_tools(state: LoopState, run: Run) -> Update:
        return use_tools(state, run, toolbox(state, run))

    return call_tools


def use_tools(state: LoopState, run: Run, tools: Tools) -> Update:
    def use(call: Call, now: LoopState, run: Run) -> Result:
        return tools[call["name"]].use(now, run, call["args"].get("input", ""))

    return make_calls(state, run, use)


def plan_first(run: Run, system: str, facts: Facts, tools: Tools, most: int, attempt: int = 0) -> list[Call]:
    """All the calls at once, in order. A tool may come twice. There are none if the reply was unusable."""
    length = Field(min_length=1, max_length=min(most, run.limits.steps))
    plan = Annotated[list[_actions(run, tools, [])], length]  # type: ignore[misc,valid-type]
    reply = ask(run, _with_menu(system, tools), facts, attempt=attempt, plan=plan)
    return numbered([_parted(action) for action in reply["plan"]], 0) if reply else []


def react(
    state: LoopState, run: Run, system: str, facts: Facts, tools: Tools, most: int, *, think: bool = True
) -> list[Call]:
    """The next call, after a thought. There is none once the model finishes, repeats itself or has made `most`."""
    if is_spent(state, run, most):
        return []
    return _next(state, run, _with_menu(system, tools), facts, tools, FINISH if state["turns"] else None, think)


def branch(state: LoopState, run: Run, system: str, facts: Facts, tools: Tools) -> list[Call]:
    """A call in place of the last, if the model thinks one worth trying. It opens a new path."""
    calls = _next(state, run, _with_menu(system, tools), facts, tools, _NO_BRANCH, think=False)
    return on_path(calls, paths(state) + 1)


def paths(state: LoopState) -> int:
    return max((call.get("path", 1) for call in made(state)), default=1)


def on_path(calls: list[Call], path: int) -> list[Call]:
    return [{**call, "path": path} for call in calls]


def is_spent(state: LoopState, run: Run, most: int) -> bool:
    if spent := len(state["turns"]) >= most:
        run.note("step_limit", f"The model was made to finish at its limit of steps, {most}.")
    return spent


def explore(state: LoopState, run: Run, system: str, facts: Facts, tools: Tools, most: int) -> list[str]:
    """A whole loop within one node, for an agent that is another's tool. It returns its own trace."""
    own: Any = {**state, "turns": []}
    while calls := react(own, run, system, facts, tools, most, think=False):
        own |= use_tools(own | {"calls": calls}, run, tools)
    return scratchpad(own)


def _next(
    state: LoopState, run: Run, system: str, facts: Facts, tools: Tools, way_out: str | None, think: bool
) -> list[Call]:
    before = [(call["name"], call["args"]) for call in made(state)]
    if (actions := _actions(run, tools, before, way_out)) is None:
        return []
    fields: dict[str, Any] = {"thought": str} if think else {}
    reply = ask(run, system, {**facts, "steps_so_far": scratchpad(state)}, **fields, action=actions)
    if not reply or (action := _parted(reply["action"]))[0] == way_out:
        return []
    if action in before:
        run.note("repeated_call", f"The model asked again for the same {action[0]}, which was not made.")
        return []
    (call,) = numbered([action], len(state["turns"]))
    return [{**call, "thought": reply["thought"]} if think else call]


def _actions(run: Run, tools: Tools, before: list[tuple[str, dict[str, Any]]], way_out: str | None = None) -> Any:
    """The type of an action that was not taken before, or None if no tool is left."""
    kinds = []
    for name, tool in tools.items():
        takes = tool.takes
        if isinstance(takes, tuple):
            takes = tuple(own for own in dict.fromkeys(takes) if (name, {"input": own}) not in before)
        if takes or (takes is None and (name, {}) not in before):
            kinds.append(form(name, run.limits.text, 0, tool=(name,), **({"input": takes} if takes else {})))
    if kinds and way_out:
        kinds.append(form(way_out, 0, 0, tool=(way_out,)))
    return reduce(operator.or_, kinds) if kinds else None


def _parted(action: dict[str, str]) -> tuple[str, dict[str, Any]]:
    name = action.pop("tool")
    return name, action


def _with_menu(system: str, tools: Tools) -> str:
    return "\n".join([system, *(f"{name}: {tool.about}" for name, tool in tools.items() if tool.takes != ())])
