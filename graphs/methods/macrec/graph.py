"""MACRec: a manager thinks and delegates to agents that have loops of their own, and a reflector may send it back."""

from collections.abc import Callable
from typing import Any

from ...blocks import lookups
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, describe_user, rerank_with_llm
from ...blocks.planners import Tool, Tools, has_reached_step_limit, make_tools_node, plan_next_call, run_react_loop
from ...blocks.reflection import add_retry_loop, ask_critic, record_attempt
from ...blocks.structured_output import generate_text
from ...blocks.tool_loop import ToolResult, format_scratchpad
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 10
MAX_MANAGER_STEPS = 10
MAX_MEMBER_STEPS = 4
MAX_ATTEMPTS = 2
TEAM_MEMBERS = ("user_analyst", "item_analyst", "searcher")


class TeamState(AgentState):
    task: str
    thought: str | None
    """None once the manager has no step left."""


def make_team_member(job: str, **tools: Callable[[Any, Run], Tool]) -> Callable[[Any, Run, str], ToolResult]:
    """An agent as a tool: it runs a loop of its own, and the manager reads only its report."""

    def work(state: TeamState, run: Run, subject: str) -> ToolResult:
        facts: PromptSections = {"task": state["task"], "your_job": job.format(subject)}
        own = {name: make(state, run) for name, make in tools.items()}
        found = run_react_loop(state, run, prompts.GATHER, facts, own, min(MAX_MEMBER_STEPS, run.limits.nested_steps))
        return generate_text(run, prompts.REPORT, {**facts, "found": found}, "finding") or "No report.", {}

    return work


def build_team_tools(state: TeamState, run: Run) -> Tools:
    user = make_team_member("Analyse the user.", history=lookups.history, tastes=lookups.tastes)
    item = make_team_member("Analyse {}.", details=lookups.details, fans=lookups.fans)
    searcher = make_team_member("Find out about {}.", search=lookups.search, details=lookups.details)
    return {
        "user_analyst": Tool("Analyses the user's taste.", user),
        "item_analyst": Tool("Analyses one item.", item, tuple(lookups.known_items(state, run))),
        "searcher": Tool("Finds out about a topic.", searcher, str),
    }


@step
def interpret_task(state: TeamState, run: Run) -> Update:
    said = describe_request(state)
    task = generate_text(run, prompts.INTERPRETER, said, "task") if any(said.values()) else ""
    return {"task": task or state["ask"]["request"] or "Find what the user would want next."}


@step
def think(state: TeamState, run: Run) -> Update:
    if has_reached_step_limit(state, run, min(MAX_MANAGER_STEPS, run.limits.nested_steps)):
        return {"thought": None}
    facts = {**_brief(state, run), "steps_so_far": format_scratchpad(state)}
    return {"thought": generate_text(run, prompts.THOUGHT, facts, "thought", state["attempts"])}


@step
def act(state: TeamState, run: Run) -> Update:
    if (thought := state["thought"]) is None:
        return {}
    facts = {**_brief(state, run), "your_thought": thought}
    return {
        "calls": plan_next_call(
            state, run, prompts.ACTION, facts, build_team_tools(state, run), MAX_MANAGER_STEPS, think=False
        )
    }


@step
def rank_candidates(state: TeamState, run: Run) -> Update:
    facts = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "reports": format_scratchpad(state),
        "reflections": state["faults"],
    }
    return {"slate": rerank_with_llm(run, prompts.ANSWER, facts, state["slate"], attempt=state["attempts"])}


@step
def reflect(state: TeamState, run: Run) -> Update:
    """A new attempt starts with an empty scratchpad and the critique."""
    facts = {"task": state["task"], "reports": format_scratchpad(state), "answer": lookups.listing(run, state["slate"])}
    return record_attempt(state, run, ask_critic(run, prompts.REFLECTOR, facts), MAX_ATTEMPTS) | {"turns": []}


def _brief(state: TeamState, run: Run) -> PromptSections:
    leading = "; ".join(lookups.leading(state, run))
    return {"task": state["task"], "some_candidates": leading, "reflections": state["faults"]}


def _delegate(state: TeamState) -> str:
    return state["calls"][0]["name"] if state["calls"] else "ranker"


def build() -> RankingGraph:
    graph = start_agent_graph(TeamState, "interpreter")
    graph.add_sequence([("interpreter", interpret_task), ("manager_thought", think), ("manager_action", act)])
    for name in TEAM_MEMBERS:
        graph.add_node(name, make_tools_node(build_team_tools)).add_edge(name, "manager_thought")
    graph.add_sequence([("ranker", rank_candidates), ("reflector", reflect)])
    graph.add_conditional_edges("manager_action", _delegate, [*TEAM_MEMBERS, "ranker"])
    add_retry_loop(graph, "reflector", again="manager_thought", then="answer")
    return compile_method(graph, "macrec")


graph = build()
