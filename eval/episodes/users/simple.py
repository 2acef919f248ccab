"""`simple`, after SimpleUserSim: it knows a few vague facts, and tells one a turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....llm.model import Model
from ....recsys.text.tokens import terms
from ..episode import Offer
from ..facts import Describer, Fact
from ..templates import Wording


@dataclass(frozen=True)
class Role:
    """All that a simulated user is given."""

    facts: list[Fact]
    is_true: Callable[[Fact], bool]
    """Of the item that it wants."""
    describer: Describer
    wording: Wording
    random: np.random.Generator
    opening: str
    """A real person's, if the case has one."""
    likes: list[int]
    """The rows that it liked in the training data, oldest first."""
    model: Model | None


class Simple:
    searches = False

    def __init__(self, role: Role) -> None:
        self.role = role
        heard = set(terms(role.opening))
        self.told = [fact for fact in role.facts if heard and set(terms(fact.keywords)) <= heard]

    def say(self, offer: Offer | None) -> str | None:
        if offer is None and self.role.opening:
            return self.role.opening
        return self.respond(offer)

    def click(self, offer: Offer) -> list[str] | None:
        return None

    def respond(self, offer: Offer | None) -> str | None:
        if offer and offer.question:
            return self.answer(offer.question) or f"{self.role.wording.phrase('unsure')} {self.volunteer()}"
        return self.volunteer("nothing" if offer else "opening")

    def volunteer(self, otherwise: str = "nothing") -> str:
        return self.tell(untold[0]) if (untold := self.untold()) else self.role.wording.phrase(otherwise)

    def untold(self) -> list[Fact]:
        """People are named only when asked for."""
        return [fact for fact in self.role.facts if fact not in self.told and fact.kind != "person"]

    def tell(self, fact: Fact) -> str:
        said = self.role.wording.fact(fact, self.told)
        self.told.append(fact)
        return said

    def answer(self, question: dict[str, Any]) -> str | None:
        """None where it has nothing new to say on the matter."""
        field, values, role = question["field"], question["values"], self.role
        offered = [fact for value in values if (fact := role.describer.fact_of(field, value))]
        if len(values) == 1 and offered:
            is_true = role.is_true(offered[0])
            self.told += offered if is_true else []
            asks_for_no = offered[0].kind == "flag" and values[0] in role.describer.catalog.flags[field][1]
            return role.wording.phrase("yes" if is_true != asks_for_no else "no")
        known = [fact for fact in role.facts if fact.field == field and fact not in self.told]
        return self.tell(min(known, key=lambda fact: fact not in offered)) if known else None
