"""The simulators `vague`, `paraphrasing`, `fickle` and `impatient`, which follow a script and answer questions."""

from typing import Any

from ..episode import RecommenderTurn
from ..scripts.phrasebook import Phrasebook
from ..scripts.script import Line, Script
from .simple import SimpleUser, UserScenario


class ScriptedUser(SimpleUser):
    """Says its script's lines for each turn, after any answer, so that no method hears less than the oracle."""

    def __init__(self, scenario: UserScenario, script: Script, phrasebook: Phrasebook) -> None:
        super().__init__(scenario)
        self._script = script
        self._phrasebook = phrasebook
        self._turn = -1
        self._said: list[Line] = []
        self._shown: set[str] = set()

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return the next message, or None if the user has run out of patience."""
        self._turn += 1
        if self._turn == len(self._script.turns):
            return None
        if offer and offer.items:
            if self._script.kind == "impatient" and self._shown.issuperset(offer.items):
                return None
            self._shown.update(offer.items)
        return super().say(offer)

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """Answer the offer's question or turn its list down, and go on with the script."""
        if offer and offer.question:
            answer = self.answer_question(offer.question)
            return " ".join(filter(None, [answer, self._say_lines(self._script.turns[self._turn])]))
        if not offer or not offer.items:
            return self.volunteer_fact()
        is_last_try = self._script.kind == "impatient" and self._turn == len(self._script.turns) - 1
        rejection = self._phrasebook.say("last_rejection" if is_last_try else "rejection")
        return f"{rejection} {self.volunteer_fact()}"

    def volunteer_fact(self, fallback_intent: str = "nothing") -> str:
        """Say this turn's lines. If none is left, return a stock phrase for `fallback_intent`."""
        if self._turn == 0:
            fallback_intent = "opening"
        return self._say_lines(self._script.turns[self._turn]) or self._phrasebook.say(fallback_intent)

    def answer_question(self, question: dict[str, Any]) -> str | None:
        """Answer a question truthfully, and in the user's own manner.

        Of a column on which it is about to change its mind, it is unsure, so that it never contradicts itself
        without saying so.
        """
        field = question["field"]
        lines = [line for turn in self._script.turns[self._turn :] for line in turn if line.wish.field == field]
        if any(line.retracts for line in lines):
            is_due = any(line.retracts for line in self._script.turns[self._turn])
            return None if is_due else self._phrasebook.say("unsure")
        if len(question["values"]) == 1:
            (value,) = question["values"]
            if fact := self.scenario.fact_extractor.parse_fact(field, value):
                return self._phrasebook.say("yes" if self.check_fact(fact, value) else "no")

        lines += [line for line in self._script.spare_lines if line.wish.field == field]
        if unsaid := [line for line in lines if line not in self._said]:
            return self._say_lines(unsaid[:1])
        if earlier := [line for line in self._said if line.wish.field == field]:
            return self._phrasebook.say("repeat", earlier[-1].wish.phrase)
        return self._phrasebook.say("unsure")

    def _say_lines(self, lines: list[Line]) -> str:
        unsaid = [line for line in lines if line not in self._said]
        self._said += unsaid
        return " ".join(line.text for line in unsaid)
