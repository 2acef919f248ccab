"""The four things that graphs ask of a model: text, a typed answer, tool calls and an ordering."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from langchain_core.messages import BaseMessage, ToolCall
from pydantic import BaseModel

from ..core.notes import Note, note
from .backend import Backend, LikelihoodScorer, ModelCall, ModelReply, Prompt, Usage
from .cache import SqlReplyCache
from .ordering import (
    Ordering,
    borda_merge,
    build_review_call,
    collapse_whitespace,
    fallback_ordering,
    listwise_prompt,
    listwise_schema,
    ordering_from_scores,
    parse_listwise_reply,
    parse_review_reply,
)
from .parsing import UnusableReply, extract_json_object, validate_and_truncate
from .usage import sum_usage

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = ["Model", "Prompt", "Usage"]

T = TypeVar("T", bound=BaseModel)
R = TypeVar("R")

# The token budget of a listwise reply.
_LIST_OVERHEAD_TOKENS = 16
_TOKENS_PER_OPTION = 4
_TOKENS_PER_EXPLAINED_OPTION = 48


class Model:
    """A language model as one graph step uses it, as `run.model`. It is cheap to construct.

    Its four calls, `text`, `typed`, `tool_calls` and `order`, work with any provider. An unusable
    reply never raises, and is not cached. A model that can't be reached or refuses the call raises
    `ModelError`.

    Attributes:
        backend: The provider's backend, which is shared between steps.
        usage: The calls, tokens and cost so far. A reply from the cache adds nothing.
        notes: What the user should know of the replies so far, such as that one was unusable.
    """

    def __init__(
        self,
        backend: Backend,
        *,
        seed: int,
        cache: SqlReplyCache | None,
        owner: str,
    ) -> None:
        """Start with no usage and no notes.

        Args:
            backend: The model to call.
            seed: Seeds the shuffles of `order`, and a local model's sampling.
            cache: Where replies are stored and looked up. With None, every call reaches the model.
            owner: The tag of this model's replies in the cache, by which they are counted and
                erased.
        """
        self.backend = backend
        self.usage = Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)
        self.notes: list[Note] = []
        self._seed = seed
        self._cache = cache
        self._owner = owner

    @property
    def is_local(self) -> bool:
        """Whether the model runs in this process, and so orders options by likelihood."""
        return isinstance(self.backend, LikelihoodScorer)

    @property
    def is_small(self) -> bool:
        """Whether it is a local model of under 3 billion parameters, which gets short prompts and few steps."""
        return self.is_local and getattr(self.backend, "is_small", True)

    def text(self, prompt: Prompt, *, max_tokens: int, attempt: int = 0) -> str | None:
        """Ask for free text.

        Args:
            prompt: The fixed system message, and the user message.
            max_tokens: The reply's token limit. A local model that reaches it ends at its last
                whole sentence. A hosted one would be cut off, so it may write
                `2 * max_tokens + 128`. Any other LangChain model keeps its own limit.
            attempt: How many times this question was asked before. A later attempt doesn't get an
                earlier one's cached reply, and samples more freely where the provider allows.

        Returns:
            The text, without `<think>` blocks or a code fence around it. None if the reply was
            blank, cut off or a refusal, which `notes` then says.

        Raises:
            ModelError: The model can't be reached, refuses the call or misses the deadline.
        """
        call = ModelCall(prompt, max_tokens, self._seed, attempt)
        return self._complete_or_note(call, _require_text)

    def typed(
        self,
        prompt: Prompt,
        schema: type[T],
        *,
        max_tokens: int,
        attempt: int = 0,
    ) -> T | None:
        """Ask for an instance of a pydantic model.

        Args:
            prompt: The fixed system message, and the user message. The JSON format is explained for
                you.
            schema: The class of the answer. The model is shown its fields' names and descriptions.
            max_tokens: The reply's token limit. A local model that reaches it closes whatever is
                open, so that the JSON still parses. Other models treat it as in `text`.
            attempt: How many times this question was asked before. A later attempt doesn't get an
                earlier one's cached reply, and samples more freely where the provider allows.

        Returns:
            The validated answer. A string or list that exceeds its field's `max_length` is
            truncated, with a note. None if the reply held no whole JSON object that fits the
            schema, which `notes` then says.

        Raises:
            ModelError: The model can't be reached, refuses the call or misses the deadline, or a
                local model can't be held to the schema.
        """

        def parse(reply: ModelReply) -> T:
            return self._validate(extract_json_object(_require_text(reply)), schema)

        json_schema = json.loads(_dump_json_schema(schema))
        call = ModelCall(prompt, max_tokens, self._seed, attempt, json_schema)
        return self._complete_or_note(call, parse)

    def tool_calls(
        self,
        prompt: Prompt,
        tools: Sequence["BaseTool"],
        *,
        turns: Sequence[BaseMessage] = (),
        must_call: bool = False,
        max_tokens: int,
    ) -> list[ToolCall]:
        """Ask which tools to call next. The tools are not run.

        Args:
            prompt: The fixed system message, and the user message.
            tools: The LangChain tools to choose from. With none, the model is not called.
            turns: The earlier `AIMessage`s, each followed by its `ToolMessage`s.
            must_call: Whether a reply that calls no tool is unusable. A local model is then forced
                to call one.
            max_tokens: The reply's token limit, as in `typed`.

        Returns:
            The calls, of which a local model makes at most one. A call to an unknown tool, or whose
            arguments don't fit the tool's pydantic schema, is dropped with a note. The list is
            empty if the model is finished, or if its reply was unusable, which `notes` then says.

        Raises:
            ModelError: The model can't be reached, refuses the call or misses the deadline, or a
                local model can't be held to a tool's schema.
        """
        # Imported late: it loads LangChain's tracing, which takes most of a second.
        from langchain_core.utils.function_calling import convert_to_openai_tool

        if not tools:
            return []
        specs = [convert_to_openai_tool(tool) for tool in tools]
        call = ModelCall(prompt, max_tokens, self._seed, tools=specs, turns=turns, must_call=must_call)
        tools_by_name = {tool.name: tool for tool in tools}
        parse = partial(self._parse_tool_calls, tools_by_name, must_call)
        return self._complete_or_note(call, parse) or []

    def order(
        self,
        prompt: Prompt,
        options: Sequence[str],
        *,
        query: str = "",
        explain: bool = False,
        attempt: int = 0,
        rounds: int = 1,
        baselines: Sequence[str] = (),
    ) -> Ordering:
        """Rank options, best first.

        A hosted model ranks listwise: it sees the options shuffled and numbered, and writes their
        numbers in order. A local model scores each option by likelihood, apart from the others, so
        it gives no reasons and ignores `attempt` and `rounds`.

        Args:
            prompt: The fixed system message, and what is known of the user. The options are added
                for you.
            options: A text for each thing to rank. Each is collapsed to one line.
            query: The user's request. A listwise model sees it after the prompt, unless the prompt
                quotes it. Given a query, a local model reads only that and the options; given none,
                it reads `prompt`.
            explain: Whether to ask for a sentence on why each option suits the user.
            attempt: How many times this question was asked before. A later attempt gets another
                shuffle, and samples more freely where the provider allows.
            rounds: How many shuffles to ask over, at one call each. The lists are merged by
                `borda_merge`.
            baselines: Stand-ins for `prompt.user` that describe nobody in particular. With no
                query, a local model subtracts each option's likelihood after them; and if `prompt`
                has no system message, it reads the options as continuing that text. Their scores
                are kept in memory, so they must hold nothing about a user.

        Returns:
            An ordering whose `positions` hold every index of `options` once. Repairs go to its
            `faults`, not to `notes`. If no reply could be used, it keeps the order of `options`,
            and its `usable` is false.

        Raises:
            ValueError: `rounds` is below 1.
            ModelError: The model can't be reached, refuses the call or misses the deadline.
        """
        if rounds < 1:
            raise ValueError(f"rounds is {rounds}; it must be 1 or more.")
        lines = [collapse_whitespace(option) for option in options]
        if not lines or (len(lines) == 1 and not explain):
            return Ordering(list(range(len(lines))))
        if isinstance(self.backend, LikelihoodScorer):
            return self._order_by_likelihood(self.backend, prompt, lines, query, baselines)
        orderings = [
            self._order_listwise(prompt, lines, query, explain, attempt, round_index) for round_index in range(rounds)
        ]
        return borda_merge(orderings)

    def _order_by_likelihood(
        self,
        scorer: LikelihoodScorer,
        prompt: Prompt,
        lines: list[str],
        query: str,
        baselines: Sequence[str],
    ) -> Ordering:
        distinct = sorted(set(lines))  # so that the same options in another order are the same question
        send = partial(scorer.score, prompt, distinct, query, baselines)
        score_indices = [distinct.index(line) for line in lines]
        parse = partial(ordering_from_scores, score_indices=score_indices)
        try:
            return self._send_with_cache([asdict(prompt), distinct, query, list(baselines)], send, parse)
        except UnusableReply as fault:
            return fallback_ordering(len(lines), str(fault))

    def _order_listwise(
        self,
        prompt: Prompt,
        lines: list[str],
        query: str,
        explain: bool,
        attempt: int,
        round_index: int,
    ) -> Ordering:
        # A string seed goes through SHA-512, so the shuffle is the same in every process and
        # differs between cases.
        shuffle_seed = json.dumps([self._seed, attempt, round_index, prompt.user, query, lines])
        shown = list(range(len(lines)))
        random.Random(shuffle_seed).shuffle(shown)
        shuffled_lines = [lines[position] for position in shown]
        ranking_prompt = listwise_prompt(prompt, shuffled_lines, query, explain)
        tokens_per_option = _TOKENS_PER_EXPLAINED_OPTION if explain else _TOKENS_PER_OPTION
        max_tokens = _LIST_OVERHEAD_TOKENS + len(lines) * tokens_per_option
        call = ModelCall(ranking_prompt, max_tokens, self._seed, attempt, listwise_schema(explain))
        try:
            return self._complete(call, partial(parse_listwise_reply, shown=shown))
        except UnusableReply as fault:
            return fallback_ordering(len(lines), str(fault))

    def review(
        self, prompt: Prompt, options: Sequence[str], *, query: str, depth: int, reason_count: int = 0
    ) -> Ordering:
        """Rank options listwise as `order` does, but let the model reject some, or say that none fits.

        It is asked for the best `depth` options, and for a reason for each of the first `reason_count`.
        """
        call, shown = build_review_call(prompt, options, query, depth, reason_count, self._seed)
        try:
            return self._complete(call, partial(parse_review_reply, shown=shown, depth=depth))
        except UnusableReply as fault:
            return fallback_ordering(len(options), str(fault))

    def _complete_or_note(self, call: ModelCall, parse: Callable[[ModelReply], R]) -> R | None:
        """Return the parsed reply, or add a note and return None if it is unusable."""
        try:
            return self._complete(call, parse)
        except UnusableReply as fault:
            self._note_unusable(fault)
            return None

    def _complete(self, call: ModelCall, parse: Callable[[ModelReply], R]) -> R:
        send = partial(self.backend.complete, call)
        return self._send_with_cache(_build_call_key(call), send, parse)

    def _send_with_cache(
        self,
        call_key: object,
        send: Callable[[], ModelReply],
        parse: Callable[[ModelReply], R],
    ) -> R:
        """Parse the cached reply or a new one.

        A reply that `parse` refuses is not cached, so a rerun asks again.
        """
        key = [self.backend.identity, call_key]
        if self._cache:
            cached = self._cache.get(self._owner, key)
            if cached:
                self._add_notes(cached.notes)
                return parse(cached)
        reply = send()
        self.add_usage(reply.usage())
        self._add_notes(reply.notes)
        answer = parse(reply)
        if self._cache:
            self._cache.put(self._owner, key, reply)
        return answer

    def add_usage(self, usage: Mapping[str, Any]) -> None:
        """Count more calls in this model's usage."""
        self.usage.update(cast(Usage, sum_usage([self.usage, usage])))

    def _validate(self, data: dict[str, object], schema: type[T]) -> T:
        """Return `data` as `schema`.

        Values that are too long are truncated in `data` too, with a note.
        """
        answer, truncated_fields = validate_and_truncate(data, schema)
        if truncated_fields:
            names = ", ".join(truncated_fields)
            message = f"{self.backend.name} wrote too much for {names}; the rest was dropped."
            self._add_notes([note("clipped_reply", message)])
        return answer

    def _parse_tool_calls(
        self,
        tools: dict[str, "BaseTool"],
        must_call: bool,
        reply: ModelReply,
    ) -> list[ToolCall]:
        """Return the valid calls and note the faults. Raise the first fault if no call is valid."""
        if not reply.tool_calls:
            _require_text(reply)
            if must_call:
                raise UnusableReply("called no tool")
        valid_calls = []
        faults = []
        if reply.fault:
            faults.append(UnusableReply(reply.fault))
        # Validation truncates arguments in place, and the cache must get the reply as it came.
        for call in deepcopy(reply.tool_calls):
            try:
                if call["name"] not in tools:
                    raise UnusableReply(f"called the unknown tool {call['name'][:40]!r}")
                schema = tools[call["name"]].tool_call_schema
                if isinstance(schema, type) and issubclass(schema, BaseModel):
                    self._validate(call["args"], schema)
                valid_calls.append(call)
            except UnusableReply as error:
                faults.append(error)
        if faults and not valid_calls:
            raise faults[0]
        for fault in faults:
            self._note_unusable(fault)
        return valid_calls

    def _note_unusable(self, fault: UnusableReply) -> None:
        self.notes.append(note("unusable_reply", f"The reply of {self.backend.name} {fault}."))

    def _add_notes(self, notes: Sequence[Note]) -> None:
        self.notes += [new_note for new_note in notes if new_note not in self.notes]


def _build_call_key(call: ModelCall) -> list[object]:
    """Return a call's part of the cache key.

    The ids of messages and tool calls are random, so they stay out.
    """
    turns = []
    for turn in call.turns:
        tool_calls = getattr(turn, "tool_calls", [])
        names_and_args = [[tool_call["name"], tool_call["args"]] for tool_call in tool_calls]
        turns.append([turn.type, turn.content, names_and_args])
    fields = vars(call) | {"prompt": vars(call.prompt), "turns": ()}
    if not call.must_call:
        del fields["must_call"]  # stored replies' keys lack it
    return [fields, turns]


@lru_cache(maxsize=64)
def _dump_json_schema(schema: type[BaseModel]) -> str:
    return json.dumps(schema.model_json_schema())


def _require_text(reply: ModelReply) -> str:
    """Return the reply's text.

    Raise `UnusableReply` if it is blank, or the provider reported a fault.
    """
    if reply.fault or not reply.text:
        raise UnusableReply(reply.fault or "was blank")
    return reply.text
