"""The mutable state that the parts of the "listen" node share."""

import re
from dataclasses import dataclass, field

from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import Engine
from ..nodes.llm_parser.parse import ModelParse
from ..runtime.run import Run
from .state import Conversation


@dataclass
class TurnContext:
    """The conversation while a message is applied to it, and what has been decided about the reply."""

    draft: Conversation
    run: Run
    parses_with_model: bool = False
    """Whether a capable model reads the message too."""
    reply_lines: list[str] = field(default_factory=list)
    wants_list: bool = False
    has_new_preference: bool = False
    allows_repeats: bool = False
    """Whether the user has asked for what may have been shown already."""
    exclusions: list[Constraint] = field(default_factory=list)
    """What "someone else" or "another brand" rules out."""
    examples: list[str] = field(default_factory=list)
    """The ids of the best-known items of the person whom "someone else" replaces."""
    model_parses: dict[str, ModelParse] = field(default_factory=dict)
    """The model's parse of each text that it has read in this turn, so that it reads none twice."""

    @property
    def engine(self) -> Engine:
        """The catalogue and its indexes."""
        return self.run.engine

    def say(self, *lines: str) -> None:
        """Add the non-empty lines to the reply, dropping a full stop or "!" that follows an ellipsis."""
        self.reply_lines += [re.sub("…[.!]", "…", line) for line in lines if line]
