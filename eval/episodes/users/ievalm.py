"""`ievalm`, in free chat: a model is told the target, and hints at it."""

from ....core.text import truncate
from ....recsys.catalog.catalog import Item
from ....recsys.text.titles import to_natural_title
from ..episode import RecommenderTurn
from .llm_base import MAX_UTTERANCE_LENGTH, LLMUser
from .prompts import IEVALM_PROMPT
from .simple import UserScenario


class IEvaLMUser(LLMUser):
    """The only user that knows the title."""

    def __init__(self, role: UserScenario, target: Item) -> None:
        super().__init__(role)
        cells = {
            name: truncate(", ".join(target.text_values(name)), 2 * MAX_UTTERANCE_LENGTH) for name in target.attributes
        }
        self._wanted = {"The item in your mind": to_natural_title(target.title), **cells}

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        return self.write_message(
            IEVALM_PROMPT, self._wanted | {"The dialogue so far": self.recent_dialogue}
        ) or super().respond(offer)
