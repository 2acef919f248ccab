"""The `ievalm` simulator, in free chat: a model is told the target, and hints at it."""

from ....core.text import truncate
from ....recsys.catalog.catalog import Item
from ....recsys.text.titles import to_natural_title
from ..episode import RecommenderTurn
from .llm_base import MAX_UTTERANCE_LENGTH, LLMUser
from .prompts import IEVALM_PROMPT
from .simple import UserScenario


class IEvaLMUser(LLMUser):
    """The only simulated user that knows the target's title."""

    def __init__(self, scenario: UserScenario, target: Item) -> None:
        super().__init__(scenario)
        self._target_sections = {"The item in your mind": to_natural_title(target.title)}
        for name in target.attributes:
            text = ", ".join(target.text_values(name))
            self._target_sections[name] = truncate(text, 2 * MAX_UTTERANCE_LENGTH)

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """Return the model's next message, or the rules' if that is unusable."""
        sections = self._target_sections | {"The dialogue so far": self.recent_dialogue}
        return self.write_message(IEVALM_PROMPT, sections) or super().respond(offer)
