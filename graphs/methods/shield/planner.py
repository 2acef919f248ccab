"""Gathering candidates through tool calls. The fixed plan always runs, so a model's calls can only add to it."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.tools import ToolException

from ....llm.model import Prompt
from ....recsys.fusion import RECENT
from ....recsys.titles import main_title
from ....recsys.words import clipped, terms
from ....tools.catalog import CatalogTools
from ...run import Run, Update, step
from ...steps.prompting import sections
from . import prompts
from .state import Call, ShieldState, Turn

DEPTH = 100
MODEL_TURNS = 2
CALLS_A_TURN = 4
MODEL_TOOLS = ("search", "similar", "look_up")


@step
def plan(state: ShieldState, run: Run) -> Update:
    if state["ask"]["candidates"] is not None:
        return {"calls": [], "slate": state["ask"]["candidates"]}
    if not state["turns"]:
        return {"calls": _fixed_plan(state)}
    reading, (_, *own) = state["reading"], state["turns"]
    open_ended = reading and (reading["query"] or reading["liked"]) and len(state["slate"]) < run.allowed.sum()
    if not run.has_model or not open_ended or len(own) == MODEL_TURNS:
        return {"calls": []}
    request = state["ask"]["request"]
    tools = [_tools(state, run).tool(name) for name in MODEL_TOOLS]
    turns = [message for turn in own for message in _messages(turn)]
    proposed = run.model.tool_calls(
        Prompt(prompts.PLANNER, sections(request=request)), tools, turns=turns, max_tokens=64
    )
    new = [(call["name"], call["args"]) for call in proposed if not _is_repeat(call["name"], call["args"], state)]
    if len(new) > CALLS_A_TURN:
        run.note("too_many_calls", f"The model asked for {len(new)} tool calls at once; {CALLS_A_TURN} were made.")
    return {"calls": _numbered(new[:CALLS_A_TURN], len(state["turns"]))}


def _is_repeat(name: str, args: dict[str, Any], state: ShieldState) -> bool:
    """A call that was made before, or a search for the request's own words, would find nothing new."""
    made = [(call["name"], call["args"]) for turn in state["turns"] for call in turn["calls"]]
    return (name, args) in made or (
        name == "search" and set(terms(args["query"])) <= set(terms(state["ask"]["request"]))
    )


def has_calls(state: ShieldState) -> bool:
    return bool(state["calls"])


@step
def call_tools(state: ShieldState, run: Run) -> Update:
    tools, slate, suggested, observations = _tools(state, run), list(state["slate"]), list(state["suggested"]), []
    for call in state["calls"]:
        try:
            found = tools.tool(call["name"]).invoke(call["args"])
        except ToolException as error:
            run.note("failed_tool_call", f"The model's call of {call['name']} failed: {clipped(str(error), 160)}")
            observations.append(str(error))
            continue
        slate += [item["id"] for item in found]
        suggested += [item["id"] for item in found[:2]] if state["turns"] else []
        observations.append("; ".join(clipped(main_title(item["title"]), 50) for item in found[:3]) or "Nothing.")
    turn: Turn = {"calls": state["calls"], "observations": observations}
    return {"slate": list(dict.fromkeys(slate)), "suggested": suggested, "turns": [*state["turns"], turn], "calls": []}


def _fixed_plan(state: ShieldState) -> list[Call]:
    reading, person = state["reading"], state["person"]
    assert reading
    calls: list[tuple[str, dict[str, Any]]] = []
    for wish in (reading, *person["rules"]):
        calls += [("search", {"query": wish["query"]})] if wish["query"] else []
        calls += [("similar", {"items": wish["liked"]})] if wish["liked"] else []
    calls += [("similar", {"items": person["likes"][-RECENT:]})] if person["likes"] else []
    return _numbered([*calls, ("rank", {})], 0)


def _numbered(calls: list[tuple[str, dict[str, Any]]], turn: int) -> list[Call]:
    return [{"id": f"call_{turn}_{n}", "name": name, "args": args} for n, (name, args) in enumerate(calls)]


def _tools(state: ShieldState, run: Run) -> CatalogTools:
    depth = max(DEPTH, 2 * state["ask"]["k"])
    return CatalogTools(run.engine, run.allowed, depth, run.trail)


def _messages(turn: Turn) -> list[BaseMessage]:
    results = zip(turn["calls"], turn["observations"], strict=True)
    request = AIMessage("", tool_calls=[{**call, "type": "tool_call"} for call in turn["calls"]])
    return [request, *(ToolMessage(observation, tool_call_id=call["id"]) for call, observation in results)]
