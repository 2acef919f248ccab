"""The backend for the local model, which orders options by likelihood: a small model can't write a good list."""

import json
import re
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from langchain_core.messages import HumanMessage, SystemMessage

from ...core.neural.causal_lm import CausalLM
from ...core.notes import note
from ..backend import NO_STREAM_TAG, RETRY_TEMPERATURE, TRUNCATION_FAULT, ModelCall, ModelReply, Prompt
from ..parsing import strip_reasoning
from .baseline_cache import BaselineCache
from .chat import LocalChatModel
from .likelihood import Continuation, log_likelihoods

# The examples cost nothing after the first call, since they are a fixed prefix.
_FEW_SHOT_PREFIX = """Each item below is followed by the request that it answers.

Item: Waterproof leather hiking boots
Request: I need shoes for the mountains that keep my feet dry

Item: A gentle comedy about two retired sisters who open a bookshop
Request: Something funny to watch, but nothing violent

Item:"""
_REQUEST_LABEL = "\nRequest:"
_NEUTRAL_REQUEST = "Recommend something."
_ANSWER_PREFIX = "I recommend:"
_MAX_OPTION_TOKENS = 96
_MIN_CAPABLE_PARAMETERS = 3_000_000_000
_WHOLE_SENTENCES = re.compile(r".*(?:[^\d\s][.!?](?=\s|\Z)|\S(?=\n))", re.DOTALL)
# By model, since a registered one gets a new backend at every step.
_baseline_caches: WeakKeyDictionary[CausalLM, BaselineCache] = WeakKeyDictionary()


class LocalBackend:
    """The backend of `local:` models. It is both a `Backend` and a `LikelihoodScorer`."""

    def __init__(self, name: str, chat: LocalChatModel, deadline: float) -> None:
        """Wrap `chat`. `deadline` is the seconds that one call may take."""
        self.name = name
        self.chat = chat
        self.deadline = deadline
        self.is_small = chat.lm.parameter_count < _MIN_CAPABLE_PARAMETERS
        self._baseline_cache = _baseline_caches.setdefault(chat.lm, BaselineCache())
        scoring_prompts = [_FEW_SHOT_PREFIX, _REQUEST_LABEL, _NEUTRAL_REQUEST, _ANSWER_PREFIX]
        self.identity = json.dumps([name, chat.lm.version, chat.temperature, *scoring_prompts])

    def complete(self, call: ModelCall) -> ModelReply:
        """Generate a reply.

        Free text that reaches the token limit ends at its last whole sentence.
        """
        message = self.chat.invoke(
            [SystemMessage(call.prompt.system), HumanMessage(call.prompt.user), *call.turns],
            {"tags": [NO_STREAM_TAG]},
            schema=call.schema,
            tools=call.tools,
            may_finish=not call.must_call,
            answer=False,
            max_tokens=call.max_tokens,
            temperature=RETRY_TEMPERATURE if call.attempt else self.chat.temperature,
            seed=call.seed * 1009 + call.attempt,
            deadline=self.deadline,
        )
        assert message.usage_metadata
        is_free_text = not (call.schema or call.tools)
        reply = ModelReply(
            strip_reasoning(message.text) if is_free_text else message.text,
            message.tool_calls,
            input_tokens=message.usage_metadata["input_tokens"],
            output_tokens=message.usage_metadata["output_tokens"],
        )
        ended_early = message.response_metadata["closed_early"]
        if message.response_metadata["finish_reason"] == "length":
            sentences = _WHOLE_SENTENCES.match(reply.text) if is_free_text else None
            if sentences:
                reply.text = sentences[0]
                ended_early = True
            else:
                reply.fault = TRUNCATION_FAULT
        if ended_early:
            text = f"{self.name} reached its limit of {call.max_tokens} tokens, so its reply was ended early."
            reply.notes.append(note("clipped_reply", text))
        return reply

    def score(self, prompt: Prompt, options: Sequence[str], query: str, baselines: Sequence[str] = ()) -> ModelReply:
        """Return a reply with a score for each option, of which only the first 96 tokens are read.

        With a query, the score is log P(query | option). With a blank one, it is
        log P(option | prompt) - log P(option | baseline). With no `baselines`, a neutral request
        serves as one.
        """
        reply = ModelReply()
        with self.chat.lm.exclusive_use(self.deadline):
            option_tokens = [self.chat.template.encode_text(f" {option}") for option in options]
            long_count = sum(len(tokens) > _MAX_OPTION_TOKENS for tokens in option_tokens)
            if long_count:
                text = f"{self.name} read only the first {_MAX_OPTION_TOKENS} tokens of {long_count} of the options."
                reply.notes.append(note("clipped_option", text))
            option_tokens = [tokens[:_MAX_OPTION_TOKENS] for tokens in option_tokens]
            if query.strip():
                reply.scores = self._score_query(query, option_tokens, reply)
            else:
                reply.scores = self._score_against_baselines(prompt, baselines, option_tokens, reply)
        return reply

    def _score_against_baselines(
        self, prompt: Prompt, baselines: Sequence[str], options: list[list[int]], reply: ModelReply
    ) -> list[float]:
        """Return what the prompt adds to each option's log-likelihood: their pointwise mutual information.

        The likelihood itself would favour short and famous options, whoever asks.
        """
        is_plain_text = bool(baselines) and not prompt.system
        score_options = self._score_as_continuations if is_plain_text else self._score_as_answers
        baseline_scores = []
        for text in baselines or [_NEUTRAL_REQUEST]:
            baseline = Prompt(prompt.system, text)
            score_missing = partial(score_options, baseline, reply=reply, is_fixed=True)
            key = [is_plain_text, prompt.system, text]
            baseline_scores.append(self._baseline_cache.get_or_score(key, options, score_missing))
        # The least, not the mean: a baseline that happens to name an option, or its sequel, makes it far likelier.
        constants = map(min, zip(*baseline_scores, strict=True))
        scores = score_options(prompt, options, reply, is_fixed=False)
        return [score - constant for score, constant in zip(scores, constants, strict=True)]

    def _score_query(self, query: str, options: list[list[int]], reply: ModelReply) -> list[float]:
        """Return log P(query | option) for each option.

        The caller's prompt is left out: it quotes the query, which the model would then merely
        copy.
        """
        encode = self.chat.template.encode_text
        prefix = self._encode_document(_FEW_SHOT_PREFIX)
        label = encode(_REQUEST_LABEL)
        query_tokens = encode(" " + " ".join(query.split()))
        continuations = [Continuation(option + label, query_tokens) for option in options]
        return self._score_continuations(prefix, len(prefix), continuations, reply)

    def _score_as_continuations(
        self, prompt: Prompt, options: list[list[int]], reply: ModelReply, is_fixed: bool
    ) -> list[float]:
        """Return log P(option | text) for each option, where the text is `prompt.user` with no chat template.

        A prompt that `is_fixed` is the same for every user, so its key-value cache is kept.
        """
        tokens = self._encode_document(prompt.user)
        continuations = [Continuation(tokens[-1:], option) for option in options]
        prefix_length = len(tokens) - 1 if is_fixed else 0
        return self._score_continuations(tokens[:-1], prefix_length, continuations, reply)

    def _encode_document(self, text: str) -> list[int]:
        """Return the tokens of plain text, after the token that starts a document if the model has one."""
        tokens = self.chat.template.encode_text(text)
        tokenizer = self.chat.lm.tokenizer
        if tokenizer.bos_token_id in tokenizer.encode(""):
            return [tokenizer.bos_token_id, *tokens]
        return tokens

    def _score_as_answers(
        self,
        prompt: Prompt,
        options: list[list[int]],
        reply: ModelReply,
        is_fixed: bool,
    ) -> list[float]:
        """Return log P(option | prompt) for each option, as the model's answer to the prompt.

        The key-value cache of the system message is kept, or that of the whole prompt if it `is_fixed`.
        """
        messages = [SystemMessage(prompt.system), HumanMessage(prompt.user)]
        tokens, prefix_length = self.chat.template.encode(messages)
        tokens += self.chat.template.encode_text(_ANSWER_PREFIX)
        if is_fixed:
            prefix_length = len(tokens) - 1
        continuations = [Continuation(tokens[-1:], option) for option in options]
        return self._score_continuations(tokens[:-1], prefix_length, continuations, reply)

    def _score_continuations(
        self,
        prompt: list[int],
        prefix_length: int,
        continuations: list[Continuation],
        reply: ModelReply,
    ) -> list[float]:
        """Return the continuations' log-likelihoods, and add the tokens that were read to `reply`."""
        continuation_tokens = sum(len(continuation.input_ids) for continuation in continuations)
        reply.input_tokens += len(prompt) + continuation_tokens
        return log_likelihoods(self.chat.lm, prompt, continuations, prefix_length)
