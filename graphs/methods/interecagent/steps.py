"""The steps that InteRecAgent has both for one request and in conversation."""

import numpy as np

from ....recsys.retrieval.dense import cosines
from ...blocks.builder import AgentState
from ...blocks.candidates import Facts, about_user, topped_up, wishes
from ...blocks.lookups import listing
from ...blocks.planners import Tools, plan_first
from ...blocks.reflection import judged, objection
from ...blocks.tool_loop import scratchpad
from ...runtime.run import Run, Update, step
from . import prompts

EXAMPLES = 5
PLAN_LENGTH = 6
ATTEMPTS = 4
HISTORY = 5


class PlanState(AgentState):
    example_plans: list[str]


@step
def find_examples(state: PlanState, run: Run) -> Update:
    encoder, known = run.engine.encoder, list(prompts.EXAMPLES)
    likeness = cosines(np.array([encoder.vector(own) for own in known]), encoder.vector(_request(state)))
    nearest = np.argsort(-likeness, kind="stable")[: min(EXAMPLES, run.limits.shown)]
    return {"example_plans": [f"“{known[at]}”: {prompts.EXAMPLES[known[at]]}" for at in nearest]}


def planned(state: PlanState, run: Run, tools: Tools, dialogue: Facts) -> Update:
    """Each attempt starts with a bus and a trace of its own."""
    facts = {
        "example_plans": state["example_plans"],
        "the_catalogue_has": ", ".join(run.engine.catalog.kinds),
        **about_user(state, run, HISTORY),
        "request": _request(state),
        **dialogue,
        "your_last_plan": scratchpad(state),
        "the_critic_said": state["faults"],
    }
    calls = plan_first(run, prompts.PLANNER, facts, tools, PLAN_LENGTH, state["attempts"])
    return {"calls": calls, "slate": [], "turns": []}


@step
def map_to_items(state: PlanState, run: Run) -> Update:
    """Every plan ends with the bus's first k items."""
    return {"slate": topped_up(state["slate"][: state["ask"]["k"]], state, run)}


def criticised(state: PlanState, run: Run, dialogue: Facts) -> Update:
    facts = {
        **wishes(state),
        "request": _request(state),
        **dialogue,
        "tool_calls": scratchpad(state),
        "answer": listing(run, state["slate"]),
    }
    return judged(state, run, objection(run, prompts.CRITIC, facts), ATTEMPTS)


def _request(state: PlanState) -> str:
    return state["ask"]["request"] or prompts.NO_REQUEST
