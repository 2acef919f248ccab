"""The protocol between `Model` and a provider's backend, with its call and reply types."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, Protocol, TypedDict, runtime_checkable

from langchain_core.messages import BaseMessage, ToolCall

from ..core.notes import Note
from .usage import count_unknown_calls

TRUNCATION_FAULT = "was cut off at the token limit"
NO_STREAM_TAG = "nostream"
"""Keeps a call's reply out of LangGraph's `messages` stream, where a user would see it before code has checked it."""
RETRY_TEMPERATURE = 0.7
"""The temperature of a call whose `attempt` is above 0."""


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float
    unpriced_calls: NotRequired[int]
    unmetered_calls: NotRequired[int]


@dataclass(frozen=True)
class Prompt:
    """A system message and a user message."""

    system: str
    """The fixed part. It is cached across users, so it must hold nothing about one."""
    user: str
    """The part that changes from call to call."""


@dataclass(frozen=True)
class ModelCall:
    """One request to a backend. Its fields, with their names, are part of the reply cache's key."""

    prompt: Prompt
    max_tokens: int
    seed: int
    attempt: int = 0
    """How many times this question was asked before."""
    schema: dict[str, Any] | None = None
    """The JSON schema of a typed answer."""
    tools: Sequence[dict[str, Any]] = ()
    """Tools in OpenAI's function format."""
    turns: Sequence[BaseMessage] = ()
    """The messages that follow the prompt: earlier tool calls and their results."""
    must_call: bool = False
    """Whether a local model is forced to call a tool.

    A hosted one never is, since some refuse that setting while they reason.
    """


@dataclass
class ModelReply:
    """A backend's reply, with what it cost. The reply cache stores it as JSON."""

    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    """One score for each option, from `LikelihoodScorer.score`."""
    fault: str = ""
    """What the provider reported to be wrong, worded to follow "The reply"."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    notes: list[Note] = field(default_factory=list)

    def usage(self) -> dict[str, float]:
        """Return what this one call used, and whether its cost or its tokens are unknown."""
        known = {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens, "cost_usd": self.cost_usd}
        return {"calls": 1, **known, **count_unknown_calls([note["code"] for note in self.notes])}


class Backend(Protocol):
    """One model, shared between threads."""

    name: str
    identity: str
    """Everything besides the call that decides a reply, for the cache key. It holds no secret."""

    def complete(self, call: ModelCall) -> ModelReply:
        """Return the model's reply.

        Raise `ModelError` if it can't be reached or refuses the call.
        """


@runtime_checkable
class LikelihoodScorer(Protocol):
    """A backend that orders options by likelihood instead of writing a list."""

    def score(self, prompt: Prompt, options: Sequence[str], query: str, baselines: Sequence[str] = ()) -> ModelReply:
        """Return a reply with a score for each option, where higher is better.

        `query` may be empty. `baselines` are as in `Model.order`.
        """
