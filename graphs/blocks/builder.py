"""What every agent's graph begins and ends with."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..context import Context
from ..nodes.answer import answer
from ..nodes.intake import intake
from ..nodes.memory import recall
from ..runtime.run import Run, Update, step
from ..state import Answer, RankingGraph, Request, State
from .candidates import opening_list
from .reflection import RevisingState
from .tool_loop import LoopState

Builder = StateGraph[Any, Context, Request, Answer]
_MOST_STEPS = 10_000


class AgentState(LoopState, RevisingState):
    """The working state of all the blocks."""


def in_sequence(state: type[State], *steps: tuple[str, Any]) -> Builder:
    """intake → memory → the steps, one after another."""
    graph = StateGraph(state, input_schema=Request, output_schema=Answer, context_schema=Context)
    return graph.add_sequence([("intake", intake), ("memory", recall), *steps]).add_edge(START, "intake")


def begin(state: type[AgentState], first: str) -> Builder:
    """intake → memory → candidates → `first`. With nothing to choose from, the model is not troubled."""
    graph = in_sequence(state, ("candidates", open_bus))
    graph.add_conditional_edges("candidates", _has_candidates, {True: first, False: "answer"})
    return graph


def finish(graph: Builder, name: str, last: str | None = None) -> RankingGraph:
    """`last` → answer. Without `last`, the method's own edges lead there."""
    graph.add_node("answer", answer)
    if last:
        graph.add_edge(last, "answer")
    graph.set_finish_point("answer")
    compiled = graph.compile(name=name)
    compiled.__class__ = _SelfBounded
    return compiled


@step
def open_bus(state: AgentState, run: Run) -> Update:
    """The candidates given, or else the best of the catalogue. A thread's last run leaves nothing behind."""
    return {"slate": opening_list(state, run), **nothing_tried()}


def nothing_tried() -> Update:
    return {"calls": [], "turns": [], "attempts": 0, "faults": [], "again": False}


def _has_candidates(state: State) -> bool:
    return bool(state["slate"])


class _SelfBounded(CompiledStateGraph[Any, Context, Request, Answer]):
    """`batch` would impose LangChain's limit of 25 steps, even over the graph's own config. The blocks count theirs."""

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        return super().batch(inputs, _roomy(config), **options)

    async def abatch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        return await super().abatch(inputs, _roomy(config), **options)


def _roomy(config: RunnableConfig | list[RunnableConfig] | None) -> Any:
    if isinstance(config, list | tuple):
        return [_roomy(each) for each in config]
    return {"recursion_limit": _MOST_STEPS, **(config or {})}
