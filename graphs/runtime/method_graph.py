"""The class of every method's graph: a compiled LangGraph graph that also fits inside another program."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import create_model

from ..context import Context
from .graph_tool import make_graph_tool
from .parent_context import build_context

InputT = TypeVar("InputT", bound=Any)
OutputT = TypeVar("OutputT", bound=Any)
_BOUND_CONTEXT_KEY = "__recgraph_context"
_RECURSION_LIMIT = 10_000


class MethodGraphBuilder(StateGraph[Any, Context, InputT, OutputT]):
    """A `StateGraph` that compiles to a `MethodGraph`."""

    def compile(self, *args: Any, **options: Any) -> "MethodGraph[InputT, OutputT]":
        """Compile the graph, with the arguments of `StateGraph.compile`."""
        compiled = super().compile(*args, **options)
        compiled.__class__ = MethodGraph
        return cast(MethodGraph[InputT, OutputT], compiled)


class MethodGraph(CompiledStateGraph[Any, Context, InputT, OutputT]):
    """A graph that can keep a context of its own, and serve as a tool.

    Its loops count their own steps, so `batch` doesn't impose LangChain's limit of 25.
    """

    def bind(self, **options: Any) -> Runnable[Any, Any]:
        """Fix arguments of `invoke`. With `context` alone the result is still a graph, to draw or to make a tool of."""
        if options.keys() != {"context"}:
            return super().bind(**options)
        return self.with_config(configurable={_BOUND_CONTEXT_KEY: build_context(options["context"])})

    def as_tool(
        self,
        args_schema: Any = None,
        *,
        name: str | None = None,
        description: str | None = None,
        arg_types: dict[str, type] | None = None,
    ) -> BaseTool:
        """Make a tool of the graph, which answers a model's mistakes with an error message.

        Args:
            args_schema: A pydantic model of the inputs that the tool takes. By default it takes all, and requires none.
            name: The tool's name, by default the graph's.
            description: What a model is told of the tool.
            arg_types: In place of `args_schema`, the types of required inputs, by name.
        """
        if arg_types and not args_schema:
            fields: dict[str, Any] = dict(arg_types)
            args_schema = create_model("Arguments", **fields)
        return make_graph_tool(self, args_schema, name, description)

    def stream(self, *args: Any, context: Any = None, **options: Any) -> Iterator[Any]:
        """Stream as LangGraph does, by default with the bound context. `invoke` comes through here."""
        return super().stream(*args, context=context or self._bound_context, **options)

    def astream(self, *args: Any, context: Any = None, **options: Any) -> AsyncIterator[Any]:
        """Stream as LangGraph does, by default with the bound context. `ainvoke` comes through here."""
        return super().astream(*args, context=context or self._bound_context, **options)

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        """Invoke the graph on each input, in threads."""
        return super().batch(inputs, _add_recursion_limit(config), **options)

    async def abatch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        """Invoke the graph on each input, concurrently."""
        return await super().abatch(inputs, _add_recursion_limit(config), **options)

    @property
    def _bound_context(self) -> Context | None:
        return (self.config or {}).get("configurable", {}).get(_BOUND_CONTEXT_KEY)


def _add_recursion_limit(config: RunnableConfig | list[RunnableConfig] | None) -> Any:
    if isinstance(config, list | tuple):
        return [_add_recursion_limit(input_config) for input_config in config]
    return {"recursion_limit": _RECURSION_LIMIT, **(config or {})}
