"""`simple`, after SimpleUserSim: it knows a few vague facts, and tells one a turn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....llm.model import Model
from ....recsys.text.tokens import extract_terms
from ..episode import RecommenderTurn
from ..facts import FactExtractor, ItemFact
from ..templates import UtteranceTemplates


@dataclass(frozen=True)
class UserScenario:
    """All that a simulated user is given."""

    facts: list[ItemFact]
    is_true_of_target: Callable[[ItemFact], bool]
    """Of the item that it wants."""
    fact_extractor: FactExtractor
    templates: UtteranceTemplates
    random: np.random.Generator
    opening: str
    """A real person's, if the case has one."""
    liked_rows: list[int]
    """The rows that it liked in the training data, oldest first."""
    model: Model | None


class SimpleUser:
    uses_search_box = False

    def __init__(self, role: UserScenario) -> None:
        self.scenario = role
        heard = set(extract_terms(role.opening))
        self.revealed_facts = [fact for fact in role.facts if heard and set(extract_terms(fact.keywords)) <= heard]

    def say(self, offer: RecommenderTurn | None) -> str | None:
        if offer is None and self.scenario.opening:
            return self.scenario.opening
        return self.respond(offer)

    def click(self, offer: RecommenderTurn) -> list[str] | None:
        return None

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        if offer and offer.question:
            return (
                self.answer_question(offer.question)
                or f"{self.scenario.templates.sample_phrase('unsure')} {self.volunteer_fact()}"
            )
        return self.volunteer_fact("nothing" if offer else "opening")

    def volunteer_fact(self, otherwise: str = "nothing") -> str:
        return (
            self.reveal_fact(untold[0])
            if (untold := self.unrevealed_facts())
            else self.scenario.templates.sample_phrase(otherwise)
        )

    def unrevealed_facts(self) -> list[ItemFact]:
        """People are named only when asked for."""
        return [fact for fact in self.scenario.facts if fact not in self.revealed_facts and fact.kind != "person"]

    def reveal_fact(self, fact: ItemFact) -> str:
        said = self.scenario.templates.render_fact(fact, self.revealed_facts)
        self.revealed_facts.append(fact)
        return said

    def answer_question(self, question: dict[str, Any]) -> str | None:
        """None where it has nothing new to say on the matter."""
        field, values, role = question["field"], question["values"], self.scenario
        offered = [fact for value in values if (fact := role.fact_extractor.parse_fact(field, value))]
        if len(values) == 1 and offered:
            is_true = role.is_true_of_target(offered[0])
            self.revealed_facts += offered if is_true else []
            asks_for_no = offered[0].kind == "flag" and values[0] in role.fact_extractor.catalog.flag_columns[field][1]
            return role.templates.sample_phrase("yes" if is_true != asks_for_no else "no")
        known = [fact for fact in role.facts if fact.field == field and fact not in self.revealed_facts]
        return self.reveal_fact(min(known, key=lambda fact: fact not in offered)) if known else None
