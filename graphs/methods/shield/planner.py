"""Gathering candidates through tool calls. The fixed plan always runs, so a model's calls can only add to it."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import BaseTool

from ....core.text import clipped
from ....llm.model import Prompt
from ....recsys.scoring.fusion import GENERATED
from ....recsys.text.titles import main_title
from ....recsys.text.tokens import terms
from ....tools.catalog import CatalogTools
from ...blocks.candidates import joined
from ...blocks.tool_loop import Call, Result, Turn, made, make_calls, numbered
from ...nodes.prompts import sections
from ...nodes.retrieve import Calls, fixed_plan, gathering_tools
from ...runtime.run import Run, Update, step
from . import prompts
from .state import ShieldState

MODEL_TURNS = 2
CALLS_A_TURN = 4
MODEL_TOOLS = ("search", "similar", "look_up")


@step
def plan(state: ShieldState, run: Run) -> Update:
    if state["ask"]["candidates"] is not None:
        calls = [] if state["turns"] else _generation(state, run)
        return {"calls": numbered(calls, 0), "slate": state["ask"]["candidates"]}
    if not state["turns"]:
        return {"calls": numbered(fixed_plan(state) + _generation(state, run), 0)}
    reading, (_, *own) = state["reading"], state["turns"]
    open_ended = reading and (reading["query"] or reading["liked"]) and len(state["slate"]) < run.allowed.sum()
    if not run.has_model or not open_ended or len(own) == MODEL_TURNS:
        return {"calls": []}
    request = state["ask"]["request"]
    tools = [_tool(name, state, run) for name in MODEL_TOOLS]
    turns = [message for turn in own for message in _messages(turn)]
    proposed = run.model.tool_calls(
        Prompt(prompts.PLANNER, sections(request=request)), tools, turns=turns, max_tokens=64
    )
    new = [(call["name"], call["args"]) for call in proposed if not _is_repeat(call["name"], call["args"], state)]
    if len(new) > CALLS_A_TURN:
        run.note("too_many_calls", f"The model asked for {len(new)} tool calls at once; {CALLS_A_TURN} were made.")
    return {"calls": numbered(new[:CALLS_A_TURN], len(state["turns"]))}


def _is_repeat(name: str, args: dict[str, Any], state: ShieldState) -> bool:
    """A call that was made before, or a search for the request's own words, would find nothing new."""
    before = [(call["name"], call["args"]) for call in made(state)]
    return (name, args) in before or (
        name == "search" and set(terms(args["query"])) <= set(terms(state["ask"]["request"]))
    )


@step
def call_tools(state: ShieldState, run: Run) -> Update:
    return make_calls(state, run, _gather)


def _gather(call: Call, state: ShieldState, run: Run) -> Result:
    found = _tool(call["name"], state, run).invoke(call["args"])
    ids = [item["id"] for item in found]
    finds = {
        "slate": joined(state["slate"], ids),
        "suggested": state["suggested"] + (ids[:2] if state["turns"] else []),
        "generated": ids if call["name"] == "generate" else state["generated"],
    }
    return "; ".join(clipped(main_title(item["title"]), 50) for item in found[:3]) or "Nothing.", finds


def _generation(state: ShieldState, run: Run) -> Calls:
    generators, decoding = run.engine.generators, run.resources.decoding
    if not generators.has_model(decoding) or not any(row < len(run.engine.catalog) for row in run.query.trail):
        return []
    run.add_notes(generators.notes(decoding))
    return [("generate", {})]


def _tool(name: str, state: ShieldState, run: Run) -> BaseTool:
    if name == "generate":
        return CatalogTools(run.engine, run.allowed, GENERATED, run.query.trail, run.resources.decoding).tool(name)
    return gathering_tools(state, run).tool(name)


def _messages(turn: Turn) -> list[BaseMessage]:
    results = zip(turn["calls"], turn["observations"], strict=True)
    request = AIMessage("", tool_calls=[{**call, "type": "tool_call"} for call in turn["calls"]])
    return [request, *(ToolMessage(observation, tool_call_id=call["id"]) for call, observation in results)]
