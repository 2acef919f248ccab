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
from langchain_core.runnables import Runnable
from pydantic import SecretStr

from ..core.errors import ModelError
from ..core.notes import note
from .backend import TRUNCATION_FAULT, ModelCall, ModelReply
from .failures import ProviderError, call_with_retries
from .parsing import UnusableReply, extract_json_object, strip_reasoning
from .schemas import json_instruction, tool_instruction

_SETTINGS = ("model", "model_name", "temperature", "top_p", "max_tokens", "reasoning_effort", "extra_body")


class ChatBackend:
    """Asks for JSON in the prompt, so the model needs neither structured output nor tool calling."""

    key_name = "the model's key"
    price_provider: dict[str, str] | None = None
    """The provider as genai-prices names it. None leaves it to be guessed from the model's name."""

    def __init__(self, name: str, chat: BaseChatModel, deadline: float) -> None:
        self.name = name
        self.chat = chat
        self.deadline = deadline
        settings = {key: getattr(chat, key, None) for key in (*_SETTINGS, "openai_api_base", "api_base", "base_url")}
        self.identity = json.dumps([name, type(chat).__name__, settings], default=lambda value: type(value).__name__)

    def complete(self, call: ModelCall) -> ModelReply:
        try:
            message = call_with_retries(lambda: self._send(call), self.deadline, self.name)
        except ProviderError as failure:
            error = ModelError(self._explain(failure))
            error.lasting = failure.is_out_of_credit or failure.status in (401, 403, 404)
            raise error from None  # not chained: the client's exception can quote the key
        reply = ModelReply(strip_reasoning(message.text), fault=_fault(message))
        if call.tools:
            reply.tool_calls = _tool_calls(message, reply.text)
        self._account(message, reply)
        return reply

    def _options(self, call: ModelCall) -> dict[str, Any]:
        """The provider's own arguments for this call."""
        return {}

    def _send(self, call: ModelCall) -> AIMessage:
        chat: Runnable[Any, AIMessage] = self.chat
        system = [call.prompt.system]
        if call.schema:
            system.append(json_instruction(call.schema))
        if call.tools:
            try:
                chat = self.chat.bind_tools(list(call.tools))
            except NotImplementedError:
                system.append(tool_instruction(call.tools))
        messages: list[BaseMessage] = [SystemMessage("\n\n".join(system)), HumanMessage(call.prompt.user), *call.turns]
        try:
            return chat.invoke(messages, **self._options(call))
        except openai.LengthFinishReasonError as error:
            return _cut_message(error.completion)
        except (openai.ContentFilterFinishReasonError, exceptions.ModelRefusalError):
            return AIMessage("", response_metadata={"finish_reason": "content_filter"})
        except openai.APIStatusError as error:
            raise ProviderError(error.status_code, error.body, error.response.headers) from error
        except openai.APIConnectionError as error:
            raise ProviderError(None, str(error.__cause__ or error)) from error
        except exceptions.ModelError as error:
            raise ProviderError(
                getattr(error, "status_code", None), str(error), transient=error.is_retryable
            ) from error

    def _explain(self, failure: ProviderError) -> str:
        reason = failure.reason
        for value in vars(self.chat).values():
            if isinstance(value, SecretStr) and value.get_secret_value():
                reason = reason.replace(value.get_secret_value(), "[key]")
        what = f"failed with status {failure.status}" if failure.status else "could not be reached"
        return f"{self.name} {what}: {reason[:400].rstrip('.')}. {failure.suggest_remedy(self.key_name)}"

    def _account(self, message: AIMessage, reply: ModelReply) -> None:
        usage = message.usage_metadata
        if not usage:
            text = f"{self.name} reported no token counts, so tokens and cost leave its calls out."
            reply.notes.append(note("missing_usage", text))
            return
        reply.input_tokens, reply.output_tokens = usage["input_tokens"], usage["output_tokens"]
        tokens = genai_prices.Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=min(usage.get("input_token_details", {}).get("cache_read") or 0, reply.input_tokens),
        )
        seller: dict[str, Any] = self.price_provider or {}
        # The name that the server returned comes first, since an alias can move to another model.
        for model in (message.response_metadata.get("model_name"), getattr(self.chat, "model_name", None)):
            with suppress(LookupError):
                if model:
                    reply.cost_usd = float(genai_prices.calc_price(tokens, model, **seller).total_price)
                    return
        text = f"The price of {self.name} is not known, so the cost leaves its calls out."
        reply.notes.append(note("unknown_price", text))


def _fault(message: AIMessage) -> str:
    metadata = message.response_metadata
    finish = metadata.get("finish_reason") or metadata.get("stop_reason") or metadata.get("done_reason")
    finish = str(finish or (metadata.get("incomplete_details") or {}).get("reason")).lower()
    refused = any(isinstance(block, dict) and block.get("type") == "refusal" for block in message.content)
    if refused or message.additional_kwargs.get("refusal") or finish in ("content_filter", "refusal"):
        return "was a refusal"
    if finish in ("length", "max_tokens", "max_output_tokens", "insufficient_system_resource"):
        return TRUNCATION_FAULT
    return "held a tool call that is not valid JSON" if message.invalid_tool_calls else ""


def _tool_calls(message: AIMessage, text: str) -> list[ToolCall]:
    calls = [(call["name"], call["args"], call["id"]) for call in message.tool_calls]
    if not calls:
        with suppress(UnusableReply):
            match extract_json_object(text):
                case {"tool": str(name), "args": dict(args)}:
                    calls = [(name, args, None)]
    return [ToolCall(name=name, args=args, id=id_ or uuid4().hex, type="tool_call") for name, args, id_ in calls]


def _cut_message(completion: Any) -> AIMessage:
    """The SDK raises on a cut JSON reply, which was paid for and may hold the start of a list."""
    metadata = {"finish_reason": "length", "model_name": completion.model}
    message = AIMessage(completion.choices[0].message.content or "", response_metadata=metadata)
    if usage := completion.usage:
        cached = getattr(usage.prompt_tokens_details, "cached_tokens", 0) or getattr(
            usage, "prompt_cache_hit_tokens", 0
        )
        message.usage_metadata = {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
            "input_token_details": {"cache_read": cached},
        }
    return message
