"""The `cshi` simulator: rules choose what to say from a profile and present preferences, and a model words it."""

from ....core.notes import note
from ....recsys.text.tokens import extract_terms, fold_text
from ..episode import RecommenderTurn
from ..facts import ItemFact
from .llm_base import LLMUser
from .prompts import CSHI_PROMPT


class CshiUser(LLMUser):
    """A user whose latent preferences are the target's people.

    It names one when it is asked, or when the recommender mentions them.
    """

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """Have the model reword the rules' message.

        If the rewording loses a new fact, the rules' own words are sent instead. Otherwise the fact
        would count as revealed although the recommender never heard it.
        """
        revealed_before = len(self.revealed_facts)
        draft = self._draft_message(offer)
        sections = {
            "You have liked": self.liked_titles,
            "The dialogue so far": self.recent_dialogue,
            "Say": draft,
        }
        message = self.write_message(CSHI_PROMPT, sections)
        if not message:
            return draft

        new_facts = self.revealed_facts[revealed_before:]
        fact_terms = {term for fact in new_facts for term in extract_terms(fact.keywords)}
        required_terms = fact_terms & set(extract_terms(draft))
        model = self.scenario.model
        if model and not required_terms <= set(extract_terms(message)):
            model.notes.append(note("unusable_user_reply", "The user's model left out what it was to say."))
            return draft
        return message

    def _draft_message(self, offer: RecommenderTurn | None) -> str:
        """Answer by rule. The offer's shape tells whether it is a question, a list, or else chat."""
        if offer and offer.question:
            revealed_before = len(self.revealed_facts)
            answer = super().respond(offer) or ""
            if len(self.revealed_facts) > revealed_before:
                example = self._find_liked_example(self.revealed_facts[-1])
                if example:
                    return f"{answer} I liked {example}."
            return answer
        if offer and offer.items:
            if person := self._find_mentioned_person(offer):
                return f"None of those. {self.reveal_fact(person)}"
            return f"None of those. {self.volunteer_fact()}"
        return super().respond(offer) or ""

    def _find_liked_example(self, fact: ItemFact) -> str:
        """Return the title of the latest like of which the fact holds, or an empty string."""
        extractor = self.scenario.fact_extractor
        for row in reversed(self.scenario.liked_rows):
            if extractor.is_true_of(fact, row):
                return self.format_titles([extractor.catalog.ids[row]])
        return ""

    def _find_mentioned_person(self, offer: RecommenderTurn) -> ItemFact | None:
        """Return the first unrevealed person whom the recommender's reply names."""
        for fact in self.scenario.facts:
            is_latent = fact.kind == "person" and fact not in self.revealed_facts
            if is_latent and fold_text(fact.keywords) in fold_text(offer.reply):
                return fact
        return None
