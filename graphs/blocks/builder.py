"""The first and last nodes of every method's graph, and the functions that wire them."""

from typing import Any

from langgraph.graph import START, StateGraph

from ..context import Context
from ..nodes.answer import answer
from ..nodes.intake import intake
from ..nodes.memory import recall_user
from ..roles import assign_roles
from ..runtime.method_graph import MethodGraphBuilder
from ..runtime.run import Run, Update, step
from ..state import Answer, RankingGraph, Request, State
from .candidates import get_initial_candidates
from .reflection import RetryState
from .tool_loop import ToolLoopState

MethodBuilder = StateGraph[Any, Context, Request, Answer]


class AgentState(ToolLoopState, RetryState):
    """The working state that the tool loop and the retry loop need. Subclass it to add keys."""


def start_pipeline_graph(state: type[State], *steps: tuple[str, Any]) -> MethodBuilder:
    """Start a graph that runs intake → memory → the steps, one after another.

    Args:
        state: The class of the working state: `State` or a subclass.
        *steps: Each further node, as its name and a function decorated with `step`.

    Returns:
        A builder, to be finished with `compile_method`.
    """
    graph = MethodGraphBuilder(state, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall_user), *steps])
    graph.add_edge(START, "intake")
    assign_roles(graph, memory=["memory"])
    return graph


def start_agent_graph(state: type[AgentState], first: str) -> MethodBuilder:
    """Start a graph that runs intake → memory → candidates → `first`.

    With no candidates it goes straight to `answer`, and the model isn't called.

    Args:
        state: The class of the working state: `AgentState` or a subclass.
        first: The name of the agent's first node, which the caller adds.

    Returns:
        A builder, to be finished with `compile_method`.
    """
    graph = start_pipeline_graph(state, ("candidates", load_candidates))
    graph.add_conditional_edges("candidates", _has_candidates, {True: first, False: "answer"})
    return graph


def compile_method(graph: MethodBuilder, name: str, last: str | None = None) -> RankingGraph:
    """Add the `answer` node and compile the graph. It isn't held to LangChain's limit of 25 steps under `batch`.

    Args:
        graph: A builder from `start_pipeline_graph` or `start_agent_graph`.
        name: The compiled graph's name.
        last: The node that leads to `answer`, or None if the method's own edges lead there.
    """
    graph.add_node("answer", answer)
    if last:
        graph.add_edge(last, "answer")
    graph.set_finish_point("answer")
    return graph.compile(name=name)


def compile_single_step(name: str, actor: Any) -> RankingGraph:
    """Compile intake → memory → actor → answer, the whole graph of a method that only ranks."""
    graph = start_pipeline_graph(State, ("actor", actor))
    assign_roles(graph, actor=["actor"])
    return compile_method(graph, name, last="actor")


@step
def load_candidates(state: AgentState, run: Run) -> Update:
    """Put the initial candidates in `slate`, and clear what a thread's last run left."""
    return {"slate": get_initial_candidates(state, run), **reset_agent_state()}


def reset_agent_state() -> Update:
    """Return the update that clears the keys of the tool loop and the retry loop."""
    return {"calls": [], "turns": [], "attempts": 0, "faults": [], "again": False}


def _has_candidates(state: State) -> bool:
    return bool(state["slate"])
