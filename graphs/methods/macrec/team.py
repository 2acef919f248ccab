"""MACRec's team: a manager delegates to agents that have loops of their own, and a reflector may send it back."""

from collections.abc import Callable, Mapping
from typing import Any

from langgraph.graph import StateGraph

from ....tools.base import make_planner_tool
from ...blocks.builder import AgentState
from ...blocks.candidates import PromptSections
from ...blocks.planners import has_reached_step_limit, plan_next_call, run_react_loop
from ...blocks.reflection import ask_critic, record_attempt
from ...blocks.structured_output import generate_text
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import format_scratchpad
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from . import prompts

MAX_MANAGER_STEPS = 10
MAX_ATTEMPTS = 2
TEAM_MEMBERS = ("user_analyst", "item_analyst", "searcher")


class TeamState(AgentState):
    task: str
    thought: str | None
    """None once the manager has no step left."""


def build_members(
    state: TeamState, run: Run, items: Mapping[str, str], user_tools: Tools, item_tools: Tools, search_tools: Tools
) -> Tools:
    """Return the members as the manager's tools. They call the model, so they are here and not in `tools/`.

    Args:
        state: The step's state.
        run: The step's `Run`.
        items: The ids that the item analyst may be asked about, by their titles.
        user_tools: Those of the user analyst.
        item_tools: Those of the item analyst.
        search_tools: Those of the searcher. With none, the team has no searcher.
    """

    def delegate(job: str, tools: Tools) -> str:
        """Let a member run a tool loop of its own. The manager reads only its report."""
        sections: PromptSections = {"task": state["task"], "your_job": job}
        trace = run_react_loop(state, run, prompts.GATHER, sections, tools, run.limits.nested_steps)
        return generate_text(run, prompts.REPORT, {**sections, "found": trace}, "finding") or "No report."

    def analyze_user() -> str:
        return delegate("Analyse the user.", user_tools)

    def analyze_item(title: str) -> str:
        return delegate(f"Analyse {title}.", item_tools)

    def research_topic(topic: str) -> str:
        return delegate(f"Find out about {topic}.", search_tools)

    members = [
        make_planner_tool("user_analyst", "Analyses the user's taste.", analyze_user),
        make_planner_tool("item_analyst", "Analyses one item.", analyze_item, takes=items),
    ]
    if search_tools:
        members.append(make_planner_tool("searcher", "Finds out about a topic.", research_topic, takes=str))
    return members


def add_team(
    graph: StateGraph[Any, Any, Any, Any],
    describe_task: Callable[[Any, Run], PromptSections],
    build_team: Callable[[Any, Run], Tools],
    then: str,
) -> None:
    """Add the loop manager_thought → manager_action → a member.

    Args:
        graph: A graph that is not yet compiled.
        describe_task: Returns the prompt sections that state the task.
        build_team: Returns the members, from `build_members`.
        then: The node that gives the answer.
    """

    @step
    def think(state: TeamState, run: Run) -> Update:
        """Have the manager say what it needs to know next."""
        if has_reached_step_limit(state, run, min(MAX_MANAGER_STEPS, run.limits.nested_steps)):
            return {"thought": None}
        sections = describe_task(state, run) | {"reflections": state["faults"]}
        sections["steps_so_far"] = format_scratchpad(state)
        return {"thought": generate_text(run, prompts.THOUGHT, sections, "thought", state["attempts"])}

    @step
    def act(state: TeamState, run: Run) -> Update:
        """Have the manager call on one member, or finish."""
        if state["thought"] is None:
            return {}
        sections = describe_task(state, run) | {"reflections": state["faults"], "your_thought": state["thought"]}
        members = build_team(state, run)
        return {"calls": plan_next_call(state, run, prompts.ACTION, sections, members, MAX_MANAGER_STEPS, think=False)}

    def route_action(state: TeamState) -> str:
        return state["calls"][0]["name"] if state["calls"] else then

    graph.add_sequence([("manager_thought", think), ("manager_action", act)])
    graph.add_conditional_edges("manager_action", route_action, [*TEAM_MEMBERS, then])
    for name in TEAM_MEMBERS:
        graph.add_node(name, make_tools_node(build_team))
        graph.add_edge(name, "manager_thought")
    assign_roles(
        graph,
        profile=["user_analyst"],
        planner=["manager_thought", "manager_action"],
        actor=["item_analyst", "searcher", then],
    )


def reflect_on_answer(state: TeamState, run: Run, answer: str) -> Update:
    """Have the reflector judge the answer. A new attempt starts with an empty trace and the critique."""
    sections = {"task": state["task"], "reports": format_scratchpad(state), "answer": answer}
    fault = ask_critic(run, prompts.REFLECTOR, sections)
    return record_attempt(state, run, fault, MAX_ATTEMPTS) | {"turns": []}
