"""From messages to the tokens that a local model reads."""

import json
import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from ...core.errors import RecgraphError
from ..schemas import JsonSchema

DONE_WORD = "done"


class ChatTemplate:
    def __init__(self, name: str, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise RecgraphError(f"{name} has no chat template. Use its instruction-tuned version.")
        self._tokenizer = tokenizer
        markers = [marker for marker in tokenizer.get_added_vocab() if len(marker.strip()) > 1]
        self._markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    def encode(self, messages: Sequence[BaseMessage], instruction: str = "") -> tuple[list[int], int]:
        """The tokens up to the model's answer, and how many of them come before any user's text.

        `instruction` is added to the system message.
        """
        opening = messages[:1] if messages and isinstance(messages[0], SystemMessage) else []
        system = "\n\n".join(part for part in (*(message.text for message in opening), instruction) if part)
        turns: list[dict[str, str]] = []
        for message in messages[len(opening) :]:
            role = "assistant" if isinstance(message, AIMessage) else "user"
            # Many templates insist that the roles alternate.
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += f"\n{_content(message)}"
            else:
                turns.append({"role": role, "content": _content(message)})
        tokens = self._tokenize(self._render(system, turns))
        # What the prompt shares with two unlike stand-ins can't depend on the user.
        stand_ins = [self._tokenize(self._render(system, [{"role": "user", "content": text}])) for text in "ab"]
        return tokens, _shared_length([tokens, *stand_ins])

    def encode_text(self, text: str) -> list[int]:
        return self._tokenize(self._defuse(text))

    def _tokenize(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _defuse(self, text: str) -> str:
        """A zero-width space inside a marker such as <|im_end|> keeps it text, so that it can't end a turn."""
        text = text.encode(errors="replace").decode()  # The tokenizer rejects lone surrogates.
        return self._markers.sub(lambda marker: f"{marker[0][0]}\u200b{marker[0][1:]}", text)

    def _render(self, system: str, turns: list[dict[str, str]]) -> str:
        if not system:
            return self._apply(turns)
        try:
            return self._apply([{"role": "system", "content": system}, *turns])
        except TemplateError:
            # The template has no system role.
            return self._apply([{"role": "user", "content": f"{system}\n\n{turns[0]['content']}"}, *turns[1:]])

    def _apply(self, turns: list[dict[str, str]]) -> str:
        safe = [turn | {"content": self._defuse(turn["content"])} for turn in turns]
        return self._tokenizer.apply_chat_template(
            safe, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )


def _shared_length(sequences: Sequence[Sequence[int]]) -> int:
    """How many tokens all the sequences start with."""
    columns = enumerate(zip(*sequences, strict=False))
    return next((place for place, column in columns if len(set(column)) > 1), min(map(len, sequences)))


def describe_schema(schema: JsonSchema) -> str:
    """Names and descriptions only: the grammar enforces the rest, and every token read costs time."""
    fields = [
        f"{name} ({field['description']})" if "description" in field else name
        for name, field in schema.get("properties", {}).items()
    ]
    return f"Reply in JSON, with: {', '.join(fields)}."


def describe_tools(tools: Sequence[JsonSchema], may_finish: bool) -> str:
    lines = []
    for tool in (tool["function"] for tool in tools):
        arguments = ", ".join(tool.get("parameters", {}).get("properties", {}))
        summary = tool.get("description", "").strip().partition("\n")[0]
        lines.append(f"{tool['name']}({arguments}): {summary}")
    finish = f', or with "{DONE_WORD}" when you need no more' if may_finish else ""
    return "\n".join(["Tools:", *lines, f"Reply with one tool's name and its arguments in JSON{finish}."])


def _content(message: BaseMessage) -> str:
    if isinstance(message, ToolMessage):
        return f"Result: {message.text}"
    if isinstance(message, AIMessage) and message.tool_calls:
        return "\n".join(
            f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)}" for call in message.tool_calls
        )
    return message.text
