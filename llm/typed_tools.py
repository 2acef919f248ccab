"""Tool calling by a typed reply, for a server that has no tools."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall

from .backend import ModelCall, ModelReply, Prompt
from .parsing import UnusableReply, extract_json_object
from .schemas import JsonSchema

_INSTRUCTION = 'To use tools, list them in "calls", and you are shown their results.'
_HOW_TO_FINISH = "When you need no more, leave the list empty."


def to_typed_call(call: ModelCall) -> ModelCall:
    """Return a call that asks for the same tool calls as JSON, with no tools and no tool messages."""
    calls: JsonSchema = {"type": "array", "items": {"anyOf": [_build_call_schema(tool) for tool in call.tools]}}
    instruction = _INSTRUCTION
    if call.must_call:
        calls["minItems"] = 1
    else:
        instruction += f" {_HOW_TO_FINISH}"
    return replace(
        call,
        prompt=Prompt(f"{call.prompt.system}\n\n{instruction}", call.prompt.user),
        schema={"type": "object", "properties": {"calls": calls}, "required": ["calls"]},
        tools=(),
        turns=_to_plain_turns(call.turns),
    )


def read_typed_calls(reply: ModelReply) -> None:
    """Set the `tool_calls` of the reply to a `to_typed_call`, and its `fault` if any of them is malformed."""
    if reply.fault or not reply.text:
        return
    try:
        answer = extract_json_object(reply.text)
    except UnusableReply as fault:
        reply.fault = str(fault)
        return
    entries = answer.get("calls", answer)
    for entry in entries if isinstance(entries, list) else [entries]:
        match entry:
            case {"tool": str(name), "args": dict(args)}:
                reply.tool_calls.append(ToolCall(name=name, args=args, id=uuid4().hex, type="tool_call"))
            case _:
                reply.fault = "held a malformed tool call"


def _build_call_schema(tool: JsonSchema) -> JsonSchema:
    function = tool["function"]
    return {
        "type": "object",
        "description": function.get("description", ""),
        "properties": {"tool": {"type": "string", "enum": [function["name"]]}, "args": function["parameters"]},
        "required": ["tool", "args"],
    }


def _to_plain_turns(turns: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Write earlier calls as the model's JSON, and each round's results as one message of the user's.

    A chat template without tools drops tool messages, and some insist that the two roles alternate.
    """
    plain: list[BaseMessage] = []
    for are_results, group in groupby(turns, key=lambda turn: turn.type == "tool"):
        if are_results:
            lines = [f"Result {number}: {result.text}" for number, result in enumerate(group, 1)]
            plain.append(HumanMessage("\n".join(lines)))
            continue
        for turn in group:
            calls = [{"tool": call["name"], "args": call["args"]} for call in getattr(turn, "tool_calls", [])]
            plain.append(AIMessage(json.dumps({"calls": calls}, ensure_ascii=False)) if calls else turn)
    return plain
