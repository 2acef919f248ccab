"""The steps that InteRecAgent's ranking graph and chat graph share."""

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
MAX_ATTEMPTS = 4
RETRIEVAL_DEPTH = 100


class PlanState(AgentState):
    example_plans: list[str]


def build_tools(state: PlanState, run: Run) -> Tools:
    """Return the tools that narrow and reorder the candidate list, which the paper calls the candidate bus."""
    depth = max(RETRIEVAL_DEPTH, state["ask"]["k"])
    context = replace(build_tool_context(run), depth=depth, history=run.ranker_history())
    likes = index_by_title(run, get_recent_likes(state, run, run.limits.shown))
    return make_bus_tools(context, likes, has_request=bool(state["ask"]["request"]))


@step
def find_examples(state: PlanState, run: Run) -> Update:
    """Select the example plans whose requests are most similar to this one."""
    encoder = run.engine.encoder
    example_vectors = np.array([encoder.encode_one(request) for request in prompts.EXAMPLE_PLANS])
    similarity = cosine_similarity(example_vectors, encoder.encode_one(_get_request(state)))
    nearest = np.argsort(-similarity, kind="stable")[: min(MAX_EXAMPLE_PLANS, run.limits.shown)]
    examples = [f"“{request}”: {plan}" for request, plan in prompts.EXAMPLE_PLANS.items()]
    return {"example_plans": [examples[index] for index in nearest]}


def make_plan(state: PlanState, run: Run, tools: Tools, dialogue: PromptSections) -> Update:
    """Have the model plan all its calls. Each attempt starts with an empty candidate list and trace.

    `dialogue` is the prompt sections of a conversation, and is empty for a single request.
    """
    sections = {
        "example_plans": state["example_plans"],
        "the_catalogue_has": ", ".join(run.engine.catalog.column_types),
        **describe_user(state, run, run.limits.history),
        "request": _get_request(state),
        **dialogue,
        "your_last_plan": format_scratchpad(state),
        "the_critic_said": state["faults"],
    }
    calls = plan_all_calls(run, prompts.PLANNER, sections, tools, run.limits.steps, state["attempts"])
    return {"calls": calls, "slate": [], "turns": []}


@step
def map_to_items(state: PlanState, run: Run) -> Update:
    """End the plan with the first k candidates, backfilled if there are fewer."""
    first_k = state["slate"][: state["ask"]["k"]]
    return {"slate": backfill_candidates(first_k, state, run)}


def review_plan(state: PlanState, run: Run, dialogue: PromptSections) -> Update:
    """Have the critic accept the trace and its result, or ask for a new plan. `dialogue` is as for `make_plan`."""
    sections = {
        **describe_request(state),
        "request": _get_request(state),
        **dialogue,
        "tool_calls": format_scratchpad(state),
        "answer": list_titles(run, state["slate"]),
    }
    fault = ask_critic(run, prompts.CRITIC, sections)
    return record_attempt(state, run, fault, MAX_ATTEMPTS)


def _get_request(state: PlanState) -> str:
    return state["ask"]["request"] or prompts.DEFAULT_REQUEST
