"""A LangChain chat model on transformers."""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import add_usage
from langchain_core.messages.tool import tool_call
from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda, RunnablePassthrough
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer
from pydantic import BaseModel

from ...core.errors import RecgraphError, format_choices
from ...core.neural.causal_lm import CausalLM
from ..schemas import JsonSchema
from .decoding import DecodeResult, eos_token_ids, generate_tokens
from .grammar import GrammarMatcher, json_grammar, tool_grammar
from .template import DONE_WORD, ChatTemplate, describe_schema, describe_tools


class LocalChatModel(BaseChatModel):
    """Typed answers and tool calls are held to a grammar, so they always parse. It makes one tool call a turn.

    `max_tokens`, `temperature`, `seed` and `deadline` can also be given for one call.
    """

    lm: CausalLM
    template: ChatTemplate
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0
    deadline: float | None = None
    """Seconds that one call may take."""

    @classmethod
    def load(cls, name: str, device: str | None = None, **settings: Any) -> Self:
        """`name` is a Hub id or a folder."""
        lm = CausalLM.load(name, device)
        return cls(lm=lm, template=ChatTemplate(name, lm.tokenizer), **settings)

    @property
    def _llm_type(self) -> str:
        return "recgraph-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.lm.name} | self.model_dump(include={"max_tokens", "temperature", "seed"})

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        size = max(self.lm.model.config.get_text_config().vocab_size, len(self.lm.tokenizer))
        return from_tokenizer(self.lm.tokenizer, n_vocab=size, eos_token=eos_token_ids(self.lm))

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[Any, AIMessage]:
        """`tool_choice` is "auto", "none", "any" (or "required"), or a tool's name."""
        specs = [convert_to_openai_tool(tool) for tool in tools]
        if tool_choice == "none":
            specs = []
        elif tool_choice not in (None, "auto", "any", "required"):
            names = [spec["function"]["name"] for spec in specs]
            if tool_choice not in names:
                raise RecgraphError(f"Unknown tool {tool_choice!r}. {format_choices(tool_choice, names)}")
            specs = [specs[names.index(tool_choice)]]
        return self.bind(tools=specs, may_finish=tool_choice in (None, "auto"), **kwargs)

    def with_structured_output(
        self, schema: dict[str, Any] | type, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[Any, Any]:
        parser: Runnable[Any, Any]
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            chat, parser = self.bind(schema=schema.model_json_schema()), PydanticOutputParser(pydantic_object=schema)
        else:
            plain = schema if isinstance(schema, dict) and "properties" in schema else convert_to_json_schema(schema)
            chat, parser = self.bind(schema=plain), JsonOutputParser()
        if not include_raw:
            return chat | parser
        parsed = RunnablePassthrough.assign(parsed=lambda out: parser.invoke(out["raw"]), parsing_error=lambda _: None)
        failed = RunnableLambda[dict[str, Any], dict[str, Any]](lambda out: out | {"parsed": None})
        return {"raw": chat} | parsed.with_fallbacks([failed], exception_key="parsing_error")

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        with self.lm.exclusive_use(options.get("deadline") or self.deadline or math.inf):
            message = self._reply(messages, **options)
            # The tool grammar has no room for an answer, so that takes a second reply, unless it is not wanted.
            if options.get("tools") and message.text == DONE_WORD and options.get("answer", True):
                del options["tools"]
                spent, message = message.usage_metadata, self._reply(messages, **options)
                message.usage_metadata = add_usage(spent, message.usage_metadata)
        for word in stop or []:
            message.content = message.text.partition(word)[0]
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _reply(
        self,
        messages: list[BaseMessage],
        schema: JsonSchema | None = None,
        tools: Sequence[JsonSchema] = (),
        may_finish: bool = True,
        **options: Any,
    ) -> AIMessage:
        instruction, guide = "", None
        if tools:
            instruction = describe_tools(tools, may_finish)
            guide = GrammarMatcher(self._vocabulary, tool_grammar(tools, may_finish))
        elif schema:
            instruction, guide = describe_schema(schema), GrammarMatcher(self._vocabulary, json_grammar(schema))
        prompt, fixed = self.template.encode(messages, instruction)
        settings = {name: options.get(name, getattr(self, name)) for name in ("max_tokens", "temperature", "seed")}
        written = generate_tokens(self.lm, prompt, fixed, guide, **settings)
        if guide:
            text = self._vocabulary.decode_str(written.tokens)
        else:
            text = self.lm.tokenizer.decode(written.tokens, skip_special_tokens=True)
        message = self._message(text, len(prompt), written)
        if tools and written.is_complete and text != DONE_WORD:
            name, _, arguments = text.partition(" {")
            message.content = ""
            message.tool_calls = [tool_call(name=name, args=json.loads("{" + arguments), id=uuid4().hex)]
        return message

    def _message(self, text: str, read: int, written: DecodeResult) -> AIMessage:
        count = len(written.tokens)
        return AIMessage(
            text,
            usage_metadata={"input_tokens": read, "output_tokens": count, "total_tokens": read + count},
            response_metadata={
                "model_name": self.lm.name,
                "finish_reason": "stop" if written.is_complete else "length",
                "closed_early": written.is_complete and written.hit_limit,
            },
        )
