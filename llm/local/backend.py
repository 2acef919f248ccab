"""The backend for the local model, which orders options by likelihood: a small model can't write a good list."""

import json
import re
from collections.abc import Sequence

from langchain_core.messages import HumanMessage, SystemMessage

from ...core.notes import note
from ..backend import TRUNCATION_FAULT, ModelCall, ModelReply, Prompt
from ..parsing import strip_reasoning
from .chat import LocalChatModel
from .likelihood import Continuation, log_likelihoods

# The examples cost nothing after the first call, since they are a fixed prefix.
_ITEMS = """Each item below is followed by the request that it answers.

Item: Waterproof leather hiking boots
Request: I need shoes for the mountains that keep my feet dry

Item: A gentle comedy about two retired sisters who open a bookshop
Request: Something funny to watch, but nothing violent

Item:"""
_REQUEST = "\nRequest:"
_NOBODY = "Recommend something."
_ANSWER = "I recommend:"
_OPTION_TOKENS = 96
_SENTENCES = re.compile(r".*(?:[^\d\s][.!?](?=\s|\Z)|\S(?=\n))", re.DOTALL)


class LocalBackend:
    def __init__(self, name: str, chat: LocalChatModel, deadline: float) -> None:
        self.name = name
        self.chat = chat
        self.deadline = deadline
        self.identity = json.dumps([name, chat.lm.version, chat.temperature, _ITEMS, _REQUEST, _NOBODY, _ANSWER])

    def complete(self, call: ModelCall) -> ModelReply:
        message = self.chat.invoke(
            [SystemMessage(call.prompt.system), HumanMessage(call.prompt.user), *call.turns],
            schema=call.schema,
            tools=call.tools,
            may_finish=not call.must_call,
            answer=False,
            max_tokens=call.max_tokens,
            temperature=0.7 if call.attempt else self.chat.temperature,
            seed=call.seed * 1009 + call.attempt,
            deadline=self.deadline,
        )
        assert message.usage_metadata
        guided = call.schema or call.tools
        reply = ModelReply(
            message.text if guided else strip_reasoning(message.text),
            message.tool_calls,
            input_tokens=message.usage_metadata["input_tokens"],
            output_tokens=message.usage_metadata["output_tokens"],
        )
        shortened = message.response_metadata["closed_early"]
        if message.response_metadata["finish_reason"] == "length":
            if not guided and (sentences := _SENTENCES.match(reply.text)):
                reply.text, shortened = sentences[0], True
            else:
                reply.fault = TRUNCATION_FAULT
        if shortened:
            text = f"{self.name} reached its limit of {call.max_tokens} tokens, so its reply was ended early."
            reply.notes.append(note("clipped_reply", text))
        return reply

    def score(self, prompt: Prompt, options: Sequence[str], query: str) -> ModelReply:
        reply = ModelReply()
        with self.chat.lm.exclusive_use(self.deadline):
            tokens = [self.chat.template.encode_text(f" {option}") for option in options]
            if long := sum(len(option) > _OPTION_TOKENS for option in tokens):
                text = f"{self.name} read only the first {_OPTION_TOKENS} tokens of {long} of the options."
                reply.notes.append(note("clipped_option", text))
            tokens = [option[:_OPTION_TOKENS] for option in tokens]
            if query.strip():
                reply.scores = self._of_query(query, tokens, reply)
            else:
                # Pointwise mutual information: what the prompt adds to an option's likelihood. The likelihood
                # itself would favour short and famous options, whoever asks.
                given = self._of_options(prompt, tokens, reply)
                prior = self._of_options(Prompt(prompt.system, _NOBODY), tokens, reply)
                reply.scores = [one - other for one, other in zip(given, prior, strict=True)]
        return reply

    def _of_query(self, query: str, options: list[list[int]], reply: ModelReply) -> list[float]:
        """The caller's prompt is left out: it quotes the query, which the model would then merely copy."""
        encode = self.chat.template.encode_text
        opening, bridge, request = encode(_ITEMS), encode(_REQUEST), encode(" " + " ".join(query.split()))
        if (start := self.chat.lm.tokenizer.bos_token_id) in self.chat.lm.tokenizer.encode(""):
            opening = [start, *opening]
        return self._run(opening, len(opening), [Continuation(option + bridge, request) for option in options], reply)

    def _of_options(self, prompt: Prompt, options: list[list[int]], reply: ModelReply) -> list[float]:
        tokens, fixed = self.chat.template.encode([SystemMessage(prompt.system), HumanMessage(prompt.user)])
        tokens += self.chat.template.encode_text(_ANSWER)
        return self._run(tokens[:-1], fixed, [Continuation(tokens[-1:], option) for option in options], reply)

    def _run(self, prompt: list[int], fixed: int, continuations: list[Continuation], reply: ModelReply) -> list[float]:
        reply.input_tokens += len(prompt) + sum(len(each.input_ids) for each in continuations)
        return log_likelihoods(self.chat.lm, prompt, continuations, fixed)
