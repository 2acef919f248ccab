"""What every agent's graph begins and ends with."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ..context import Context
from ..nodes.answer import answer
from ..nodes.intake import intake
from ..nodes.memory import recall_user
from ..roles import assign_roles
from ..runtime.run import Run, Update, step
from ..state import Answer, RankingGraph, Request, State
from .candidates import get_initial_candidates
from .reflection import RetryState
from .tool_loop import ToolLoopState

MethodBuilder = StateGraph[Any, Context, Request, Answer]
_MOST_STEPS = 10_000


class AgentState(ToolLoopState, RetryState):
    """The working state of all the blocks."""


def start_pipeline_graph(state: type[State], *steps: tuple[str, Any]) -> MethodBuilder:
    """intake → memory → the steps, one after another."""
    graph = StateGraph(state, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall_user), *steps])
    graph.add_edge(START, "intake")
    assign_roles(graph, memory=["memory"])
    return graph


def start_agent_graph(state: type[AgentState], first: str) -> MethodBuilder:
    """intake → memory → candidates → `first`. With nothing to choose from, the model is not troubled."""
    graph = start_pipeline_graph(state, ("candidates", load_candidates))
    graph.add_conditional_edges("candidates", _has_candidates, {True: first, False: "answer"})
    return graph


def compile_method(graph: MethodBuilder, name: str, last: str | None = None) -> RankingGraph:
    """`last` → answer. Without `last`, the method's own edges lead there."""
    graph.add_node("answer", answer)
    if last:
        graph.add_edge(last, "answer")
    graph.set_finish_point("answer")
    compiled = graph.compile(name=name)
    compiled.__class__ = _SelfBounded
    return compiled


def compile_single_step(name: str, actor: Any) -> RankingGraph:
    """Compile intake → memory → actor → answer, the whole graph of a method that only ranks."""
    graph = start_pipeline_graph(State, ("actor", actor))
    assign_roles(graph, actor=["actor"])
    return compile_method(graph, name, last="actor")


@step
def load_candidates(state: AgentState, run: Run) -> Update:
    """The candidates given, or else the best of the catalogue. A thread's last run leaves nothing behind."""
    return {"slate": get_initial_candidates(state, run), **reset_agent_state()}


def reset_agent_state() -> Update:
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
