"""The two kinds of tool: catalogue tools, which return hits, and planner tools, which return a line of text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException
from langgraph.types import Command
from pydantic import BaseModel, Field, create_model

from ..core.errors import RecgraphError
from ..recsys.catalog.filters import Constraint, parse_filter, validate_constraint
from ..recsys.engine.base import Engine
from ..recsys.igd.settings import Decoding
from .agent_tool import AgentTool
from .context import ToolContext

Title = Annotated[str, Field(min_length=1, description="A title or an id")]

Observation = str | tuple[str, Command[Any]]
"""What a planner tool tells the model, and perhaps an update of the graph's state."""


class Hit(TypedDict):
    id: str
    title: str
    score: float


class Scope(BaseModel):
    filters: list[Constraint] = Field([], description="Conditions that every result meets")
    exclude: list[str] = Field([], description="Ids to leave out")
    k: int = Field(10, ge=1, le=1000, description="How many results")


class Narrowing(BaseModel):
    filters: list[str] = Field(
        [], description="Conditions that every result meets, like genres=Comedy,Drama or brand!=Acme or price<=20"
    )


@dataclass(frozen=True)
class CatalogTool:
    """A function of a `ToolContext` and typed arguments that returns hits, the best first."""

    name: str
    description: str
    arguments: type[BaseModel]
    function: Callable[..., list[Hit]]

    def bind(self, context: ToolContext) -> BaseTool:
        """Make the tool for a built-in agent. The context fixes its scope, so a model can't lift a requirement."""
        return self._make_tool(partial(self.function, context), self.arguments)

    def bind_with_filters(self, context: ToolContext) -> BaseTool:
        """Make the tool for a capable model. A call's `filters` can narrow the context's scope, and never widen it."""
        engine = context.engine

        def call(filters: Sequence[str] = (), **arguments: Any) -> list[Hit]:
            try:
                constraints = [validate_constraint(parse_filter(text), engine.catalog) for text in filters]
            except RecgraphError as error:
                raise ToolException(str(error)) from error
            allowed = context.allowed & engine.allowed_mask(constraints)
            return self.function(replace(context, allowed=allowed), **arguments)

        return self._make_tool(call, _add_fields(self.arguments, Narrowing))

    def bind_unscoped(self, load_engine: Callable[[], Engine], decoding: Decoding) -> BaseTool:
        """Make the tool over the whole catalogue, which `load_engine` returns as it is at each call.

        A call gives its own `filters`, `exclude` and `k`, and its hits have their `attributes`.
        """

        def call(
            filters: Sequence[Constraint] = (), exclude: Sequence[str] = (), k: int = 10, **arguments: Any
        ) -> list[dict[str, Any]]:
            engine = load_engine()
            constraints = [validate_constraint(constraint, engine.catalog) for constraint in filters]
            context = ToolContext(engine, engine.allowed_mask(constraints, exclude), depth=k, decoding=decoding)
            hits = self.function(context, **arguments)
            items = engine.get_fitting_items(engine.rows(get_ids(hits)), constraints)
            return [{**hit, "attributes": item.attributes} for hit, item in zip(hits, items, strict=True)]

        schema = _add_fields(self.arguments, Scope)
        return AgentTool(name=self.name, description=self.description, func=call, args_schema=schema)

    def _make_tool(self, function: Callable[..., list[Hit]], schema: type[BaseModel]) -> BaseTool:
        # LangChain reads the type hints of what it is given, and those of a partial can't be read.
        return StructuredTool(
            name=self.name,
            description=self.description,
            func=lambda **arguments: function(**arguments),
            args_schema=schema,
        )


@cache
def _add_fields(arguments: type[BaseModel], extra: type[BaseModel]) -> type[BaseModel]:
    return create_model(arguments.__name__, __base__=(extra, arguments))


def to_hits(engine: Engine, rows: Iterable[int], scores: np.ndarray) -> list[Hit]:
    """Pair rows with their scores."""
    rows = list(rows)
    columns = zip(engine.ids(rows), engine.get_titles(rows), scores.tolist(), strict=True)
    return [Hit(id=item, title=title, score=score) for item, title, score in columns]


def get_ids(hits: Iterable[Hit]) -> list[str]:
    return [hit["id"] for hit in hits]


def resolve_title(engine: Engine, title: str) -> int:
    """Return the row that a title or an id most likely means. Raises `ToolException` if there is none."""
    rows = engine.look_up_item(title)
    if not rows:
        raise ToolException(f"{title!r} is not in the catalogue. Search for it by description instead.")
    return rows[0]


def make_planner_tool(
    name: str,
    description: str,
    function: Callable[..., Observation],
    *,
    takes: type[str] | Iterable[str] | None = None,
    reads: Sequence[str] = (),
) -> BaseTool | None:
    """Make a tool with at most one argument, `input`.

    Args:
        name: What the model calls it.
        description: Its line in the planner's menu.
        function: Called with the input, if the tool takes one, and with the keys in `reads` by name.
        takes: `str` for free text, the allowed inputs, or None for no input. A small model can then name only an
            input that works.
        reads: Keys of the graph's state. They are injected at each call, so that a call sees what the last one left.

    Returns:
        The tool, or None if `takes` is empty. Planners skip a None.
    """
    if takes is None or isinstance(takes, type):
        input_type: Any = takes
    elif choices := tuple(dict.fromkeys(takes)):
        input_type = choices
    else:
        return None

    def call(**arguments: Any) -> tuple[str, Command[Any] | None]:
        inputs = [arguments.pop("input")] if "input" in arguments else []
        result = function(*inputs, **arguments)
        return (result, None) if isinstance(result, str) else result

    return StructuredTool(
        name=name,
        description=description,
        func=call,
        args_schema=_build_planner_schema(input_type, tuple(reads)),
        response_format="content_and_artifact",
    )


@lru_cache(maxsize=256)
def _build_planner_schema(input_type: type[str] | tuple[str, ...] | None, reads: tuple[str, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = dict.fromkeys(reads, Annotated[Any, InjectedToolArg])
    if isinstance(input_type, tuple):
        fields["input"] = Literal[input_type]
    elif input_type:
        fields["input"] = input_type
    return create_model("Arguments", **fields)


def set_candidates(ids: Iterable[str]) -> Command[Any]:
    """Return the state update that makes `ids` the agent's candidates. A repeated id counts once."""
    return Command(update={"slate": list(dict.fromkeys(ids))})
