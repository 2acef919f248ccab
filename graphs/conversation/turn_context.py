"""What the parts of the listening step share."""

import re
from dataclasses import dataclass, field

from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import Engine
from ..runtime.run import Run
from .state import Conversation


@dataclass
class TurnContext:
    draft: Conversation
    run: Run
    reply_lines: list[str] = field(default_factory=list)
    wants_list: bool = False
    has_new_preference: bool = False
    allows_repeats: bool = False
    """Whether the user has asked for what may have been shown already."""
    refusals: list[Constraint] = field(default_factory=list)
    """What "someone else" or "another brand" rules out."""

    @property
    def engine(self) -> Engine:
        return self.run.engine

    def say(self, *lines: str) -> None:
        self.reply_lines += [re.sub("…[.!]", "…", line) for line in lines if line]
