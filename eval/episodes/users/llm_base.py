"""What the users that speak through a model share."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....core.text import clipped
from ....graphs.blocks.structured_output import form
from ....llm.model import Prompt
from ....recsys.text.titles import natural_title
from ..episode import Offer
from .simple import Role, Simple

LONGEST_MESSAGE, LIKES, _TURNS, _TITLES = 160, 3, 3, 3


class Speaking(Simple):
    """Where a reply is unusable, the model's note says so, and the rules of `simple` speak in its place."""

    def __init__(self, role: Role) -> None:
        super().__init__(role)
        self._lines: list[str] = []

    def say(self, offer: Offer | None) -> str | None:
        if offer:
            shown = self.titles(offer.items[:_TITLES])
            asked = offer.reply.splitlines()[-1] if offer.question and offer.reply else ""
            said = f"How about {shown}? {asked}" if shown else offer.reply
            self._lines.append(f"Recommender: {clipped(said, 2 * LONGEST_MESSAGE)}")
        message = super().say(offer)
        self._lines.append(f"You: {clipped(message or '', 2 * LONGEST_MESSAGE)}")
        return message

    @property
    def dialogue(self) -> str:
        return "\n".join(["", *self._lines[-2 * _TURNS :]]) if self._lines else ""

    @property
    def likes(self) -> str:
        catalog = self.role.describer.catalog
        return self.titles([catalog.ids[row] for row in self.role.likes[-LIKES:]])

    def titles(self, items: Sequence[str]) -> str:
        catalog = self.role.describer.catalog
        return "; ".join(natural_title(catalog.titles[catalog.rows[item]]) for item in items if item in catalog.rows)

    def ask(self, system: str, facts: Mapping[str, str], **field: Any) -> Any:
        """The one field, as the model fills it in. None without a model, or for an unusable reply."""
        if self.role.model is None:
            return None
        prompt = Prompt(system, "\n".join(f"{name}: {text}" for name, text in facts.items() if text))
        reply = self.role.model.typed(prompt, form("Reply", LONGEST_MESSAGE, 1, **field), max_tokens=LONGEST_MESSAGE)
        return reply and getattr(reply, *field)

    def write(self, system: str, facts: Mapping[str, str], what: str = "message") -> str:
        return " ".join((self.ask(system, facts, **{what: str}) or "").split())
