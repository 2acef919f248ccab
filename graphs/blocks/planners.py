"""The ways for a model to drive the tool loop: a whole plan first, one step at a time (ReAct), or along branches.

An action is a typed reply, so a model can only name a tool that is there, and arguments that the tool takes.
"""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Annotated, Any

from langchain_core.tools import BaseTool
from pydantic import Field

from ..runtime.run import Run
from .candidates import PromptSections
from .structured_output import build_reply_schema, generate_structured
from .tool_calls import TOOL_FIELD, Tools, get_model_arguments, index_tools, run_tools
from .tool_loop import PlannedCall, ToolLoopState, assign_call_ids, format_scratchpad, get_past_calls

FINISH = "finish"
NO_ALTERNATIVE = "none"

_Action = tuple[str, dict[str, Any]]
"""A tool's name and its arguments."""


def plan_all_calls(
    run: Run, system: str, facts: PromptSections, tools: Tools, most: int, attempt: int = 0
) -> list[PlannedCall]:
    """Ask the model for all its calls at once (plan-and-execute). A tool may come twice.

    Args:
        run: The step's `Run`.
        system: The fixed part of the prompt. The menu of tools is added to it.
        facts: The prompt's sections, by heading.
        tools: LangChain tools.
        most: The most calls in the plan. `run.limits.steps` may lower it.
        attempt: Distinguishes a retry from the cached reply to the same prompt.

    Returns:
        The calls, to be left in the state's `calls`. There are none if the reply was unusable, which is noted.
    """
    by_name = index_tools(tools)
    action_type = _build_action_type(run, by_name, past_actions=[])
    if action_type is None:
        return []
    length = Field(min_length=1, max_length=min(most, run.limits.steps))
    plan_type = Annotated[list[action_type], length]  # type: ignore[valid-type]
    reply = generate_structured(run, _add_menu(system, by_name), facts, attempt=attempt, plan=plan_type)
    if not reply:
        return []
    return assign_call_ids([_split_action(action) for action in reply["plan"]], 0)


def plan_next_call(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools, most: int, *, think: bool = True
) -> list[PlannedCall]:
    """Ask the model for its next call, given the trace so far (ReAct).

    Args:
        state: The step's state, whose `turns` are the trace.
        run: The step's `Run`.
        system: The fixed part of the prompt. The menu of tools is added to it.
        facts: The prompt's sections, by heading.
        tools: LangChain tools.
        most: The most rounds of calls.
        think: Whether the model writes a thought before its action.

    Returns:
        One call, to be left in the state's `calls`; or none, once the model finishes, repeats itself or is at `most`.
    """
    if has_reached_step_limit(state, run, most):
        return []
    stop_action = FINISH if state["turns"] else None
    return _choose_call(state, run, system, facts, tools, stop_action, think)


def plan_alternative_call(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools
) -> list[PlannedCall]:
    """Ask the model for a call in the place of its last, which opens a new path (RecMind's Self-Inspiring).

    Args:
        state: The step's state, whose `turns` are the trace.
        run: The step's `Run`.
        system: The fixed part of the prompt. The menu of tools is added to it.
        facts: The prompt's sections, by heading.
        tools: LangChain tools.

    Returns:
        One call, or none if the model thinks no other worth trying.
    """
    calls = _choose_call(state, run, system, facts, tools, NO_ALTERNATIVE, think=False)
    return assign_path(calls, count_paths(state) + 1)


def run_react_loop(
    state: ToolLoopState, run: Run, system: str, facts: PromptSections, tools: Tools, most: int
) -> list[str]:
    """Run a whole tool loop within one node, as an agent does that is another's tool. The state is not changed.

    Args:
        state: The step's state. The loop starts with an empty trace.
        run: The step's `Run`.
        system: The fixed part of the prompt. The menu of tools is added to it.
        facts: The prompt's sections, by heading.
        tools: LangChain tools.
        most: The most calls.

    Returns:
        The loop's trace, a line for each call.
    """
    tools = list(tools)
    loop_state: Any = {**state, "turns": []}
    while calls := plan_next_call(loop_state, run, system, facts, tools, most, think=False):
        loop_state |= run_tools(loop_state | {"calls": calls}, run, tools)
    return format_scratchpad(loop_state)


def count_paths(state: ToolLoopState) -> int:
    """Return how many lines of reasoning the trace has."""
    return max((call.get("path", 1) for call in get_past_calls(state)), default=1)


def assign_path(calls: list[PlannedCall], path: int) -> list[PlannedCall]:
    """Mark the calls as belonging to one line of reasoning."""
    return [{**call, "path": path} for call in calls]


def has_reached_step_limit(state: ToolLoopState, run: Run, most: int) -> bool:
    """Tell whether the trace has `most` rounds of calls, and note it if so."""
    if len(state["turns"]) < most:
        return False
    run.note("step_limit", f"The model was made to finish at its limit of steps, {most}.")
    return True


def _choose_call(
    state: ToolLoopState,
    run: Run,
    system: str,
    facts: PromptSections,
    tools: Tools,
    stop_action: str | None,
    think: bool,
) -> list[PlannedCall]:
    by_name = index_tools(tools)
    past_actions = [(call["name"], call["args"]) for call in get_past_calls(state)]
    action_type = _build_action_type(run, by_name, past_actions, stop_action)
    if action_type is None:
        return []
    fields: dict[str, Any] = {"thought": str} if think else {}
    sections = {**facts, "steps_so_far": format_scratchpad(state)}
    reply = generate_structured(run, _add_menu(system, by_name), sections, **fields, action=action_type)
    if not reply:
        return []
    name, arguments = _split_action(reply["action"])
    if name == stop_action:
        return []
    if (name, arguments) in past_actions:
        run.note("repeated_call", f"The model asked again for the same {name}, which was not made.")
        return []
    (call,) = assign_call_ids([(name, arguments)], len(state["turns"]))
    if think:
        call["thought"] = reply["thought"]
    return [call]


def _build_action_type(
    run: Run, tools: Mapping[str, BaseTool], past_actions: Sequence[_Action], stop_action: str | None = None
) -> Any:
    """Return the union of the actions that are left to take, or None if there is none."""
    action_types = []
    for name, tool in tools.items():
        arguments = _drop_used_choices(name, get_model_arguments(tool), past_actions)
        if arguments is not None:
            action_types.append(build_reply_schema(name, run.limits.text, 0, tool=(name,), **arguments))
    if not action_types:
        return None
    if stop_action:
        action_types.append(build_reply_schema(stop_action, 0, 0, tool=(stop_action,)))
    return reduce(operator.or_, action_types)


def _drop_used_choices(name: str, arguments: dict[str, Any], past_actions: Sequence[_Action]) -> dict[str, Any] | None:
    """Return a tool's arguments less the choices that were made before, or None if every possible call was made."""
    match list(arguments.items()):
        case []:
            return None if (name, {}) in past_actions else {}
        case [(argument, tuple(choices))]:
            unused = tuple(choice for choice in choices if (name, {argument: choice}) not in past_actions)
            return {argument: unused} if unused else None
    return arguments


def _split_action(action: dict[str, Any]) -> _Action:
    name = action.pop(TOOL_FIELD)
    return name, action


def _add_menu(system: str, tools: Mapping[str, BaseTool]) -> str:
    return "\n".join([system, *(f"{name}: {tool.description}" for name, tool in tools.items())])
