"""What a tool can see, and how much of it the tool returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..recsys.engine.base import Engine
from ..recsys.igd.settings import Decoding
from .item_text import get_short_titles

NOTHING_FOUND = "Nothing."


@dataclass(frozen=True)
class ToolContext:
    """The catalogue as one agent may use it. Change a field with `dataclasses.replace`.

    Attributes:
        engine: The data set, with its indexes and rankers.
        allowed: A mask of the rows that a tool may return.
        depth: How many items a search or a ranking returns.
        history: The user's rows, oldest first, which `rank` and `generate` continue.
        decoding: The settings of `generate`.
        max_titles: How many titles or values a planner tool shows the model.
        max_item_text: The characters of an item's description. With 0, each tool has a short default.
        max_review_text: The characters of a user's review.
    """

    engine: Engine
    allowed: np.ndarray
    depth: int = 10
    history: Sequence[int] = ()
    decoding: Decoding = field(default_factory=Decoding)
    max_titles: int = 10
    max_item_text: int = 200
    max_review_text: int = 400

    def list_titles(self, ids: Iterable[str]) -> str:
        """Return the first few items' titles as one line for a model."""
        first = list(ids)[: self.max_titles]
        return "; ".join(get_short_titles(self.engine, first)) or NOTHING_FOUND
