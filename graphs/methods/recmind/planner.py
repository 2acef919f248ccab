"""RecMind's Self-Inspiring: after each step the model may open another path, and no path is ever dropped."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import StateGraph
from pydantic import Field

from ....core.options import ModelSettings
from ...blocks.builder import AgentState
from ...blocks.candidates import PromptSections
from ...blocks.planners import assign_path, count_paths, plan_alternative_call, plan_next_call
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import get_past_calls, has_pending_calls
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from . import prompts

MAX_STEPS = 8


class Options(ModelSettings):
    title = "recmind"

    branches: int = Field(2, ge=0, le=8)
    """How many further paths may be opened. With 0 it is a single chain of thought."""


def add_planner(
    graph: StateGraph[Any, Any, Any, Any],
    goal: str,
    describe_task: Callable[[Any, Run], PromptSections],
    build_tools: Callable[[Any, Run], Tools],
    then: str,
) -> None:
    """Add the loop planner → tools → inspire.

    Args:
        graph: A graph that is not yet compiled.
        goal: The sentence that opens the planner's prompts.
        describe_task: Returns the prompt sections that state the task.
        build_tools: Returns the tools for personalised memory and for world knowledge.
        then: The node that gives the answer.
    """

    @step
    def plan(state: AgentState, run: Run) -> Update:
        """Have the model take the next step along the newest path, given the steps of every path."""
        path_count = count_paths(state)
        # The call that opened each further path doesn't count towards the limit.
        max_steps = min(MAX_STEPS, run.limits.steps) + path_count - 1
        system = f"{goal} {prompts.PLANNER}"
        calls = plan_next_call(state, run, system, describe_task(state, run), build_tools(state, run), max_steps)
        return {"calls": assign_path(calls, path_count)}

    @step
    def self_inspire(state: AgentState, run: Run) -> Update:
        """Let the model open a new path with an alternative to its last planned step."""
        is_planned_step = "thought" in get_past_calls(state)[-1]  # a call that opened a path has no thought
        if not is_planned_step or count_paths(state) > run.options(Options).branches:
            return {}
        system = f"{goal} {prompts.INSPIRE}"
        return {"calls": plan_alternative_call(state, run, system, describe_task(state, run), build_tools(state, run))}

    graph.add_node("planner", plan)
    graph.add_sequence([("tools", make_tools_node(build_tools)), ("inspire", self_inspire)])
    graph.add_conditional_edges("planner", has_pending_calls, {True: "tools", False: then})
    graph.add_conditional_edges("inspire", has_pending_calls, {True: "tools", False: "planner"})
    assign_roles(graph, planner=["planner", "inspire"], actor=["tools", then])
