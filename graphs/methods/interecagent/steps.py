"""The steps that InteRecAgent has both for one request and in conversation."""

from dataclasses import replace

import numpy as np

from ....recsys.retrieval.dense import cosine_similarity
from ....tools.candidate_bus import make_bus_tools
from ...blocks.builder import AgentState
from ...blocks.candidates import (
    PromptSections,
    backfill_candidates,
    describe_request,
    describe_user,
    get_recent_likes,
    index_by_title,
)
from ...blocks.planners import plan_all_calls
from ...blocks.reflection import ask_critic, record_attempt
from ...blocks.tool_calls import Tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import build_tool_context, list_titles
from ...runtime.run import Run, Update, step
from . import prompts

MAX_EXAMPLE_PLANS = 5
MAX_PLAN_LENGTH = 6
MAX_ATTEMPTS = 4
MAX_HISTORY_ITEMS = 5
RETRIEVAL_DEPTH = 100


class PlanState(AgentState):
    example_plans: list[str]


def build_tools(state: PlanState, run: Run) -> Tools:
    """Return the tools that work on the candidate bus."""
    depth = max(RETRIEVAL_DEPTH, state["ask"]["k"])
    context = replace(build_tool_context(run), depth=depth, history=run.ranker_history())
    likes = index_by_title(run, get_recent_likes(state, run, run.limits.shown))
    return make_bus_tools(context, likes, has_request=bool(state["ask"]["request"]))


@step
def find_examples(state: PlanState, run: Run) -> Update:
    encoder, known = run.engine.encoder, list(prompts.EXAMPLE_PLANS)
    likeness = cosine_similarity(
        np.array([encoder.encode_one(own) for own in known]), encoder.encode_one(_request(state))
    )
    nearest = np.argsort(-likeness, kind="stable")[: min(MAX_EXAMPLE_PLANS, run.limits.shown)]
    return {"example_plans": [f"“{known[at]}”: {prompts.EXAMPLE_PLANS[known[at]]}" for at in nearest]}


def make_plan(state: PlanState, run: Run, tools: Tools, dialogue: PromptSections) -> Update:
    """Each attempt starts with a bus and a trace of its own."""
    facts = {
        "example_plans": state["example_plans"],
        "the_catalogue_has": ", ".join(run.engine.catalog.column_types),
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "request": _request(state),
        **dialogue,
        "your_last_plan": format_scratchpad(state),
        "the_critic_said": state["faults"],
    }
    calls = plan_all_calls(run, prompts.PLANNER, facts, tools, MAX_PLAN_LENGTH, state["attempts"])
    return {"calls": calls, "slate": [], "turns": []}


@step
def map_to_items(state: PlanState, run: Run) -> Update:
    """Every plan ends with the bus's first k items."""
    return {"slate": backfill_candidates(state["slate"][: state["ask"]["k"]], state, run)}


def review_plan(state: PlanState, run: Run, dialogue: PromptSections) -> Update:
    facts = {
        **describe_request(state),
        "request": _request(state),
        **dialogue,
        "tool_calls": format_scratchpad(state),
        "answer": list_titles(run, state["slate"]),
    }
    return record_attempt(state, run, ask_critic(run, prompts.CRITIC, facts), MAX_ATTEMPTS)


def _request(state: PlanState) -> str:
    return state["ask"]["request"] or prompts.DEFAULT_REQUEST
