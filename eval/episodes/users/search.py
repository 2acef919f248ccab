"""The `search` simulator, after USimAgent, BASES and ChatShop: it queries, clicks, reads, and stops or goes on."""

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
_MAX_PROMPT_FACTS = 8
_ResultNumbers = Annotated[list[int], Field(max_length=MAX_CLICKS)]


class SearchUser(LLMUser):
    """A user with a search box. With no model, rules decide.

    A result shows its title, labels and numbers, and a click reveals its text.
    """

    uses_search_box = True

    def __init__(self, scenario: UserScenario) -> None:
        super().__init__(scenario)
        self._catalog = scenario.fact_extractor.catalog
        self._remembered_facts = [fact for fact in scenario.facts if fact.kind != "person"]
        self._max_queries = scenario.rng.integers(QUERY_LIMIT_RANGE[0], QUERY_LIMIT_RANGE[1] + 1)
        self._queries: list[str] = []
        self._clicked_rows: list[int] = []
        self._last_clicked_rows: list[int] = []

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return the next query, or None if the user gives up or is satisfied with what it has read."""
        if len(self._queries) == self._max_queries:
            return None
        if self._last_clicked_rows and self._is_satisfied():
            return None
        query = super().say(offer) or ""
        self._queries.append(query)
        return query

    def respond(self, offer: RecommenderTurn | None) -> str | None:
        """Answer a question, or write a query. By rule, the first has two facts and each adds one."""
        if offer and offer.question:
            answer = self.answer_question(offer.question)
            if answer:
                return answer
        new_fact_count = 1 if offer else 2
        self.revealed_facts += self.unrevealed_facts()[:new_fact_count]
        rule_query = ", ".join(fact.keywords for fact in self.revealed_facts)
        if not rule_query:
            rule_query = self.scenario.templates.sample_phrase("opening")
        sections = {
            "You have liked": self.liked_titles,
            **self._memory_section,
            "Your earlier queries": "; ".join(self._queries),
        }
        return self.write_message(QUERY_PROMPT, sections, "query") or rule_query

    def click(self, offer: RecommenderTurn) -> list[str]:
        """Return up to three unread results that could be the target. An unusable reply is no click."""
        known_rows = [self._catalog.rows[item] for item in offer.items if item in self._catalog.rows]
        rows = [row for row in dict.fromkeys(known_rows) if row not in self._clicked_rows]
        if self.scenario.model and rows:
            chosen = self._choose_by_model(rows)
        else:
            visible_facts = [fact for fact in self._remembered_facts if fact.kind != "words"]
            chosen = [row for row in rows if self._matches_all(row, visible_facts)]
        self._last_clicked_rows = chosen[:MAX_CLICKS]
        self._clicked_rows += self._last_clicked_rows
        return [self._catalog.ids[row] for row in self._last_clicked_rows]

    def _choose_by_model(self, rows: list[int]) -> list[int]:
        results = "".join(f"\n[{number}] {self._format_snippet(row)}" for number, row in enumerate(rows, 1))
        sections = {**self._memory_section, "Results": results}
        numbers = self.ask_model(CLICK_PROMPT, sections, numbers=_ResultNumbers) or ()
        return [rows[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(rows)]

    def _is_satisfied(self) -> bool:
        """Return whether the user settles for an item that it has just read.

        That item is not the target, or the episode would have ended.
        """
        rows = self._last_clicked_rows
        if not self.scenario.model:
            return any(self._matches_all(row, self._remembered_facts) for row in rows)
        pages = "".join(f"\n- {self._format_snippet(row)}. {self._format_text(row)}" for row in rows)
        sections = {**self._memory_section, "You have read": pages}
        return bool(self.ask_model(STOP_PROMPT, sections, stop=bool))

    @property
    def _memory_section(self) -> dict[str, str]:
        facts = self._remembered_facts[:_MAX_PROMPT_FACTS]
        return {"You remember": "; ".join(fact.keywords for fact in facts)}

    def _matches_all(self, row: int, facts: list[ItemFact]) -> bool:
        return all(self.scenario.fact_extractor.is_true_of(fact, row) for fact in facts)

    def _format_snippet(self, row: int) -> str:
        item = self._catalog.item(row)
        columns = [*self._catalog.label_columns, *self._catalog.number_columns]
        values = [value for column in columns for value in item.text_values(column)]
        return truncate(", ".join([self.format_titles([item.id]), *values]), MAX_UTTERANCE_LENGTH)

    def _format_text(self, row: int) -> str:
        item = self._catalog.item(row)
        texts = [text for column in self._catalog.prose_columns for text in item.text_values(column)]
        return truncate(" ".join(texts), 2 * MAX_UTTERANCE_LENGTH)
