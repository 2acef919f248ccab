"""Look-up, filter, search, similar, rank and generate. Each lists `{"id", "title", "score"}`, best first."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, Field, create_model

from ..recsys.catalog.filters import Constraint, validate_constraint
from ..recsys.engine.base import Engine
from ..recsys.igd.settings import Decoding

Found = list[dict[str, Any]]
Title = Annotated[str, Field(min_length=1, description="A title or an id")]


class Scope(BaseModel):
    filters: list[Constraint] = Field([], description="Conditions that every result meets")
    exclude: list[str] = Field([], description="Ids to leave out")
    k: int = Field(10, ge=1, le=1000, description="How many results")


class LookUp(BaseModel):
    title: Title


class Filter(BaseModel):
    pass


class Search(BaseModel):
    query: str = Field(min_length=1, description="What the items should be like")


class Similar(BaseModel):
    items: list[Title] = Field(min_length=1)


class Rank(BaseModel):
    history: list[Title] = Field([], description="What a user liked, oldest first")


class Generate(Rank):
    pass


_ARGUMENTS: dict[str, type[BaseModel]] = {
    "look_up": LookUp,
    "filter": Filter,
    "search": Search,
    "similar": Similar,
    "rank": Rank,
    "generate": Generate,
}
_SCOPED = {name: create_model(own.__name__, __base__=(Scope, own)) for name, own in _ARGUMENTS.items()}


class CatalogTools:
    """With `within`, the tools see only those rows, return `depth` of them, and take no filters of their own: that is
    how an agent hands them to a model. `history` then stands before whatever `rank` and `generate` are given."""

    def __init__(
        self,
        engine: Engine,
        within: np.ndarray | None = None,
        depth: int = 10,
        history: Sequence[int] = (),
        decoding: Decoding | None = None,
    ) -> None:
        self._engine, self._within, self._depth, self._history = engine, within, depth, list(history)
        self._decoding = decoding or Decoding()

    def tool(self, name: str) -> BaseTool:
        function = getattr(self, name)
        schema = (_SCOPED if self._within is None else _ARGUMENTS)[name]
        return StructuredTool(name=name, description=function.__doc__, func=function, args_schema=schema)

    def all(self) -> list[BaseTool]:
        can_generate = self._engine.igd_models.has_model(self._decoding)
        return [self.tool(name) for name in _ARGUMENTS if name != "generate" or can_generate]

    def look_up(self, title: str, **scope: Any) -> Found:
        """Find an item by its title."""
        allowed, k = self._scope(**scope)
        rows = [row for row in self._engine.look_up_item(title) if allowed[row]][:k]
        return self._found(rows, 1 / np.arange(1, len(rows) + 1))

    def filter(self, **scope: Any) -> Found:
        """List the items that meet the filters, the most liked first."""
        return self._found(*self._engine.rank([], *self._scope(**scope)))

    def search(self, query: str, **scope: Any) -> Found:
        """Find items by a description."""
        return self._found(*self._engine.search(query, *self._scope(**scope)))

    def similar(self, items: list[str], **scope: Any) -> Found:
        """Find items that are like the given titles."""
        return self._found(*self._engine.find_similar(self._rows(items), *self._scope(**scope)))

    def rank(self, history: Sequence[str] = (), **scope: Any) -> Found:
        """Rank new items for a user's history."""
        return self._found(*self._engine.rank(*self._after(history, scope)))

    def generate(self, history: Sequence[str] = (), **scope: Any) -> Found:
        """Ask a language model that was tuned on this catalogue what follows a user's history."""
        rows, allowed, k = self._after(history, scope)
        size = len(self._engine.catalog)
        if not (rows := [row for row in rows if row < size]):
            raise ToolException("generate needs a history. Give a title or more, or use rank.")
        (found,) = self._engine.igd_models.get_decoder(self._decoding).decode(
            [(rows, allowed[:size])], k, self._decoding
        )
        return self._found([row for row, _ in found], np.array([score for _, score in found]))

    def _after(self, history: Sequence[str], scope: dict[str, Any]) -> tuple[list[int], np.ndarray, int]:
        """The whole history, the rows that may follow it, and how many."""
        rows = self._history + self._rows(history)
        allowed, k = self._scope(**scope)
        allowed = allowed.copy()
        allowed[rows] = False
        return rows, allowed, k

    def _scope(
        self, filters: Sequence[Constraint] = (), exclude: Sequence[str] = (), k: int = 10
    ) -> tuple[np.ndarray, int]:
        if self._within is not None:
            return self._within, self._depth
        return self._engine.allowed_mask(
            [validate_constraint(given, self._engine.catalog) for given in filters], exclude
        ), k

    def _rows(self, titles: Sequence[str]) -> list[int]:
        matches = {title: self._engine.look_up_item(title) for title in titles}
        if unknown := [title for title, rows in matches.items() if not rows]:
            raise ToolException(f"{unknown[0]!r} is not in the catalogue. Search for it by description instead.")
        return [matches[title][0] for title in titles]

    def _found(self, rows: Iterable[int], scores: np.ndarray) -> Found:
        rows = list(rows)
        columns = self._engine.ids(rows), self._engine.get_titles(rows), scores.tolist()
        return [{"id": item_id, "title": title, "score": score} for item_id, title, score in zip(*columns, strict=True)]
