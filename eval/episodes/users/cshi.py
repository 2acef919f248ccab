"""`cshi`: rules choose what to say from a profile and present wants, and a model words it."""

from ....core.notes import note
from ....recsys.text.tokens import fold, terms
from ..episode import Offer
from ..facts import Fact
from .llm_base import Speaking
from .prompts import CSHI


class Cshi(Speaking):
    """Its people are its latent wants: it voices one when it is asked, or when the recommender brings them up."""

    def respond(self, offer: Offer | None) -> str | None:
        """A model that loses the new fact would leave it told and never heard, so the rules' own words go instead."""
        before, point = len(self.told), self._point(offer)
        facts = {"You have liked": self.likes, "The dialogue so far": self.dialogue, "Say": point}
        message = self.write(CSHI, facts)
        new = {term for fact in self.told[before:] for term in terms(fact.keywords)} & set(terms(point))
        if message and self.role.model and not new <= set(terms(message)):
            self.role.model.notes.append(note("unusable_user_reply", "The user's model left out what it was to say."))
            return point
        return message or point

    def _point(self, offer: Offer | None) -> str:
        """The message's class is read from its shape: a question, a list, or else chat."""
        if offer and offer.question:
            before = len(self.told)
            answer = super().respond(offer) or ""
            example = self._example(self.told[-1]) if len(self.told) > before else ""
            return f"{answer} I liked {example}." if example else answer
        if offer and offer.items:
            woken = self._brought_up(offer)
            return f"None of those. {self.tell(woken[0]) if woken else self.volunteer()}"
        return super().respond(offer) or ""

    def _example(self, fact: Fact) -> str:
        """Its latest like of which the fact holds."""
        describer = self.role.describer
        fitting = (row for row in reversed(self.role.likes) if describer.holds(fact, row))
        return next((self.titles([describer.catalog.ids[row]]) for row in fitting), "")

    def _brought_up(self, offer: Offer) -> list[Fact]:
        latent = [fact for fact in self.role.facts if fact.kind == "person" and fact not in self.told]
        return [fact for fact in latent if fold(fact.keywords) in fold(offer.reply)]
