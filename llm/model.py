"""The four things that graphs ask of a model: text, a typed answer, tool calls and an ordering."""

import json
import random
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import asdict
from functools import lru_cache, partial
from typing import TYPE_CHECKING, TypeVar

from langchain_core.messages import BaseMessage, ToolCall
from pydantic import BaseModel

from ..core.notes import Note, note
from .backend import Backend, LikelihoodScorer, ModelCall, ModelReply, Prompt, Usage
from .cache import SqlReplyCache
from .ordering import (
    Ordering,
    borda_merge,
    collapse_whitespace,
    fallback_ordering,
    listwise_prompt,
    listwise_schema,
    ordering_from_scores,
    parse_listwise_reply,
)
from .parsing import UnusableReply, extract_json_object, validate_and_truncate

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

__all__ = ["Backend", "Model", "Note", "Ordering", "Prompt", "Usage", "borda_merge"]

T = TypeVar("T", bound=BaseModel)
R = TypeVar("R")


class Model:
    """A backend as one graph step uses it. Cheap to construct; it accumulates `usage` and `notes`.

    An unusable reply never raises. A model that can't be reached or refuses the call raises `ModelError`.
    `attempt` numbers the tries of one question: a later try bypasses the cached reply and samples more freely.
    """

    def __init__(self, backend: Backend, *, seed: int, cache: SqlReplyCache | None, owner: str) -> None:
        self.backend = backend
        self.usage = Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)
        self.notes: list[Note] = []
        self._seed = seed
        self._cache = cache
        self._owner = owner

    @property
    def is_local(self) -> bool:
        return isinstance(self.backend, LikelihoodScorer)

    def text(self, prompt: Prompt, *, max_tokens: int, attempt: int = 0) -> str | None:
        return self._noting(ModelCall(prompt, max_tokens, self._seed, attempt), _whole_text)

    def typed(self, prompt: Prompt, schema: type[T], *, max_tokens: int, attempt: int = 0) -> T | None:
        call = ModelCall(prompt, max_tokens, self._seed, attempt, json.loads(_json_schema(schema)))
        return self._noting(call, lambda reply: self._fit(extract_json_object(_whole_text(reply)), schema))

    def tool_calls(
        self,
        prompt: Prompt,
        tools: Sequence["BaseTool"],
        *,
        turns: Sequence[BaseMessage] = (),
        must_call: bool = False,
        max_tokens: int,
    ) -> list[ToolCall]:
        """The next calls, with checked arguments, or none when the model is finished.

        `turns` holds the earlier `AIMessage`s, each followed by its `ToolMessage`s.
        """
        # Imported late: it loads LangChain's tracing, which takes most of a second.
        from langchain_core.utils.function_calling import convert_to_openai_tool

        if not tools:
            return []
        described = [convert_to_openai_tool(tool) for tool in tools]
        call = ModelCall(prompt, max_tokens, self._seed, tools=described, turns=turns, must_call=must_call)
        return self._noting(call, partial(self._valid_calls, {tool.name: tool for tool in tools}, must_call)) or []

    def order(
        self,
        prompt: Prompt,
        options: Sequence[str],
        *,
        query: str = "",
        explain: bool = False,
        attempt: int = 0,
        rounds: int = 1,
    ) -> Ordering:
        """Order the options, best first. Repairs go to the result's `faults`, not to `notes`.

        A listwise model sees the options shuffled, `rounds` times, and its lists are merged by `borda`.
        A local model scores each option apart from the others, so it needs one round and gives no reasons.
        With `query`, it reads only that and the options; without, it reads `prompt`.
        """
        if rounds < 1:
            raise ValueError(f"rounds is {rounds}; it must be 1 or more.")
        lines = [collapse_whitespace(option) for option in options]
        if len(lines) < (1 if explain else 2):
            return Ordering(list(range(len(lines))))
        if not isinstance(self.backend, LikelihoodScorer):
            return borda_merge([self._list(prompt, lines, query, explain, attempt, turn) for turn in range(rounds)])
        distinct = sorted(set(lines))  # so that the same options in another order are the same question
        score = partial(self.backend.score, prompt, distinct, query)
        try:
            read = partial(ordering_from_scores, places=[distinct.index(line) for line in lines])
            return self._ask([asdict(prompt), distinct, query], score, read)
        except UnusableReply as fault:
            return fallback_ordering(len(lines), str(fault))

    def _list(self, prompt: Prompt, lines: list[str], query: str, explain: bool, attempt: int, turn: int) -> Ordering:
        shown = list(range(len(lines)))
        # A string seed goes through SHA-512, so the shuffle is the same in every process and differs between cases.
        random.Random(json.dumps([self._seed, attempt, turn, prompt.user, query, lines])).shuffle(shown)
        listing = listwise_prompt(prompt, [lines[position] for position in shown], query, explain)
        max_tokens = 16 + len(lines) * (48 if explain else 4)
        try:
            call = ModelCall(listing, max_tokens, self._seed, attempt, listwise_schema(explain))
            return self._complete(call, partial(parse_listwise_reply, shown=shown))
        except UnusableReply as fault:
            return fallback_ordering(len(lines), str(fault))

    def _noting(self, call: ModelCall, read: Callable[[ModelReply], R]) -> R | None:
        try:
            return self._complete(call, read)
        except UnusableReply as fault:
            self._note_unusable(fault)
            return None

    def _complete(self, call: ModelCall, read: Callable[[ModelReply], R]) -> R:
        # The ids of messages and tool calls are random, so they stay out of the key.
        turns = [
            [turn.type, turn.content, [[c["name"], c["args"]] for c in getattr(turn, "tool_calls", [])]]
            for turn in call.turns
        ]
        question = vars(call) | {"prompt": vars(call.prompt), "turns": ()}
        if not call.must_call:
            del question["must_call"]  # stored replies' keys lack it
        return self._ask([question, turns], partial(self.backend.complete, call), read)

    def _ask(self, question: object, send: Callable[[], ModelReply], read: Callable[[ModelReply], R]) -> R:
        """Read the cached reply or a new one. A reply that `read` refuses is not cached, so a rerun asks again."""
        key = [self.backend.identity, question]
        if self._cache and (cached := self._cache.get(self._owner, key)):
            self._add_notes(cached.notes)
            return read(cached)
        reply = send()
        self.usage["calls"] += 1
        self.usage["input_tokens"] += reply.input_tokens
        self.usage["output_tokens"] += reply.output_tokens
        self.usage["cost_usd"] += reply.cost_usd
        self._add_notes(reply.notes)
        answer = read(reply)
        if self._cache:
            self._cache.put(self._owner, key, reply)
        return answer

    def _fit(self, data: dict[str, object], schema: type[T]) -> T:
        answer, clipped = validate_and_truncate(data, schema)
        if clipped:
            message = f"{self.backend.name} wrote too much for {', '.join(clipped)}; the rest was dropped."
            self._add_notes([note("clipped_reply", message)])
        return answer

    def _valid_calls(self, tools: dict[str, "BaseTool"], must_call: bool, reply: ModelReply) -> list[ToolCall]:
        if not reply.tool_calls:
            _whole_text(reply)
            if must_call:
                raise UnusableReply("called no tool")
        calls, faults = [], [UnusableReply(reply.fault)] if reply.fault else []
        for call in deepcopy(reply.tool_calls):
            try:
                if call["name"] not in tools:
                    raise UnusableReply(f"called the unknown tool {call['name'][:40]!r}")
                schema = tools[call["name"]].tool_call_schema
                if isinstance(schema, type) and issubclass(schema, BaseModel):
                    self._fit(call["args"], schema)
                calls.append(call)
            except UnusableReply as fault:
                faults.append(fault)
        if faults and not calls:
            raise faults[0]
        for dropped in faults:
            self._note_unusable(dropped)
        return calls

    def _note_unusable(self, fault: UnusableReply) -> None:
        self.notes.append(note("unusable_reply", f"The reply of {self.backend.name} {fault}."))

    def _add_notes(self, notes: Sequence[Note]) -> None:
        self.notes += [new for new in notes if new not in self.notes]


@lru_cache(maxsize=64)
def _json_schema(schema: type[BaseModel]) -> str:
    return json.dumps(schema.model_json_schema())


def _whole_text(reply: ModelReply) -> str:
    if reply.fault or not reply.text:
        raise UnusableReply(reply.fault or "was blank")
    return reply.text
