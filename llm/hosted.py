"""Backends for OpenAI, DeepSeek and OpenAI-compatible servers, each with the arguments that its API needs."""

import json
import re
from typing import Any

from langchain_core.messages import AIMessage
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI

from ..core.notes import note
from .backend import ModelCall, ModelReply
from .chat import ChatBackend
from .failures import ProviderError
from .schemas import JsonSchema, to_strict_schema

REASONING_TOKENS = 8192


class HostedBackend(ChatBackend):
    def _send(self, call: ModelCall) -> AIMessage:
        try:
            return super()._send(call)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            # The client raises these for a 200 that holds no completion, and attaches the response to them.
            response = getattr(error, "response", None)
            if response is not None:
                raise _bad_body(response.text) from error
            if isinstance(error, json.JSONDecodeError):
                raise _bad_body(error.doc) from error
            raise ProviderError(200, error.args[0] if error.args else None) from error


class OpenAIBackend(HostedBackend):
    """Sends no temperature, which reasoning models reject."""

    key_name = "OPENAI_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        super().__init__(spec, ChatOpenAI(**_client(spec, url, key, deadline)), deadline)
        self.price_provider = {"provider_id": "openai"}

    def _options(self, call: ModelCall) -> dict[str, Any]:
        # Hidden reasoning counts against the limit, and a model without a profile is likely a new one that reasons.
        reasons = (self.chat.profile or {}).get("reasoning_output", True)
        options: dict[str, Any] = {"max_completion_tokens": _limit(call) + REASONING_TOKENS * reasons}
        if call.schema:
            options["response_format"] = _schema_format(call.schema)
        return options


class DeepSeekBackend(HostedBackend):
    key_name = "DEEPSEEK_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        # Thinking is on by default: it uses up the token limit, and makes the API ignore the temperature.
        chat = ChatDeepSeek(**_client(spec, url, key, deadline), extra_body={"thinking": {"type": "disabled"}})
        super().__init__(spec, chat, deadline)
        self.price_provider = {"provider_id": "deepseek"}

    def _options(self, call: ModelCall) -> dict[str, Any]:
        options: dict[str, Any] = {"max_tokens": _limit(call), "temperature": _temperature(call)}
        if call.schema:
            options["response_format"] = {"type": "json_object"}
        return options


class CompatibleBackend(HostedBackend):
    key_name = "RECGRAPH_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        super().__init__(spec, ChatOpenAI(**_client(spec, url, key, deadline), use_responses_api=False), deadline)
        self.price_provider = {"provider_api_url": url}
        self._takes_schemas = True

    def complete(self, call: ModelCall) -> ModelReply:
        reply = super().complete(call)
        if call.schema and not self._takes_schemas:
            text = f"The server of {self.name} refuses JSON schemas, so the format is asked for in the prompt only."
            reply.notes.append(note("schema_refused", text))
        return reply

    def _send(self, call: ModelCall) -> AIMessage:
        with_schema = call.schema and self._takes_schemas
        try:
            return super()._send(call)
        except ProviderError as failure:
            if not (with_schema and re.search("response_format|json_schema", failure.reason)):
                raise
        self._takes_schemas = False
        return super()._send(call)

    def _options(self, call: ModelCall) -> dict[str, Any]:
        # In the body, because ChatOpenAI would rename max_tokens to a field that these servers may ignore, and would
        # parse a typed reply that we parse anyway.
        body: dict[str, Any] = {"max_tokens": _limit(call)}
        if call.schema and self._takes_schemas:
            body["response_format"] = _schema_format(call.schema)
        return {"extra_body": body, "temperature": _temperature(call)}


def _client(spec: str, url: str, key: str, deadline: float) -> dict[str, Any]:
    return {
        "model": spec.partition(":")[2],
        "base_url": url,
        "api_key": key,
        # The SDK's retries would multiply with ours. Its timeout only ends a request that the deadline abandoned.
        "max_retries": 0,
        "timeout": deadline + 1,
        # A streamed graph would otherwise stream these calls too, and lose their usage on some servers.
        "disable_streaming": True,
    }


def _limit(call: ModelCall) -> int:
    """Callers size `max_tokens` for the local model, which winds up by itself. A hosted one is cut, so it gets room."""
    return 2 * call.max_tokens + 128


def _temperature(call: ModelCall) -> float:
    return 0.7 if call.attempt else 0.0


def _schema_format(schema: JsonSchema) -> dict[str, Any]:
    tight = to_strict_schema(schema)
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": tight or schema, "strict": bool(tight)}}


def _bad_body(text: str) -> ProviderError:
    if not text.strip():
        return ProviderError(200, "the server sent only blank lines", transient=True)
    try:
        return ProviderError(200, json.loads(text))
    except ValueError:
        return ProviderError(200, f"the response is not JSON: {text}")
