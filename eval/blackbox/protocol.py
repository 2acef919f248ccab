"""What a black box is asked, and what is made of its answer."""

from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ...core.errors import RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...llm.cache import SqliteReplyCache

FAULT_DESCRIPTIONS = {
    "failed": "calls failed",
    "timed_out": "calls timed out",
    "repeated": "items had been shown or liked before",
    "unknown": "items are not in the catalogue",
    "too_few": "lists were short",
    "unusable_reply": "replies of the agents' model were unusable",
}


@dataclass(frozen=True)
class BlackBoxRequest:
    history: Sequence[str]
    shown: Sequence[str]
    k: int


@dataclass
class BlackBoxResponse:
    items: list[str] = field(default_factory=list)
    usage: dict[str, float] = field(default_factory=dict)
    fault: str | None = None
    reason: str = ""
    notes: list[str] = field(default_factory=list)
    """The codes of the recommender's own."""


@dataclass(frozen=True)
class Endpoint:
    recommender: str
    """A method, chat, module:object or a URL."""
    rate: float | None
    deadline: float


RecommenderCall = Callable[[BlackBoxRequest, Context], BlackBoxResponse]
"""One page for one user. A recommender that pays a model keeps its replies in the private space of the context."""


class BlackBox(Protocol):
    def __call__(self, asks: Sequence[BlackBoxRequest], replies: SqliteReplyCache, /) -> list[BlackBoxResponse]:
        """A whole round at once. `replies` is for a box that pays a model."""


def extract_item_ids(answer: Any) -> list[str]:
    """From ids, or items with an `id`, in a list or under `items`."""
    items: Any = answer.get("items") if isinstance(answer, Mapping) else answer
    items = items.tolist() if hasattr(items, "tolist") else items
    if isinstance(items, list | tuple):
        ids = [item.get("id") if isinstance(item, Mapping) else item for item in items]
        if all(isinstance(own, str) or hasattr(own, "__index__") for own in ids):
            return [str(own) for own in ids]
    raise RecgraphError(f'it returned {truncate(repr(answer), 80)}, not a list of ids or {{"items": [...]}}')


def filter_usable_items(
    answer: BlackBoxResponse, ask: BlackBoxRequest, catalogue: Container[str]
) -> tuple[list[str], dict[str, int]]:
    """The new catalogue items among its first k, and how often it did what it shouldn't."""
    if answer.fault:
        return [], {answer.fault: 1}
    shown: list[str] = []
    faults, seen = Counter(too_few=int(len(answer.items) < ask.k)), {*ask.history, *ask.shown}
    for item in answer.items[: ask.k]:
        if item not in catalogue:
            faults["unknown"] += 1
        elif item in seen or item in shown:
            faults["repeated"] += 1
        else:
            shown.append(item)
    return shown, dict(+faults)
