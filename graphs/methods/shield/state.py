from typing import Any

from typing_extensions import TypedDict

from ....recsys.fusion import Evidence
from ...state import Answer, Ask, State


class Call(TypedDict):
    id: str
    name: str
    args: dict[str, Any]


class Turn(TypedDict):
    """One round of tool calls."""

    calls: list[Call]
    observations: list[str]
    """What a model is told of each call's result."""


class ShieldState(State):
    calls: list[Call]
    """The calls to make next."""
    turns: list[Turn]
    """The first is the fixed plan; the others are the model's."""
    suggested: list[str]
    """The best finds of the model's own calls."""
    generated: list[str]
    """What a tuned language model expects next, the likeliest first."""


class Gathered(Answer):
    """What fitting takes from a run. It is never stored, and so need not be JSON."""

    ask: Ask
    evidence: Evidence | None
