"""shield: tools carry the quality, a model adds to it, and code has the last word."""

from typing import Any, TypeVar

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ...blocks.tool_loop import add_tool_loop
from ...context import Context
from ...nodes.answer import answer
from ...nodes.intake import intake
from ...nodes.memory import recall_user
from ...roles import assign_roles
from ...state import Answer, RankingGraph, Request
from .actor import rank_candidates, return_evidence
from .planner import call_tools, plan_retrieval
from .profile import understand_request
from .state import EvidenceOutput, ShieldState

Builder = TypeVar("Builder", bound=StateGraph[Any, Context, Request, Any])


def build() -> RankingGraph:
    graph = _up_to_actor(StateGraph(ShieldState, input_schema=Request, output_schema=Answer, context_schema=Context))
    graph.add_sequence([("actor", rank_candidates), ("answer", answer)])
    graph.set_finish_point("answer")
    assign_roles(graph, profile=["profile"], memory=["memory"], planner=["planner"], actor=["tools", "actor"])
    return graph.compile(name="shield")


def build_evidence_graph() -> CompiledStateGraph[Any, Context, Request, EvidenceOutput]:
    """The same graph, which stops before the weights are applied and returns the evidence."""
    graph = _up_to_actor(
        StateGraph(ShieldState, input_schema=Request, output_schema=EvidenceOutput, context_schema=Context)
    )
    graph.add_node("actor", return_evidence)
    graph.set_finish_point("actor")
    return graph.compile(name="shield's evidence")


def _up_to_actor(graph: Builder) -> Builder:
    graph.add_sequence(
        [("intake", intake), ("memory", recall_user), ("profile", understand_request), ("planner", plan_retrieval)]
    )
    graph.add_node("tools", call_tools)
    graph.add_edge(START, "intake")
    add_tool_loop(graph, "planner", "tools", then="actor")
    return graph


graph = build()
