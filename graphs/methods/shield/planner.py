"""Retrieve candidates through tool calls. The fixed plan always runs, so a model's calls can only add to it.

A small model is asked for calls before the ranking. A capable one is asked only if it then judges that too little fits.
"""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool

from ....core.text import truncate
from ....llm.model import Prompt
from ....recsys.scoring.fusion import GENERATED_TITLE_COUNT
from ....recsys.text.titles import to_main_title
from ....recsys.text.tokens import extract_terms
from ....tools.base import get_ids
from ....tools.context import NOTHING_FOUND, ToolContext
from ....tools.generation import GENERATE
from ....tools.toolkit import CATALOG_TOOLS
from ...blocks.candidates import merge_unique
from ...blocks.tool_loop import PlannedCall, ToolResult, ToolRound, assign_call_ids, execute_calls, get_past_calls
from ...nodes.exact_order import get_sort_keys
from ...nodes.prompts import format_sections
from ...nodes.retrieve import RetrievalPlan, build_fixed_plan, build_retrieval_context
from ...runtime.run import Run, Update, step
from . import prompts
from .model_tools import ask_for_more, call_model_tool, drop_unknown_titles
from .similar_people import prefer_similar_people
from .state import ShieldState, is_searching_again
from .trust import is_small_model

MAX_MODEL_TURNS = 2
MAX_CALLS_PER_TURN = 4
SMALL_MODEL_TOOL_NAMES = ("search", "similar", "look_up")
_SUGGESTIONS_PER_CALL = 2
_TITLES_PER_OBSERVATION = 3
_MAX_TITLE_LENGTH = 50


@step
def plan_retrieval(state: ShieldState, run: Run) -> Update:
    """Choose the next round of calls: first the fixed plan, and then the model's own.

    If the input gives the candidates, nothing is retrieved: only IGD's model is called, for its feature.
    """
    candidates = state["ask"]["candidates"]
    if candidates is not None:
        calls = [] if state["turns"] else _plan_generation(run)
        return {"calls": assign_call_ids(calls, 0), "slate": candidates, "review": None}
    if not state["turns"]:
        assert state["reading"]
        calls = build_fixed_plan(state) + _plan_generation(run)
        reading = prefer_similar_people(state["reading"], run.engine)
        return {"calls": assign_call_ids(calls, 0), "reading": reading, "review": None}
    return {"calls": assign_call_ids(_ask_model_for_calls(state, run), len(state["turns"]))}


def _ask_model_for_calls(state: ShieldState, run: Run) -> RetrievalPlan:
    model_turns = state["turns"][1:]
    if not run.has_model or len(model_turns) == MAX_MODEL_TURNS:
        return []
    messages = [message for turn in model_turns for message in _to_messages(turn)]
    if is_searching_again(state):
        proposed = ask_for_more(messages, state, run)
    elif _can_find_more(state, run) and is_small_model(run):
        prompt = Prompt(prompts.PLANNER, format_sections(request=state["ask"]["request"]))
        tools = [_bind_tool(name, state, run) for name in SMALL_MODEL_TOOL_NAMES]
        proposed = run.model.tool_calls(prompt, tools, turns=messages, max_tokens=64)
    else:
        return []
    calls = [(call["name"], call["args"]) for call in proposed if not _is_repeat(call["name"], call["args"], state)]
    if len(calls) > MAX_CALLS_PER_TURN:
        run.note(
            "too_many_calls", f"The model asked for {len(calls)} tool calls at once; {MAX_CALLS_PER_TURN} were made."
        )
    return calls[:MAX_CALLS_PER_TURN]


def _can_find_more(state: ShieldState, run: Run) -> bool:
    parsed = state["reading"]
    is_open_ended = (
        parsed and (parsed["query"] or parsed["liked"]) and not (state["ask"]["sort"] or get_sort_keys(state))
    )
    return bool(is_open_ended and len(state["slate"]) < run.allowed.sum())


def _is_repeat(name: str, args: dict[str, Any], state: ShieldState) -> bool:
    """Tell whether a call would find nothing new: it was made before, or searches for the request's own words."""
    # The judge has read only the best of the fixed plan's results, so a capable model may ask for those calls again.
    is_capable = is_searching_again(state)
    past_calls = get_past_calls(state)[len(state["turns"][0]["calls"]) if is_capable else 0 :]
    if any(call["name"] == name and call["args"] == args for call in past_calls):
        return True
    if name != "search" or is_capable:
        return False
    return set(extract_terms(args["query"])) <= set(extract_terms(state["ask"]["request"]))


@step
def call_tools(state: ShieldState, run: Run) -> Update:
    """Make the pending calls, and add their results to the candidates."""
    return execute_calls(state, run, _call_tool)


def _call_tool(call: PlannedCall, state: ShieldState, run: Run) -> ToolResult:
    if is_searching_again(state):
        return call_model_tool(call, state, run)
    is_models_call = bool(state["turns"])  # the first round is the fixed plan
    args = drop_unknown_titles(call["args"], run)[0] if is_models_call else call["args"]
    hits = _bind_tool(call["name"], state, run).invoke(args)
    ids = get_ids(hits)
    suggestions = ids[:_SUGGESTIONS_PER_CALL] if is_models_call else []
    update = {
        "slate": merge_unique(state["slate"], ids),
        "suggested": state["suggested"] + suggestions,
        "generated": ids if call["name"] == GENERATE.name else state["generated"],
    }
    titles = [truncate(to_main_title(hit["title"]), _MAX_TITLE_LENGTH) for hit in hits[:_TITLES_PER_OBSERVATION]]
    return "; ".join(titles) or NOTHING_FOUND, update


def _plan_generation(run: Run) -> RetrievalPlan:
    """Return a call of `generate` if an IGD model is tuned and the user's sequence holds an item of the catalogue."""
    igd_models = run.engine.igd_models
    decoding = run.resources.decoding
    if not igd_models.has_model(decoding):
        return []
    if not any(row < len(run.engine.catalog) for row in run.query.sequence):
        return []
    run.add_notes(igd_models.collect_notes(decoding))
    return [(GENERATE.name, {})]


def _bind_tool(name: str, state: ShieldState, run: Run) -> BaseTool:
    if name == GENERATE.name:
        sequence = run.query.sequence
        context = ToolContext(run.engine, run.allowed, GENERATED_TITLE_COUNT, sequence, run.resources.decoding)
        return GENERATE.bind(context)
    return CATALOG_TOOLS[name].bind(build_retrieval_context(run))


def _to_messages(turn: ToolRound) -> list[BaseMessage]:
    tool_calls = [{**call, "type": "tool_call"} for call in turn["calls"]]
    messages: list[BaseMessage] = [AIMessage("", tool_calls=tool_calls)]
    for call, observation in zip(turn["calls"], turn["observations"], strict=True):
        messages.append(ToolMessage(observation, tool_call_id=call["id"]))
    return messages
