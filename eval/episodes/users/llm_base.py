"""What the users that speak through a model share."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....core.text import truncate
from ....graphs.blocks.structured_output import build_reply_schema
from ....llm.model import Prompt
from ....recsys.text.titles import to_natural_title
from ..episode import RecommenderTurn
from .simple import SimpleUser, UserScenario

MAX_UTTERANCE_LENGTH, MAX_PROMPT_LIKES, _TURNS, _TITLES = 160, 3, 3, 3


class LLMUser(SimpleUser):
    """Where a reply is unusable, the model's note says so, and the rules of `simple` speak in its place."""

    def __init__(self, role: UserScenario) -> None:
        super().__init__(role)
        self._lines: list[str] = []

    def say(self, offer: RecommenderTurn | None) -> str | None:
        if offer:
            shown = self.format_titles(offer.items[:_TITLES])
            asked = offer.reply.splitlines()[-1] if offer.question and offer.reply else ""
            said = f"How about {shown}? {asked}" if shown else offer.reply
            self._lines.append(f"Recommender: {truncate(said, 2 * MAX_UTTERANCE_LENGTH)}")
        message = super().say(offer)
        self._lines.append(f"You: {truncate(message or '', 2 * MAX_UTTERANCE_LENGTH)}")
        return message

    @property
    def recent_dialogue(self) -> str:
        return "\n".join(["", *self._lines[-2 * _TURNS :]]) if self._lines else ""

    @property
    def liked_titles(self) -> str:
        catalog = self.scenario.fact_extractor.catalog
        return self.format_titles([catalog.ids[row] for row in self.scenario.liked_rows[-MAX_PROMPT_LIKES:]])

    def format_titles(self, items: Sequence[str]) -> str:
        catalog = self.scenario.fact_extractor.catalog
        return "; ".join(to_natural_title(catalog.titles[catalog.rows[item]]) for item in items if item in catalog.rows)

    def ask_model(self, system: str, facts: Mapping[str, str], **field: Any) -> Any:
        """The one field, as the model fills it in. None without a model, or for an unusable reply."""
        if self.scenario.model is None:
            return None
        prompt = Prompt(system, "\n".join(f"{name}: {text}" for name, text in facts.items() if text))
        reply = self.scenario.model.typed(
            prompt, build_reply_schema("Reply", MAX_UTTERANCE_LENGTH, 1, **field), max_tokens=MAX_UTTERANCE_LENGTH
        )
        return reply and getattr(reply, *field)

    def write_message(self, system: str, facts: Mapping[str, str], what: str = "message") -> str:
        return " ".join((self.ask_model(system, facts, **{what: str}) or "").split())
