"""Backends for OpenAI, DeepSeek and OpenAI-compatible servers, each with the arguments that its API needs."""

import json
import re
from typing import Any

from langchain_core.messages import AIMessage
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI

from ..core.notes import note
from .backend import RETRY_TEMPERATURE, ModelCall, ModelReply
from .chat import ChatBackend
from .failures import ProviderError
from .schemas import JsonSchema, to_strict_schema

REASONING_TOKENS = 8192
"""The extra tokens that an OpenAI reasoning model may spend on hidden reasoning."""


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


class CompatibleBackend(HostedBackend):
    """The backend of `compatible:` models.

    Once the server has refused a JSON schema, it is sent no more.
    """

    key_name = "RECGRAPH_API_KEY"

    def __init__(self, spec: str, url: str, key: str, deadline: float) -> None:
        chat = ChatOpenAI(**_build_client_options(spec, url, key, deadline), use_responses_api=False)
        super().__init__(spec, chat, deadline)
        self.price_provider = {"provider_api_url": url}
        self._accepts_schemas = True

    def complete(self, call: ModelCall) -> ModelReply:
        """Send a call, and add a note if its schema could be given only in the prompt."""
        reply = super().complete(call)
        if call.schema and not self._accepts_schemas:
            text = f"The server of {self.name} refuses JSON schemas, so the format is asked for in the prompt only."
            reply.notes.append(note("schema_refused", text))
        return reply

    def _send(self, call: ModelCall) -> AIMessage:
        sends_schema = call.schema and self._accepts_schemas
        try:
            return super()._send(call)
        except ProviderError as failure:
            if not (sends_schema and re.search("response_format|json_schema", failure.reason)):
                raise
        self._accepts_schemas = False
        return super()._send(call)

    def _build_request_options(self, call: ModelCall) -> dict[str, Any]:
        # These go in `extra_body`, because ChatOpenAI would rename max_tokens to a field that these
        # servers may ignore, and would parse a typed reply that we parse anyway.
        body: dict[str, Any] = {"max_tokens": _compute_token_limit(call)}
        if call.schema and self._accepts_schemas:
            body["response_format"] = _build_response_format(call.schema)
        return {"extra_body": body, "temperature": _choose_temperature(call)}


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
