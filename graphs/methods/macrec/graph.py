"""MACRec: a manager thinks and delegates to agents that have loops of their own, and a reflector may send it back."""

from collections.abc import Callable
from typing import Any

from ...blocks import lookups
from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import Facts, about_user, ranked, wishes
from ...blocks.planners import Tool, Tools, explore, is_spent, react, tools_node
from ...blocks.reflection import add_retry, judged, objection
from ...blocks.structured_output import write
from ...blocks.tool_loop import Result, scratchpad
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

HISTORY = 10
STEPS = 10
MEMBER_STEPS = 4
ATTEMPTS = 2
MEMBERS = ("user_analyst", "item_analyst", "searcher")


class TeamState(AgentState):
    task: str
    thought: str | None
    """None once the manager has no step left."""


def member(job: str, **tools: Callable[[Any, Run], Tool]) -> Callable[[Any, Run, str], Result]:
    """An agent as a tool: it runs a loop of its own, and the manager reads only its report."""

    def work(state: TeamState, run: Run, subject: str) -> Result:
        facts: Facts = {"task": state["task"], "your_job": job.format(subject)}
        own = {name: make(state, run) for name, make in tools.items()}
        found = explore(state, run, prompts.GATHER, facts, own, min(MEMBER_STEPS, run.limits.nested_steps))
        return write(run, prompts.REPORT, {**facts, "found": found}, "finding") or "No report.", {}

    return work


def team(state: TeamState, run: Run) -> Tools:
    user = member("Analyse the user.", history=lookups.history, tastes=lookups.tastes)
    item = member("Analyse {}.", details=lookups.details, fans=lookups.fans)
    searcher = member("Find out about {}.", search=lookups.search, details=lookups.details)
    return {
        "user_analyst": Tool("Analyses the user's taste.", user),
        "item_analyst": Tool("Analyses one item.", item, tuple(lookups.known_items(state, run))),
        "searcher": Tool("Finds out about a topic.", searcher, str),
    }


@step
def interpret(state: TeamState, run: Run) -> Update:
    said = wishes(state)
    task = write(run, prompts.INTERPRETER, said, "task") if any(said.values()) else ""
    return {"task": task or state["ask"]["request"] or "Find what the user would want next."}


@step
def think(state: TeamState, run: Run) -> Update:
    if is_spent(state, run, min(STEPS, run.limits.nested_steps)):
        return {"thought": None}
    facts = {**_brief(state, run), "steps_so_far": scratchpad(state)}
    return {"thought": write(run, prompts.THOUGHT, facts, "thought", state["attempts"])}


@step
def act(state: TeamState, run: Run) -> Update:
    if (thought := state["thought"]) is None:
        return {}
    facts = {**_brief(state, run), "your_thought": thought}
    return {"calls": react(state, run, prompts.ACTION, facts, team(state, run), STEPS, think=False)}


@step
def conclude(state: TeamState, run: Run) -> Update:
    facts = {**about_user(state, run, HISTORY), "reports": scratchpad(state), "reflections": state["faults"]}
    return {"slate": ranked(run, prompts.ANSWER, facts, state["slate"], attempt=state["attempts"])}


@step
def reflect(state: TeamState, run: Run) -> Update:
    """A new attempt starts with an empty scratchpad and the critique."""
    facts = {"task": state["task"], "reports": scratchpad(state), "answer": lookups.listing(run, state["slate"])}
    return judged(state, run, objection(run, prompts.REFLECTOR, facts), ATTEMPTS) | {"turns": []}


def _brief(state: TeamState, run: Run) -> Facts:
    leading = "; ".join(lookups.leading(state, run))
    return {"task": state["task"], "some_candidates": leading, "reflections": state["faults"]}


def _delegate(state: TeamState) -> str:
    return state["calls"][0]["name"] if state["calls"] else "ranker"


def build() -> RankingGraph:
    graph = begin(TeamState, "interpreter")
    graph.add_sequence([("interpreter", interpret), ("manager_thought", think), ("manager_action", act)])
    for name in MEMBERS:
        graph.add_node(name, tools_node(team)).add_edge(name, "manager_thought")
    graph.add_sequence([("ranker", conclude), ("reflector", reflect)])
    graph.add_conditional_edges("manager_action", _delegate, [*MEMBERS, "ranker"])
    add_retry(graph, "reflector", again="manager_thought", then="answer")
    return finish(graph, "macrec")


graph = build()
