"""What `Model` asks of a provider, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypedDict, runtime_checkable

from langchain_core.messages import BaseMessage, ToolCall

from ..core.notes import Note

TRUNCATION_FAULT = "was cut off at the token limit"


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float


@dataclass(frozen=True)
class Prompt:
    system: str
    """The fixed part. It is cached across users, so it must hold nothing about one."""
    user: str


@dataclass(frozen=True)
class ModelCall:
    prompt: Prompt
    max_tokens: int
    seed: int
    attempt: int = 0
    schema: dict[str, Any] | None = None
    """The JSON schema of a typed answer."""
    tools: Sequence[dict[str, Any]] = ()
    """Tools in OpenAI's function format."""
    turns: Sequence[BaseMessage] = ()
    must_call: bool = False
    """A local model is then held to a tool call. A hosted one is not: some refuse the setting while they think."""


@dataclass
class ModelReply:
    text: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    fault: str = ""
    """What the provider reported to be wrong, worded to follow "The reply"."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    notes: list[Note] = field(default_factory=list)


class Backend(Protocol):
    """One model, shared between threads."""

    name: str
    identity: str
    """Everything besides the call that decides a reply, for the cache key. It holds no secret."""

    def complete(self, call: ModelCall) -> ModelReply: ...


@runtime_checkable
class LikelihoodScorer(Protocol):
    """A backend that orders options by likelihood instead of writing a list."""

    def score(self, prompt: Prompt, options: Sequence[str], query: str) -> ModelReply: ...
