"""`search`, after USimAgent, BASES and ChatShop: it queries, clicks, reads, and stops or goes on."""

from typing import Annotated

from pydantic import Field

from ....core.text import clipped
from ..episode import Offer
from ..facts import Fact
from .llm_base import LONGEST_MESSAGE, Speaking
from .prompts import CLICK, SEARCH, STOP
from .simple import Role

CLICKS = 3
PATIENCE = 3, 5
"""The least and the most queries that a user makes before it gives up."""
_Numbers = Annotated[list[int], Field(max_length=CLICKS)]


class Searcher(Speaking):
    """A result shows its title, labels and numbers, and a click reveals its text. With no model, rules decide."""

    searches = True

    def __init__(self, role: Role) -> None:
        super().__init__(role)
        self._catalog = role.describer.catalog
        self._remembered = [fact for fact in role.facts if fact.kind != "person"]
        self._patience = role.random.integers(PATIENCE[0], PATIENCE[1] + 1)
        self._queries: list[str] = []
        self._read: list[int] = []
        self._just_read: list[int] = []

    def say(self, offer: Offer | None) -> str | None:
        if len(self._queries) == self._patience or (self._just_read and self._is_content()):
            return None
        self._queries.append(query := super().say(offer) or "")
        return query

    def respond(self, offer: Offer | None) -> str | None:
        """By rule, each query is the last with one fact more."""
        if offer and offer.question and (answer := self.answer(offer.question)):
            return answer
        self.told += self.untold()[: 1 if offer else 2]
        facts = {"You have liked": self.likes, **self._memory, "Your earlier queries": "; ".join(self._queries)}
        by_rule = ", ".join(fact.keywords for fact in self.told) or self.role.wording.phrase("opening")
        return self.write(SEARCH, facts, "query") or by_rule

    def click(self, offer: Offer) -> list[str]:
        rows = [self._catalog.rows[item] for item in offer.items if item in self._catalog.rows]
        rows = [row for row in dict.fromkeys(rows) if row not in self._read]
        results = "".join(f"\n[{number}] {self._snippet(row)}" for number, row in enumerate(rows, 1))
        if self.role.model and rows:  # an unusable reply is no click
            numbers = self.ask(CLICK, {**self._memory, "Results": results}, numbers=_Numbers) or ()
            chosen = [rows[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(rows)]
        else:
            chosen = [row for row in rows if self._fits(row, [own for own in self._remembered if own.kind != "words"])]
        self._just_read = chosen[:CLICKS]
        self._read += self._just_read
        return [self._catalog.ids[row] for row in self._just_read]

    def _is_content(self) -> bool:
        """With an item that is not its target, or the episode would have ended."""
        if not self.role.model:
            return any(self._fits(row, self._remembered) for row in self._just_read)
        read = "".join(f"\n- {self._snippet(row)}. {self._text(row)}" for row in self._just_read)
        return bool(self.ask(STOP, {**self._memory, "You have read": read}, stop=bool))

    @property
    def _memory(self) -> dict[str, str]:
        return {"You remember": "; ".join(fact.keywords for fact in self._remembered[:8])}

    def _fits(self, row: int, facts: list[Fact]) -> bool:
        return all(self.role.describer.holds(fact, row) for fact in facts)

    def _snippet(self, row: int) -> str:
        item, fields = self._catalog.item(row), [*self._catalog.labels, *self._catalog.numbers]
        cells = [value for field in fields for value in item.cell(field)]
        return clipped(", ".join([self.titles([item.id]), *cells]), LONGEST_MESSAGE)

    def _text(self, row: int) -> str:
        item = self._catalog.item(row)
        return clipped(" ".join(text for name in self._catalog.prose for text in item.cell(name)), 2 * LONGEST_MESSAGE)
