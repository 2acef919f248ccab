"""The base class of the simulated users that speak through a model."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....core.text import truncate
from ....graphs.blocks.structured_output import build_reply_schema
from ....llm.model import Prompt
from ....recsys.text.titles import to_natural_title
from ..episode import RecommenderTurn
from .simple import SimpleUser, UserScenario

MAX_UTTERANCE_LENGTH = 160
MAX_PROMPT_LIKES = 3
_MAX_PROMPT_TURNS = 3
_MAX_TITLES_PER_TURN = 3


class LLMUser(SimpleUser):
    """A user that keeps the dialogue for its prompts.

    Where a reply is unusable, the model's notes say so, and the rules of `simple` speak in its place.
    """

    def __init__(self, scenario: UserScenario) -> None:
        super().__init__(scenario)
        self._dialogue_lines: list[str] = []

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
        return "".join(f"\n{line}" for line in self._dialogue_lines[-2 * _MAX_PROMPT_TURNS :])

    @property
    def liked_titles(self) -> str:
        """The titles of the user's latest likes."""
        catalog = self.scenario.fact_extractor.catalog
        rows = self.scenario.liked_rows[-MAX_PROMPT_LIKES:]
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
        schema = build_reply_schema("Reply", MAX_UTTERANCE_LENGTH, 1, **field)
        reply = model.typed(Prompt(system, body), schema, max_tokens=MAX_UTTERANCE_LENGTH)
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
        titles = self.format_titles(offer.items[:_MAX_TITLES_PER_TURN])
        if not titles:
            return offer.reply
        question = ""
        if offer.question and offer.reply:
            question = offer.reply.splitlines()[-1]
        return f"How about {titles}? {question}"

    def _add_line(self, speaker: str, text: str) -> None:
        self._dialogue_lines.append(f"{speaker}: {truncate(text, 2 * MAX_UTTERANCE_LENGTH)}")
