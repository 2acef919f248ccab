"""InteRecAgent: a model plans all its tool calls first, they pass candidates along a bus, and a critic may ask for a
new plan."""

import numpy as np

from ....recsys.search import cosines
from ...blocks.bus import about_user, topped_up, wishes
from ...blocks.lookups import listing
from ...blocks.loop import scratchpad
from ...blocks.planning import plan_first, tools_node
from ...blocks.revising import add_retry, judged, objection
from ...blocks.wiring import AgentState, begin, finish
from ...run import Run, Update, step
from ...state import RankingGraph
from . import prompts
from .tools import toolbox

EXAMPLES = 5
PLAN_LENGTH = 6
ATTEMPTS = 4
HISTORY = 5


class PlanState(AgentState):
    examples: list[str]


@step
def find_examples(state: PlanState, run: Run) -> Update:
    encoder, known = run.engine.encoder, list(prompts.EXAMPLES)
    likeness = cosines(np.array([encoder.vector(own) for own in known]), encoder.vector(_request(state)))
    nearest = np.argsort(-likeness, kind="stable")[: min(EXAMPLES, run.limits.shown)]
    return {"examples": [f"“{known[at]}”: {prompts.EXAMPLES[known[at]]}" for at in nearest]}


@step
def plan(state: PlanState, run: Run) -> Update:
    """Each attempt starts with a bus and a trace of its own."""
    facts = {
        "example_plans": state["examples"],
        "the_catalogue_has": ", ".join(run.engine.catalog.kinds),
        **about_user(state, run, HISTORY),
        "request": _request(state),
        "your_last_plan": scratchpad(state),
        "the_critic_said": state["faults"],
    }
    calls = plan_first(run, prompts.PLANNER, facts, toolbox(state, run), PLAN_LENGTH, state["attempts"])
    return {"calls": calls, "slate": [], "turns": []}


@step
def map_to_items(state: PlanState, run: Run) -> Update:
    """Every plan ends with the bus's first k items."""
    return {"slate": topped_up(state["slate"][: state["ask"]["k"]], state, run)}


@step
def criticise(state: PlanState, run: Run) -> Update:
    facts = {
        **wishes(state),
        "request": _request(state),
        "tool_calls": scratchpad(state),
        "answer": listing(run, state["slate"]),
    }
    return judged(state, run, objection(run, prompts.CRITIC, facts), ATTEMPTS)


def _request(state: PlanState) -> str:
    return state["ask"]["request"] or prompts.NO_REQUEST


def build() -> RankingGraph:
    graph = begin(PlanState, "examples")
    graph.add_sequence(
        [
            ("examples", find_examples),
            ("planner", plan),
            ("tools", tools_node(toolbox)),
            ("mapper", map_to_items),
            ("critic", criticise),
        ]
    )
    add_retry(graph, "critic", again="planner", then="answer")
    return finish(graph, "interecagent")


graph = build()
