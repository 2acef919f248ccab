"""The `simple` simulator, after SimpleUserSim: it knows a few vague facts, and reveals one a turn."""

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
    """What it remembers of the target, in the order in which it offers them."""
    is_true_of_target: Callable[[ItemFact], bool]
    """Answers a yes/no question about the target, without revealing which item that is."""
    fact_extractor: FactExtractor
    templates: UtteranceTemplates
    rng: np.random.Generator
    opening: str
    """A real person's first message, or an empty string if the case has none."""
    liked_rows: list[int]
    """The rows that it liked in the training data, oldest first."""
    model: Model | None


class SimpleUser:
    """A user that speaks from templates, with no model."""

    uses_search_box = False
    """Whether each of its messages stands alone, as a query does."""

    def __init__(self, scenario: UserScenario) -> None:
        self.scenario = scenario
        self.revealed_facts: list[ItemFact] = []
        if opening_terms := set(extract_terms(scenario.opening)):
            self.revealed_facts = [
                fact for fact in scenario.facts if set(extract_terms(fact.keywords)) <= opening_terms
            ]

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return the user's next message. The first is the scenario's opening, if it has one."""
        if offer is None and self.scenario.opening:
            return self.scenario.opening
        return self.respond(offer)

    def click(self, offer: RecommenderTurn) -> list[str] | None:
        """Return None, since this user takes in all that is shown."""
        return None

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """Answer the offer's question if there is one, or else volunteer a fact."""
        if not offer:
            return self.volunteer_fact("opening")
        if not offer.question:
            return self.volunteer_fact()
        if answer := self.answer_question(offer.question):
            return answer
        return f"{self.scenario.templates.sample_phrase('unsure')} {self.volunteer_fact()}"

    def volunteer_fact(self, fallback_intent: str = "nothing") -> str:
        """Reveal the next fact. If none is left, return a stock phrase for `fallback_intent`."""
        if unrevealed := self.unrevealed_facts():
            return self.reveal_fact(unrevealed[0])
        return self.scenario.templates.sample_phrase(fallback_intent)

    def unrevealed_facts(self) -> list[ItemFact]:
        """Return the facts that are left to volunteer. People are named only when asked for."""
        return [fact for fact in self.scenario.facts if fact not in self.revealed_facts and fact.kind != "person"]

    def reveal_fact(self, fact: ItemFact) -> str:
        """Mark the fact as revealed, and return a sentence that states it."""
        sentence = self.scenario.templates.render_fact(fact, self.revealed_facts)
        self.revealed_facts.append(fact)
        return sentence

    def answer_question(self, question: dict[str, Any]) -> str | None:
        """Answer a question about a `field`, or return None if there is nothing new to say of it.

        A question with one of `values` gets a yes or a no. Any other gets an unrevealed fact of that
        field, preferably one that it offers.
        """
        field = question["field"]
        values = question["values"]
        parsed = [self.scenario.fact_extractor.parse_fact(field, value) for value in values]
        offered = [fact for fact in parsed if fact]
        if len(values) == 1 and offered:
            return self._answer_yes_or_no(offered[0], values[0])

        unrevealed = [fact for fact in self.scenario.facts if fact.field == field and fact not in self.revealed_facts]
        if not unrevealed:
            return None
        return self.reveal_fact(min(unrevealed, key=lambda fact: fact not in offered))

    def _answer_yes_or_no(self, fact: ItemFact, value: Any) -> str:
        return self.scenario.templates.sample_phrase("yes" if self.check_fact(fact, value) else "no")

    def check_fact(self, fact: ItemFact, value: Any) -> bool:
        """Return the answer to a yes/no question about `value`, which was parsed as `fact`."""
        is_true = self.scenario.is_true_of_target(fact)
        if is_true:
            self.revealed_facts.append(fact)
        if fact.kind == "flag":
            _, no_values = self.scenario.fact_extractor.catalog.flag_columns[fact.field]
            if value in no_values:  # the question is whether the flag is off
                is_true = not is_true
        return is_true
