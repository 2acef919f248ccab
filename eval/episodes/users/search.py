"""`search`, after USimAgent, BASES and ChatShop: it queries, clicks, reads, and stops or goes on."""

from typing import Annotated

from pydantic import Field

from ....core.text import truncate
from ..episode import RecommenderTurn
from ..facts import ItemFact
from .llm_base import MAX_UTTERANCE_LENGTH, LLMUser
from .prompts import CLICK_PROMPT, QUERY_PROMPT, STOP_PROMPT
from .simple import UserScenario

MAX_CLICKS = 3
QUERY_LIMIT_RANGE = 3, 5
"""The least and the most queries that a user makes before it gives up."""
_Numbers = Annotated[list[int], Field(max_length=MAX_CLICKS)]


class SearchUser(LLMUser):
    """A result shows its title, labels and numbers, and a click reveals its text. With no model, rules decide."""

    uses_search_box = True

    def __init__(self, role: UserScenario) -> None:
        super().__init__(role)
        self._catalog = role.fact_extractor.catalog
        self._remembered = [fact for fact in role.facts if fact.kind != "person"]
        self._patience = role.random.integers(QUERY_LIMIT_RANGE[0], QUERY_LIMIT_RANGE[1] + 1)
        self._queries: list[str] = []
        self._read: list[int] = []
        self._just_read: list[int] = []

    def say(self, offer: RecommenderTurn | None) -> str | None:
        if len(self._queries) == self._patience or (self._just_read and self._is_content()):
            return None
        self._queries.append(query := super().say(offer) or "")
        return query

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """By rule, each query is the last with one fact more."""
        if offer and offer.question and (answer := self.answer_question(offer.question)):
            return answer
        self.revealed_facts += self.unrevealed_facts()[: 1 if offer else 2]
        facts = {"You have liked": self.liked_titles, **self._memory, "Your earlier queries": "; ".join(self._queries)}
        by_rule = ", ".join(fact.keywords for fact in self.revealed_facts) or self.scenario.templates.sample_phrase(
            "opening"
        )
        return self.write_message(QUERY_PROMPT, facts, "query") or by_rule

    def click(self, offer: RecommenderTurn) -> list[str]:
        rows = [self._catalog.rows[item] for item in offer.items if item in self._catalog.rows]
        rows = [row for row in dict.fromkeys(rows) if row not in self._read]
        results = "".join(f"\n[{number}] {self._snippet(row)}" for number, row in enumerate(rows, 1))
        if self.scenario.model and rows:  # an unusable reply is no click
            numbers = self.ask_model(CLICK_PROMPT, {**self._memory, "Results": results}, numbers=_Numbers) or ()
            chosen = [rows[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(rows)]
        else:
            chosen = [row for row in rows if self._fits(row, [own for own in self._remembered if own.kind != "words"])]
        self._just_read = chosen[:MAX_CLICKS]
        self._read += self._just_read
        return [self._catalog.ids[row] for row in self._just_read]

    def _is_content(self) -> bool:
        """With an item that is not its target, or the episode would have ended."""
        if not self.scenario.model:
            return any(self._fits(row, self._remembered) for row in self._just_read)
        read = "".join(f"\n- {self._snippet(row)}. {self._text(row)}" for row in self._just_read)
        return bool(self.ask_model(STOP_PROMPT, {**self._memory, "You have read": read}, stop=bool))

    @property
    def _memory(self) -> dict[str, str]:
        return {"You remember": "; ".join(fact.keywords for fact in self._remembered[:8])}

    def _fits(self, row: int, facts: list[ItemFact]) -> bool:
        return all(self.scenario.fact_extractor.is_true_of(fact, row) for fact in facts)

    def _snippet(self, row: int) -> str:
        item, fields = self._catalog.item(row), [*self._catalog.label_columns, *self._catalog.number_columns]
        cells = [value for field in fields for value in item.text_values(field)]
        return truncate(", ".join([self.format_titles([item.id]), *cells]), MAX_UTTERANCE_LENGTH)

    def _text(self, row: int) -> str:
        item = self._catalog.item(row)
        return truncate(
            " ".join(text for name in self._catalog.prose_columns for text in item.text_values(name)),
            2 * MAX_UTTERANCE_LENGTH,
        )
