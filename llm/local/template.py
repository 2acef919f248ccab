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
"""What the model replies when it needs no more tools."""
_MATCH_NOTHING = "(?!)"


class ChatTemplate:
    """A tokenizer's chat template, applied so that no message's text can act as a special token."""

    def __init__(self, name: str, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise RecgraphError(f"{name} has no chat template. Use its instruction-tuned version.")
        self._tokenizer = tokenizer
        markers = [marker for marker in tokenizer.get_added_vocab() if len(marker.strip()) > 1]
        self._markers = re.compile("|".join(map(re.escape, markers)) or _MATCH_NOTHING)

    def encode(
        self,
        messages: Sequence[BaseMessage],
        instruction: str = "",
    ) -> tuple[list[int], int]:
        """Return the tokens up to the model's answer, and how many of them come before any user's text.

        `instruction` is added to the system message.
        """
        system = ""
        if messages and isinstance(messages[0], SystemMessage):
            system = messages[0].text
            messages = messages[1:]
        system = "\n\n".join(part for part in (system, instruction) if part)
        turns: list[dict[str, str]] = []
        for message in messages:
            role = "assistant" if isinstance(message, AIMessage) else "user"
            # Many templates insist that the roles alternate.
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += f"\n{_format_content(message)}"
            else:
                turns.append({"role": role, "content": _format_content(message)})
        tokens = self._tokenize(self._render(system, turns))
        # What the prompt shares with two different stand-ins can't depend on the user.
        stand_ins = []
        for text in ("a", "b"):
            rendered = self._render(system, [{"role": "user", "content": text}])
            stand_ins.append(self._tokenize(rendered))
        return tokens, _measure_common_prefix([tokens, *stand_ins])

    def encode_text(self, text: str) -> list[int]:
        """Return the tokens of plain text, with no template and no special tokens."""
        return self._tokenize(self._escape_markers(text))

    def _tokenize(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def _escape_markers(self, text: str) -> str:
        """Put a zero-width space inside each marker such as <|im_end|>, so that it stays text and can't end a turn."""
        text = text.encode(errors="replace").decode()  # The tokenizer rejects lone surrogates.
        return self._markers.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _render(self, system: str, turns: list[dict[str, str]]) -> str:
        if not system:
            return self._apply_template(turns)
        try:
            return self._apply_template([{"role": "system", "content": system}, *turns])
        except TemplateError:
            # The template has no system role.
            first_turn = {"role": "user", "content": f"{system}\n\n{turns[0]['content']}"}
            return self._apply_template([first_turn, *turns[1:]])

    def _apply_template(self, turns: list[dict[str, str]]) -> str:
        escaped = [turn | {"content": self._escape_markers(turn["content"])} for turn in turns]
        return self._tokenizer.apply_chat_template(
            escaped, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )


def _measure_common_prefix(sequences: Sequence[Sequence[int]]) -> int:
    """Return how many tokens all the sequences start with."""
    for index, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return index
    return min(map(len, sequences))


def describe_schema(schema: JsonSchema) -> str:
    """Return the instruction for a typed answer.

    It gives only the fields' names and descriptions: the grammar enforces the rest, and every token
    read costs time.
    """
    fields = []
    for name, field in schema.get("properties", {}).items():
        if "description" in field:
            fields.append(f"{name} ({field['description']})")
        else:
            fields.append(name)
    return f"Reply in JSON, with: {', '.join(fields)}."


def describe_tools(tools: Sequence[JsonSchema], may_finish: bool) -> str:
    """Return the instruction for a tool call, with a line for each tool.

    `may_finish` offers `DONE_WORD` too.
    """
    lines = ["Tools:"]
    for tool in tools:
        function = tool["function"]
        arguments = ", ".join(function.get("parameters", {}).get("properties", {}))
        summary = function.get("description", "").strip().partition("\n")[0]
        lines.append(f"{function['name']}({arguments}): {summary}")
    instruction = "Reply with one tool's name and its arguments in JSON"
    if may_finish:
        instruction += f', or with "{DONE_WORD}" when you need no more'
    lines.append(f"{instruction}.")
    return "\n".join(lines)


def _format_content(message: BaseMessage) -> str:
    """Return a message as text, with tool calls written as the tool grammar has them."""
    if isinstance(message, ToolMessage):
        return f"Result: {message.text}"
    if isinstance(message, AIMessage) and message.tool_calls:
        return "\n".join(
            f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)}" for call in message.tool_calls
        )
    return message.text
