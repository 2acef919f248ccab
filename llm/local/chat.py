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
    """A LangChain chat model that runs in this process. Create one with `load`.

    Structured output and tool calls are constrained by a grammar, so they always parse. It makes
    one tool call a turn. `max_tokens`, `temperature`, `seed` and `deadline` can also be given for
    one call, as keywords of `invoke`.
    """

    lm: CausalLM
    template: ChatTemplate
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0
    deadline: float | None = None
    """Seconds that one call may take. None sets no limit."""

    @classmethod
    def load(cls, name: str, device: str | None = None, **settings: Any) -> Self:
        """Load an instruction-tuned causal language model.

        Args:
            name: A Hugging Face Hub id, which is downloaded unless it is cached, or a folder that
                holds config.json, safetensors weights and a tokenizer.
            device: A PyTorch device, such as "cpu", "cuda" or "mps". None takes RECGRAPH_DEVICE,
                or the fastest that is present.
            **settings: The defaults of every call, which a keyword of `invoke` overrides:

                - `max_tokens` (256): where free text is cut off, and where structured output starts
                  to close.
                - `temperature` (0.0): 0 decodes greedily. The checkpoint's own sampling settings
                  are ignored.
                - `seed` (0): seeds the sampling.
                - `deadline` (None): the seconds after which a call raises `ModelError`. None sets
                  no limit.

        Returns:
            The chat model. Threads may share it, and their calls run one at a time.

        Raises:
            RecgraphError: The model can't be found, downloaded or run here, or has no chat
                template.
        """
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
        """Return this model with tools to call.

        `tool_choice` is "auto" (or None), "none", "any" (or "required"), or the name of the tool
        that must be called. Raise `RecgraphError` for an unknown name.
        """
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
        """Return a runnable that answers with an instance of a pydantic class, or for any other schema a dictionary.

        With `include_raw`, it answers with {"raw", "parsed", "parsing_error"}, and a parsing error
        is not raised.
        """
        parser: Runnable[Any, Any]
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            json_schema = schema.model_json_schema()
            parser = PydanticOutputParser(pydantic_object=schema)
        elif isinstance(schema, dict) and "properties" in schema:
            json_schema = schema
            parser = JsonOutputParser()
        else:
            json_schema = convert_to_json_schema(schema)
            parser = JsonOutputParser()
        chat = self.bind(schema=json_schema)
        if not include_raw:
            return chat | parser
        parse = RunnablePassthrough.assign(
            parsed=lambda output: parser.invoke(output["raw"]),
            parsing_error=lambda _: None,
        )
        fallback = RunnableLambda[dict[str, Any], dict[str, Any]](lambda output: output | {"parsed": None})
        return {"raw": chat} | parse.with_fallbacks([fallback], exception_key="parsing_error")

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        with self.lm.exclusive_use(options.get("deadline") or self.deadline or math.inf):
            message = self._generate_reply(messages, **options)
            # The tool grammar has no room for an answer, so that takes a second reply, unless it is
            # not wanted.
            if options.get("tools") and message.text == DONE_WORD and options.get("answer", True):
                del options["tools"]
                first_usage = message.usage_metadata
                message = self._generate_reply(messages, **options)
                message.usage_metadata = add_usage(first_usage, message.usage_metadata)
        for word in stop or []:
            message.content = message.text.partition(word)[0]
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _generate_reply(
        self,
        messages: list[BaseMessage],
        schema: JsonSchema | None = None,
        tools: Sequence[JsonSchema] = (),
        may_finish: bool = True,
        **options: Any,
    ) -> AIMessage:
        instruction = ""
        matcher = None
        if tools:
            instruction = describe_tools(tools, may_finish)
            matcher = GrammarMatcher(self._vocabulary, tool_grammar(tools, may_finish))
        elif schema:
            instruction = describe_schema(schema)
            matcher = GrammarMatcher(self._vocabulary, json_grammar(schema))
        prompt, prefix_length = self.template.encode(messages, instruction)
        result = generate_tokens(
            self.lm,
            prompt,
            prefix_length,
            matcher,
            max_tokens=options.get("max_tokens", self.max_tokens),
            temperature=options.get("temperature", self.temperature),
            seed=options.get("seed", self.seed),
        )
        if matcher:
            text = self._vocabulary.decode_str(result.tokens)
        else:
            text = self.lm.tokenizer.decode(result.tokens, skip_special_tokens=True)
        message = self._build_message(text, len(prompt), result)
        if tools and result.is_complete and text != DONE_WORD:
            name, _, arguments = text.partition(" {")
            args = json.loads("{" + arguments)
            message.content = ""
            message.tool_calls = [tool_call(name=name, args=args, id=uuid4().hex)]
        return message

    def _build_message(self, text: str, input_tokens: int, result: DecodeResult) -> AIMessage:
        output_tokens = len(result.tokens)
        return AIMessage(
            text,
            usage_metadata={
                "input_tokens": input_tokens,
                "output_tokens": output_tokens,
                "total_tokens": input_tokens + output_tokens,
            },
            response_metadata={
                "model_name": self.lm.name,
                "finish_reason": "stop" if result.is_complete else "length",
                "closed_early": result.is_complete and result.hit_limit,
            },
        )
