"""The backend for any LangChain chat model."""

import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

import genai_prices
import openai
from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall
from langchain_core.messages.tool import invalid_tool_call
from langchain_core.runnables import Runnable
from pydantic import SecretStr, ValidationError

from ..core.errors import ModelError
from ..core.notes import note
from .backend import NO_STREAM_TAG, TRUNCATION_FAULT, ModelCall, ModelReply
from .failures import ModelUnavailableError, ProviderError, call_with_retries
from .parsing import UnusableReply, extract_json_object, remove_lone_surrogates, strip_reasoning
from .schemas import json_instruction, tool_instruction

_IDENTITY_SETTINGS = (
    "model",
    "model_name",
    "temperature",
    "top_p",
    "max_tokens",
    "reasoning_effort",
    "extra_body",
    "openai_api_base",
    "api_base",
    "base_url",
)
_MAX_REASON_LENGTH = 400
_MAX_TOKEN_COUNT = 10**9


class ChatBackend:
    """A backend that asks for JSON in the prompt, so the model needs neither structured output nor tool calling."""

    key_name = "the model's key"
    """What error messages call the API key."""
    price_provider: dict[str, str] | None = None
    """The provider as genai-prices names it. None leaves it to be guessed from the model's name."""

    def __init__(self, name: str, chat: BaseChatModel, deadline: float) -> None:
        """Wrap `chat`. `deadline` is the seconds that one call may take, with its retries."""
        self.name = name
        self.chat = chat
        self.deadline = deadline
        settings = {key: getattr(chat, key, None) for key in _IDENTITY_SETTINGS}
        identity = [name, type(chat).__name__, settings]
        self.identity = json.dumps(identity, default=lambda value: type(value).__name__)

    def complete(self, call: ModelCall) -> ModelReply:
        """Send a call, retrying transient failures. Raise `ModelError` if no attempt succeeds."""
        try:
            message = call_with_retries(lambda: self._send(call), self.deadline, self.name)
        except ProviderError as failure:
            error_type = ModelUnavailableError if failure.is_transient else ModelError
            error = error_type(self._describe_failure(failure))
            error.lasting = failure.is_out_of_credit or failure.status in (401, 403, 404)
            raise error from None  # not chained: the client's exception can quote the key
        reply = ModelReply(strip_reasoning(message.text), fault=_detect_fault(message))
        if call.tools:
            reply.tool_calls = _extract_tool_calls(message, reply.text)
        _remove_broken_characters(reply)
        self._record_usage(message, reply)
        return reply

    def _build_request_options(self, call: ModelCall) -> dict[str, Any]:
        """Return the provider-specific arguments of `invoke` for this call."""
        return {}

    def _send(self, call: ModelCall) -> AIMessage:
        """Make one request, and turn the client's exceptions into a message or a `ProviderError`."""
        chat: Runnable[Any, AIMessage] = self.chat
        system_parts = [call.prompt.system]
        if call.schema:
            system_parts.append(json_instruction(call.schema))
        if call.tools:
            try:
                chat = self.chat.bind_tools(list(call.tools))
            except NotImplementedError:
                system_parts.append(tool_instruction(call.tools))
        messages: list[BaseMessage] = [
            SystemMessage("\n\n".join(system_parts)),
            HumanMessage(call.prompt.user),
            *call.turns,
        ]
        try:
            return chat.invoke(messages, {"tags": [NO_STREAM_TAG]}, **self._build_request_options(call))
        except ValidationError as error:
            # LangChain can't build a message whose tool arguments are not an object.
            if error.title != AIMessage.__name__ or error.errors()[0]["loc"][:1] != ("tool_calls",):
                raise
            return AIMessage("", invalid_tool_calls=[invalid_tool_call()])
        except openai.LengthFinishReasonError as error:
            return _recover_truncated_message(error.completion)
        except (openai.ContentFilterFinishReasonError, exceptions.ModelRefusalError):
            return AIMessage("", response_metadata={"finish_reason": "content_filter"})
        except openai.APIStatusError as error:
            raise ProviderError(error.status_code, error.body, error.response.headers) from error
        except openai.APIConnectionError as error:
            raise ProviderError(None, str(error.__cause__ or error)) from error
        except exceptions.ModelError as error:
            status = getattr(error, "status_code", None)
            raise ProviderError(status, str(error), transient=error.is_retryable) from error

    def _describe_failure(self, failure: ProviderError) -> str:
        """Return the cause and the remedy, with the model's secrets masked."""
        reason = failure.reason
        for value in vars(self.chat).values():
            if isinstance(value, SecretStr) and value.get_secret_value():
                reason = reason.replace(value.get_secret_value(), "[key]")
        reason = reason[:_MAX_REASON_LENGTH].rstrip(".")
        remedy = failure.suggest_remedy(self.key_name)
        if failure.status:
            return f"{self.name} failed with status {failure.status}: {reason}. {remedy}"
        return f"{self.name} could not be reached: {reason}. {remedy}"

    def _record_usage(self, message: AIMessage, reply: ModelReply) -> None:
        """Set the reply's token counts and cost, or add a note that they are unknown."""
        usage = message.usage_metadata
        if not usage or not (_is_count(usage["input_tokens"]) and _is_count(usage["output_tokens"])):
            text = f"{self.name} reported no valid token counts, so tokens and cost leave its calls out."
            reply.notes.append(note("missing_usage", text))
            return
        reply.input_tokens = usage["input_tokens"]
        reply.output_tokens = usage["output_tokens"]
        cached_tokens = usage.get("input_token_details", {}).get("cache_read", 0)
        tokens = genai_prices.Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=min(cached_tokens, reply.input_tokens) if _is_count(cached_tokens) else 0,
        )
        provider: dict[str, Any] = self.price_provider or {}
        # The name that the server returned comes first, since an alias can move to another model.
        returned_name = message.response_metadata.get("model_name")
        for model_name in (returned_name, getattr(self.chat, "model_name", None)):
            if not model_name:
                continue
            with suppress(LookupError):
                price = genai_prices.calc_price(tokens, model_name, **provider)
                reply.cost_usd = float(price.total_price)
                return
        text = f"The price of {self.name} is not known, so the cost leaves its calls out."
        reply.notes.append(note("unknown_price", text))


def _is_count(value: object) -> bool:
    return isinstance(value, int) and 0 <= value <= _MAX_TOKEN_COUNT


def _remove_broken_characters(reply: ModelReply) -> None:
    """Take halves of characters out of the text, drop the tool calls that hold any, and mark the reply as faulty."""
    text = remove_lone_surrogates(reply.text)
    calls = []
    for call in reply.tool_calls:
        encoded = json.dumps(call, default=str)
        if remove_lone_surrogates(encoded) == encoded:
            calls.append(call)
    if text != reply.text or len(calls) < len(reply.tool_calls):
        reply.text = text
        reply.tool_calls = calls
        reply.fault = reply.fault or "held half of a character, such as an emoji"


def _detect_fault(message: AIMessage) -> str:
    """Return what the provider reported to be wrong, worded to follow "The reply", or ""."""
    metadata = message.response_metadata
    finish_reason = str(
        metadata.get("finish_reason")
        or metadata.get("stop_reason")
        or metadata.get("done_reason")
        or (metadata.get("incomplete_details") or {}).get("reason")
    ).lower()
    is_refusal = (
        any(isinstance(block, dict) and block.get("type") == "refusal" for block in message.content)
        or message.additional_kwargs.get("refusal")
        or finish_reason in ("content_filter", "refusal")
    )
    if is_refusal:
        return "was a refusal"
    if finish_reason in ("length", "max_tokens", "max_output_tokens", "insufficient_system_resource"):
        return TRUNCATION_FAULT
    if message.invalid_tool_calls:
        return "held a tool call whose arguments are not a JSON object"
    return ""


def _extract_tool_calls(message: AIMessage, text: str) -> list[ToolCall]:
    """Return the message's native tool calls, or else one that `text` holds in `tool_instruction`'s form."""
    calls = [(call["name"], call["args"], call["id"]) for call in message.tool_calls]
    if not calls:
        with suppress(UnusableReply):
            match extract_json_object(text):
                case {"tool": str(name), "args": dict(args)}:
                    calls = [(name, args, None)]
    return [
        ToolCall(name=name, args=args, id=call_id or uuid4().hex, type="tool_call") for name, args, call_id in calls
    ]


def _recover_truncated_message(completion: Any) -> AIMessage:
    """Build a message from a truncated JSON reply.

    OpenAI's SDK raises on such a reply, but it was paid for and may hold the start of a list.
    """
    metadata = {"finish_reason": "length", "model_name": completion.model}
    message = AIMessage(completion.choices[0].message.content or "", response_metadata=metadata)
    usage = completion.usage
    if usage:
        cached_tokens = getattr(usage.prompt_tokens_details, "cached_tokens", 0)
        if not cached_tokens:
            cached_tokens = getattr(usage, "prompt_cache_hit_tokens", 0)  # DeepSeek's name for it
        message.usage_metadata = {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
            "input_token_details": {"cache_read": cached_tokens},
        }
    return message
