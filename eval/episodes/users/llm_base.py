"""The base class of the simulated users that speak through a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....core.text import truncate
from ....graphs.blocks.structured_output import build_reply_schema
from ....llm.model import Prompt
from ....recsys.text.titles import to_natural_title
from ..episode import RecommenderTurn
from .simple import SimpleUser, UserScenario

MAX_UTTERANCE_LENGTH = 160


@dataclass(frozen=True)
class _DialogueLimits:
    """How much of the history and the dialogue a prompt holds, and how many characters a message may have."""

    likes: int
    turns: int
    titles_per_turn: int
    message_length: int


_SMALL_LIMITS = _DialogueLimits(likes=3, turns=3, titles_per_turn=3, message_length=MAX_UTTERANCE_LENGTH)
_FULL_LIMITS = _DialogueLimits(likes=20, turns=20, titles_per_turn=10, message_length=500)


class LLMUser(SimpleUser):
    """A user that keeps the dialogue for its prompts.

    Where a reply is unusable, the model's notes say so, and the rules of `simple` speak in its place.
    """

    def __init__(self, scenario: UserScenario) -> None:
        super().__init__(scenario)
        self._dialogue_lines: list[str] = []
        self._limits = _FULL_LIMITS if scenario.model and not scenario.model.is_small else _SMALL_LIMITS

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return the user's next message, and add both sides of the turn to the dialogue."""
        if offer:
            self._add_line("Recommender", self._summarize_offer(offer))
        message = super().say(offer)
        self._add_line("You", message or "")
        return message

    @property
    def recent_dialogue(self) -> str:
        """The latest turns, with each message on a new line. Empty before the first."""
        return "".join(f"\n{line}" for line in self._dialogue_lines[-2 * self._limits.turns :])

    @property
    def liked_titles(self) -> str:
        """The titles of the user's latest likes."""
        catalog = self.scenario.fact_extractor.catalog
        rows = self.scenario.liked_rows[-self._limits.likes :]
        return self.format_titles([catalog.ids[row] for row in rows])

    def format_titles(self, items: Sequence[str]) -> str:
        """Return the items' titles, separated by semicolons. Unknown ids are skipped."""
        catalog = self.scenario.fact_extractor.catalog
        rows = [catalog.rows[item] for item in items if item in catalog.rows]
        return "; ".join(to_natural_title(catalog.titles[row]) for row in rows)

    def ask_model(self, system: str, sections: Mapping[str, str], **field: Any) -> Any:
        """Ask the model for a reply with one field.

        Args:
            system: The system prompt.
            sections: The rest of the prompt, by heading. Empty ones are left out.
            **field: The field's name and type, as in `stop=bool`.

        Returns:
            The field's value, or None if there is no model or its reply is unusable.
        """
        model = self.scenario.model
        if model is None:
            return None
        body = "\n".join(f"{heading}: {text}" for heading, text in sections.items() if text)
        schema = build_reply_schema("Reply", self._limits.message_length, 1, **field)
        reply = model.typed(Prompt(system, body), schema, max_tokens=self._limits.message_length)
        if reply is None:
            return None
        (name,) = field
        return getattr(reply, name)

    def write_message(self, system: str, sections: Mapping[str, str], field: str = "message") -> str:
        """Return the text that the model writes as `field`, on one line. Empty if there is none."""
        text = self.ask_model(system, sections, **{field: str}) or ""
        return " ".join(text.split())

    def _summarize_offer(self, offer: RecommenderTurn) -> str:
        """Return the first titles and the question, if any; or the whole reply, if it has no items."""
        titles = self.format_titles(offer.items[: self._limits.titles_per_turn])
        if not titles:
            return offer.reply
        question = ""
        if offer.question and offer.reply:
            question = offer.reply.splitlines()[-1]
        return f"How about {titles}? {question}"

    def _add_line(self, speaker: str, text: str) -> None:
        self._dialogue_lines.append(f"{speaker}: {truncate(text, 2 * self._limits.message_length)}")
