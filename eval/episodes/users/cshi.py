"""`cshi`: rules choose what to say from a profile and present wants, and a model words it."""

from ....core.notes import note
from ....recsys.text.tokens import extract_terms, fold_text
from ..episode import RecommenderTurn
from ..facts import ItemFact
from .llm_base import LLMUser
from .prompts import CSHI_PROMPT


class CshiUser(LLMUser):
    """Its people are its latent wants: it voices one when it is asked, or when the recommender brings them up."""

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """A model that loses the new fact would leave it told and never heard, so the rules' own words go instead."""
        before, point = len(self.revealed_facts), self._point(offer)
        facts = {"You have liked": self.liked_titles, "The dialogue so far": self.recent_dialogue, "Say": point}
        message = self.write_message(CSHI_PROMPT, facts)
        new = {term for fact in self.revealed_facts[before:] for term in extract_terms(fact.keywords)} & set(
            extract_terms(point)
        )
        if message and self.scenario.model and not new <= set(extract_terms(message)):
            self.scenario.model.notes.append(
                note("unusable_user_reply", "The user's model left out what it was to say.")
            )
            return point
        return message or point

    def _point(self, offer: RecommenderTurn | None) -> str:
        """The message's class is read from its shape: a question, a list, or else chat."""
        if offer and offer.question:
            before = len(self.revealed_facts)
            answer = super().respond(offer) or ""
            example = self._example(self.revealed_facts[-1]) if len(self.revealed_facts) > before else ""
            return f"{answer} I liked {example}." if example else answer
        if offer and offer.items:
            woken = self._brought_up(offer)
            return f"None of those. {self.reveal_fact(woken[0]) if woken else self.volunteer_fact()}"
        return super().respond(offer) or ""

    def _example(self, fact: ItemFact) -> str:
        """Its latest like of which the fact holds."""
        describer = self.scenario.fact_extractor
        fitting = (row for row in reversed(self.scenario.liked_rows) if describer.is_true_of(fact, row))
        return next((self.format_titles([describer.catalog.ids[row]]) for row in fitting), "")

    def _brought_up(self, offer: RecommenderTurn) -> list[ItemFact]:
        latent = [fact for fact in self.scenario.facts if fact.kind == "person" and fact not in self.revealed_facts]
        return [fact for fact in latent if fold_text(fact.keywords) in fold_text(offer.reply)]
