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
    """The ids of the user's likes, oldest first."""
    shown: Sequence[str]
    """The ids of the other items that must not be shown again."""
    k: int


@dataclass
class BlackBoxResponse:
    items: list[str] = field(default_factory=list)
    usage: dict[str, float] = field(default_factory=dict)
    fault: str | None = None
    """One of `FAULT_DESCRIPTIONS`, if the call gave no list."""
    reason: str = ""
    """The fault's cause, as a clause for a message."""
    notes: list[str] = field(default_factory=list)
    """The codes of the recommender's own notes."""
    traceback: str = ""
    """That of the error, if the recommender is a function and raised one."""


@dataclass(frozen=True)
class Endpoint:
    recommender: str
    """A method, chat, module:object or a URL."""
    rate: float | None
    """The most calls a second to an outside recommender. None sets no limit."""
    deadline: float
    """Seconds for one call to it, retries included."""


RecommenderCall = Callable[[BlackBoxRequest, Context], BlackBoxResponse]
"""Returns one page for one user. A recommender that pays a model keeps its replies in the context's private space."""


class BlackBox(Protocol):
    def __call__(self, requests: Sequence[BlackBoxRequest], replies: SqliteReplyCache, /) -> list[BlackBoxResponse]:
        """Answer a whole round at once. `replies` is for a black box that pays a model."""


def extract_item_ids(output: Any) -> list[str]:
    """Return the ids in a recommender's output: ids or items with an `id`, in a list or under `items`.

    Raises:
        RecgraphError: The output has another shape.
    """
    items = output
    if isinstance(items, Mapping):
        items = items.get("items")
    if hasattr(items, "tolist"):
        items = items.tolist()
    if isinstance(items, list | tuple):
        ids = [item.get("id") if isinstance(item, Mapping) else item for item in items]
        if all(isinstance(item_id, str) or hasattr(item_id, "__index__") for item_id in ids):
            return [str(item_id) for item_id in ids]
    raise RecgraphError(f'it returned {truncate(repr(output), 80)}, not a list of ids or {{"items": [...]}}')


def filter_usable_items(
    response: BlackBoxResponse, request: BlackBoxRequest, catalog_ids: Container[str]
) -> tuple[list[str], dict[str, int]]:
    """Return the new catalogue items among a response's first k, and its count of each kind of fault."""
    if response.fault:
        return [], {response.fault: 1}
    usable: list[str] = []
    faults: Counter[str] = Counter()
    if len(response.items) < request.k:
        faults["too_few"] = 1
    seen = {*request.history, *request.shown}
    for item in response.items[: request.k]:
        if item not in catalog_ids:
            faults["unknown"] += 1
        elif item in seen or item in usable:
            faults["repeated"] += 1
        else:
            usable.append(item)
    return usable, dict(faults)
