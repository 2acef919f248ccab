"""Backends for OpenAI, DeepSeek and OpenAI-compatible servers, each with the arguments that its API needs."""

import json
import re
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage

from ..core.notes import note
from .backend import RETRY_TEMPERATURE, ModelCall, ModelReply
from .chat import ChatBackend
from .clients import HAS_REASONING, ChatDeepSeek, ChatOpenAI
from .failures import ProviderError
from .schemas import JsonSchema, to_strict_schema
from .typed_tools import read_typed_calls, to_typed_call

REASONING_TOKENS = 8192
"""The extra tokens that a reasoning model may spend on its thoughts."""
_OPTION_REFUSALS = {
    "response_format": re.compile("response_format|json.schema", re.IGNORECASE),
    "reasoning_effort": re.compile(r"reasoning.effort|(?<![\w/:-])think(ing)?\b", re.IGNORECASE),
    "max_tokens": re.compile("max_(completion_|new_)?tokens|maximum context length", re.IGNORECASE),
}
"""For each option that a compatible server's request can do without, the words of an error that refuses it."""
_TOOLS_REFUSAL = re.compile(r"\btools?(\b|_)|function.call", re.IGNORECASE)
_UNRELATED_STATUSES = (None, 401, 402, 403, 408, 429, 502, 503, 504)
"""The failures that say nothing of a request's form. llama.cpp refuses tools with a 500, so that is not among them."""


class HostedBackend(ChatBackend):
    """The base of the backends that call an API through OpenAI's client."""

    def _send(self, call: ModelCall) -> AIMessage:
        try:
            return super()._send(call)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            # The client raises these for a 200 that holds no completion, and attaches the response
            # to them.
            response = getattr(error, "response", None)
            if response is not None:
                raise _build_bad_body_error(response.text) from error
            if isinstance(error, json.JSONDecodeError):
                raise _build_bad_body_error(error.doc) from error
            raise ProviderError(200, error.args[0] if error.args else None) from error


class OpenAIBackend(HostedBackend):
    """The backend of `openai:` models. It sends no temperature, which reasoning models reject."""

    key_name = "OPENAI_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        chat = ChatOpenAI(**_build_client_options(spec, url, key, deadline))
        super().__init__(spec, chat, deadline)
        self.price_provider = {"provider_id": "openai"}

    def _build_request_options(self, call: ModelCall) -> dict[str, Any]:
        max_tokens = _compute_token_limit(call)
        # Hidden reasoning counts against the limit, and a model without a profile is likely a new
        # one that reasons.
        if (self.chat.profile or {}).get("reasoning_output", True):
            max_tokens += REASONING_TOKENS
        options: dict[str, Any] = {"max_completion_tokens": max_tokens}
        if call.schema:
            options["response_format"] = _build_response_format(call.schema)
        return options


class DeepSeekBackend(HostedBackend):
    """The backend of `deepseek:` models. It asks for typed answers in JSON mode."""

    key_name = "DEEPSEEK_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        client_options = _build_client_options(spec, url, key, deadline)
        # Thinking is on by default: it uses up the token limit, and makes the API ignore the
        # temperature.
        chat = ChatDeepSeek(**client_options, extra_body={"thinking": {"type": "disabled"}})
        super().__init__(spec, chat, deadline)
        self.price_provider = {"provider_id": "deepseek"}

    def _build_request_options(self, call: ModelCall) -> dict[str, Any]:
        options: dict[str, Any] = {
            "max_tokens": _compute_token_limit(call),
            "temperature": _choose_temperature(call),
        }
        if call.schema:
            options["response_format"] = {"type": "json_object"}
        return options


class _ToolsRefused(Exception):
    """The server refused a request because it has tools."""


class _CutWhileThinking(Exception):
    """A model's thoughts used up the token limit."""

    def __init__(self, message: AIMessage) -> None:
        self.message = message


class CompatibleBackend(HostedBackend):
    """The backend of `compatible:` models.

    It learns from the replies what its server refuses and whether its model thinks, and words later requests to suit.
    """

    key_name = "RECGRAPH_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        chat = ChatOpenAI(**_build_client_options(spec, url, key, deadline), use_responses_api=False)
        super().__init__(spec, chat, deadline)
        self.price_provider = {"provider_api_url": url}
        self._accepts_tools = True
        self._thinks = False
        self._refused_options: set[str] = set()

    def complete(self, call: ModelCall) -> ModelReply:
        """Send a call in the form that the server takes, and add a note on what it had to do without."""
        if not call.tools:
            reply = self._complete_with_room_to_think(call)
            if call.schema and "response_format" in self._refused_options:
                text = f"The server of {self.name} refuses JSON schemas, so the format is asked for in the prompt only."
                reply.notes.append(note("schema_refused", text))
            return reply
        if self._accepts_tools:
            with suppress(_ToolsRefused):
                return self._complete_with_room_to_think(call)
        reply = self.complete(to_typed_call(call))
        self._accepts_tools = False
        read_typed_calls(reply)
        text = f"The server of {self.name} refuses tools, so tool calls are asked for as JSON."
        reply.notes.append(note("tools_refused", text))
        return reply

    def _complete_with_room_to_think(self, call: ModelCall) -> ModelReply:
        """Send a call, and once more if it shows that the model thinks. The tokens of both are counted."""
        wasted = ModelReply()
        try:
            return super().complete(call)
        except _CutWhileThinking as cut:
            self._record_usage(cut.message, wasted)
        self._thinks = True
        reply = super().complete(call)
        reply.input_tokens += wasted.input_tokens
        reply.output_tokens += wasted.output_tokens
        reply.cost_usd += wasted.cost_usd
        return reply

    def _send(self, call: ModelCall) -> AIMessage:
        # Read before the request, since another thread may learn something while it is under way.
        had_room_to_think = self._thinks
        sent_options = self._build_body(call).keys()
        try:
            message = super()._send(call)
        except ProviderError as failure:
            if failure.status in _UNRELATED_STATUSES:
                raise
            optional = [name for name in sent_options if had_room_to_think or name != "max_tokens"]
            if refused := [name for name in optional if _OPTION_REFUSALS[name].search(failure.reason)]:
                self._refused_options.update(refused)
                return self._send(call)
            if call.tools and _TOOLS_REFUSAL.search(failure.reason):
                raise _ToolsRefused from None
            raise
        if not had_room_to_think and _was_cut_while_thinking(message, call):
            raise _CutWhileThinking(message)
        return message

    def _build_request_options(self, call: ModelCall) -> dict[str, Any]:
        # `extra_body`, because ChatOpenAI would rename max_tokens to a field that these servers may
        # ignore, and would parse a typed reply that we parse anyway.
        return {"extra_body": self._build_body(call), "temperature": _choose_temperature(call)}

    def _build_body(self, call: ModelCall) -> dict[str, Any]:
        body: dict[str, Any] = {"max_tokens": _compute_token_limit(call)}
        if call.schema:
            body["response_format"] = _build_response_format(call.schema)
        if self._thinks:
            # Both, since some models think whatever they are told.
            body["reasoning_effort"] = "none"
            body["max_tokens"] += REASONING_TOKENS
        return {name: value for name, value in body.items() if name not in self._refused_options}


def _was_cut_while_thinking(message: AIMessage, call: ModelCall) -> bool:
    """Tell whether a reply reached the token limit, and the model spent tokens on thoughts."""
    if message.response_metadata.get("finish_reason") != "length":
        return False
    usage: dict[str, Any] = dict(message.usage_metadata or {})
    # A chat template may open the `<think>` block itself, and the thoughts then show only as prose in place of JSON.
    is_prose = bool(call.schema and message.text.strip()) and not message.text.lstrip().startswith(("{", "[", "`"))
    return bool(
        message.additional_kwargs.get(HAS_REASONING)
        or usage.get("output_token_details", {}).get("reasoning")
        or "think>" in message.text
        or is_prose
    )


def _build_client_options(spec: str, url: str, key: str, deadline: float) -> dict[str, Any]:
    return {
        "model": spec.partition(":")[2],
        "base_url": url,
        "api_key": key,
        # The SDK's retries would multiply with ours. Its timeout only ends a request that the
        # deadline abandoned.
        "max_retries": 0,
        "timeout": deadline + 1,
        # A streamed graph would otherwise stream these calls too, and lose their usage on some
        # servers.
        "disable_streaming": True,
    }


def _compute_token_limit(call: ModelCall) -> int:
    """Return the call's `max_tokens` with room to spare.

    Callers size it for the local model, which ends its reply cleanly at the limit. A hosted one is
    cut off.
    """
    return 2 * call.max_tokens + 128


def _choose_temperature(call: ModelCall) -> float:
    return RETRY_TEMPERATURE if call.attempt else 0.0


def _build_response_format(schema: JsonSchema) -> dict[str, Any]:
    strict_schema = to_strict_schema(schema)
    json_schema = {"name": "answer", "schema": strict_schema or schema, "strict": bool(strict_schema)}
    return {"type": "json_schema", "json_schema": json_schema}


def _build_bad_body_error(body: str) -> ProviderError:
    """Return the error for a response that has status 200 and holds no completion."""
    if not body.strip():
        return ProviderError(200, "the server sent only blank lines", transient=True)
    try:
        return ProviderError(200, json.loads(body))
    except ValueError:
        return ProviderError(200, f"the response is not JSON: {body}")
