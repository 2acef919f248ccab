"""LangChain's OpenAI and DeepSeek clients, made to accept the malformed completions that real servers send.

The classes keep their parents' names, which are part of the reply cache's key.
"""

import json
from contextlib import suppress
from typing import Any

import langchain_deepseek
import langchain_openai
from langchain_core.outputs import ChatResult

HAS_REASONING = "has_reasoning"
"""The key of a message's `additional_kwargs` that says whether the server sent thoughts beside the answer."""
_INVALID_ARGUMENTS = "not a JSON object"


class ChatOpenAI(langchain_openai.ChatOpenAI):
    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        _repair_completion(response)
        result = super()._create_chat_result(response, generation_info)
        for generation, choice in zip(result.generations, getattr(response, "choices", ()), strict=False):
            thoughts = getattr(choice.message, "reasoning", None) or getattr(choice.message, "reasoning_content", None)
            generation.message.additional_kwargs[HAS_REASONING] = bool(thoughts)
        return result


class ChatDeepSeek(langchain_deepseek.ChatDeepSeek):
    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        _repair_completion(response)
        return super()._create_chat_result(response, generation_info)


def _repair_completion(completion: Any) -> None:
    """Change in place what LangChain would raise on, so that the rest of the reply can be used."""
    usage = getattr(completion, "usage", None)
    counts = [getattr(usage, name, None) for name in ("prompt_tokens", "completion_tokens")]
    if usage is not None and not all(isinstance(count, int) for count in counts):
        completion.usage = None
    for choice in getattr(completion, "choices", None) or ():
        for call in getattr(choice.message, "tool_calls", None) or ():
            if function := getattr(call, "function", None):
                function.arguments = _normalize_arguments(function.arguments)


def _normalize_arguments(arguments: object) -> str:
    """Return a tool call's arguments as the text of a JSON object, or else a text that makes the call invalid."""
    arguments = arguments or {}
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments, strict=False)
    return json.dumps(arguments) if isinstance(arguments, dict) else _INVALID_ARGUMENTS
