"""`ievalm`, in free chat: a model is told the target, and hints at it."""

from ....recsys.catalog import Item
from ....recsys.titles import natural_title
from ....recsys.words import clipped
from ..episode import Offer
from .prompts import IEVALM
from .simple import Role
from .speaking import LONGEST_MESSAGE, Speaking


class IEvaLM(Speaking):
    """The only user that knows the title."""

    def __init__(self, role: Role, target: Item) -> None:
        super().__init__(role)
        cells = {name: clipped(", ".join(target.cell(name)), 2 * LONGEST_MESSAGE) for name in target.attributes}
        self._wanted = {"The item in your mind": natural_title(target.title), **cells}

    def respond(self, offer: Offer | None) -> str | None:
        return self.write(IEVALM, self._wanted | {"The dialogue so far": self.dialogue}) or super().respond(offer)
