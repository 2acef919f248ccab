"""`ievalm`, in free chat: a model is told the target, and hints at it."""

from ....core.text import clipped
from ....recsys.catalog.catalog import Item
from ....recsys.text.titles import natural_title
from ..episode import Offer
from .llm_base import LONGEST_MESSAGE, Speaking
from .prompts import IEVALM
from .simple import Role


class IEvaLM(Speaking):
    """The only user that knows the title."""

    def __init__(self, role: Role, target: Item) -> None:
        super().__init__(role)
        cells = {name: clipped(", ".join(target.cell(name)), 2 * LONGEST_MESSAGE) for name in target.attributes}
        self._wanted = {"The item in your mind": natural_title(target.title), **cells}

    def respond(self, offer: Offer | None) -> str | None:
        return self.write(IEVALM, self._wanted | {"The dialogue so far": self.dialogue}) or super().respond(offer)
