"""Gathering candidates through tool calls. The fixed plan always runs, so a model's calls can only add to it."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool

from ....core.text import truncate
from ....llm.model import Prompt
from ....recsys.scoring.fusion import GENERATED_TITLE_COUNT
from ....recsys.text.titles import to_main_title
from ....recsys.text.tokens import extract_terms
from ....tools.context import ToolContext
from ....tools.generation import GENERATE
from ....tools.toolkit import CATALOG_TOOLS
from ...blocks.candidates import merge_unique
from ...blocks.tool_loop import PlannedCall, ToolResult, ToolRound, assign_call_ids, execute_calls, get_past_calls
from ...nodes.prompts import format_sections
from ...nodes.retrieve import RetrievalPlan, build_fixed_plan, build_retrieval_context
from ...runtime.run import Run, Update, step
from . import prompts
from .state import ShieldState

MAX_MODEL_TURNS = 2
MAX_CALLS_PER_TURN = 4
MODEL_TOOL_NAMES = ("search", "similar", "look_up")


@step
def plan_retrieval(state: ShieldState, run: Run) -> Update:
    if state["ask"]["candidates"] is not None:
        calls = [] if state["turns"] else _generation(state, run)
        return {"calls": assign_call_ids(calls, 0), "slate": state["ask"]["candidates"]}
    if not state["turns"]:
        return {"calls": assign_call_ids(build_fixed_plan(state) + _generation(state, run), 0)}
    reading, (_, *own) = state["reading"], state["turns"]
    open_ended = reading and (reading["query"] or reading["liked"]) and len(state["slate"]) < run.allowed.sum()
    if not run.has_model or not open_ended or len(own) == MAX_MODEL_TURNS:
        return {"calls": []}
    request = state["ask"]["request"]
    tools = [_tool(name, state, run) for name in MODEL_TOOL_NAMES]
    turns = [message for turn in own for message in _messages(turn)]
    proposed = run.model.tool_calls(
        Prompt(prompts.PLANNER, format_sections(request=request)), tools, turns=turns, max_tokens=64
    )
    new = [(call["name"], call["args"]) for call in proposed if not _is_repeat(call["name"], call["args"], state)]
    if len(new) > MAX_CALLS_PER_TURN:
        run.note(
            "too_many_calls", f"The model asked for {len(new)} tool calls at once; {MAX_CALLS_PER_TURN} were made."
        )
    return {"calls": assign_call_ids(new[:MAX_CALLS_PER_TURN], len(state["turns"]))}


def _is_repeat(name: str, args: dict[str, Any], state: ShieldState) -> bool:
    """A call that was made before, or a search for the request's own words, would find nothing new."""
    before = [(call["name"], call["args"]) for call in get_past_calls(state)]
    return (name, args) in before or (
        name == "search" and set(extract_terms(args["query"])) <= set(extract_terms(state["ask"]["request"]))
    )


@step
def call_tools(state: ShieldState, run: Run) -> Update:
    return execute_calls(state, run, _gather)


def _gather(call: PlannedCall, state: ShieldState, run: Run) -> ToolResult:
    found = _tool(call["name"], state, run).invoke(call["args"])
    ids = [item["id"] for item in found]
    finds = {
        "slate": merge_unique(state["slate"], ids),
        "suggested": state["suggested"] + (ids[:2] if state["turns"] else []),
        "generated": ids if call["name"] == "generate" else state["generated"],
    }
    return "; ".join(truncate(to_main_title(item["title"]), 50) for item in found[:3]) or "Nothing.", finds


def _generation(state: ShieldState, run: Run) -> RetrievalPlan:
    generators, decoding = run.engine.igd_models, run.resources.decoding
    if not generators.has_model(decoding) or not any(row < len(run.engine.catalog) for row in run.query.sequence):
        return []
    run.add_notes(generators.collect_notes(decoding))
    return [("generate", {})]


def _tool(name: str, state: ShieldState, run: Run) -> BaseTool:
    if name == GENERATE.name:
        history = run.query.sequence
        return GENERATE.bind(
            ToolContext(run.engine, run.allowed, GENERATED_TITLE_COUNT, history, run.resources.decoding)
        )
    return CATALOG_TOOLS[name].bind(build_retrieval_context(state, run))


def _messages(turn: ToolRound) -> list[BaseMessage]:
    results = zip(turn["calls"], turn["observations"], strict=True)
    request = AIMessage("", tool_calls=[{**call, "type": "tool_call"} for call in turn["calls"]])
    return [request, *(ToolMessage(observation, tool_call_id=call["id"]) for call, observation in results)]
