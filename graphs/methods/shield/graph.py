"""shield: tools retrieve and score candidates, a model may add some and judge them, and code enforces constraints."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ...blocks.tool_loop import add_tool_loop
from ...context import Context
from ...nodes.answer import answer
from ...nodes.intake import intake
from ...nodes.memory import recall_user
from ...roles import assign_roles
from ...runtime.method_graph import MethodGraphBuilder
from ...state import Answer, RankingGraph, Request
from .actor import add_actor_edges, rank_candidates, return_evidence
from .planner import call_tools, plan_retrieval
from .profile import understand_request
from .state import EvidenceOutput, ShieldState


def build() -> RankingGraph:
    """Build shield's graph."""
    graph = MethodGraphBuilder(ShieldState, input_schema=Request, output_schema=Answer, context_schema=Context)
    _add_retrieval_nodes(graph)
    graph.add_node("actor", rank_candidates)
    graph.add_node("answer", answer)
    add_actor_edges(graph)
    graph.set_finish_point("answer")
    assign_roles(graph, profile=["profile"], memory=["memory"], planner=["planner"], actor=["tools", "actor"])
    return graph.compile(name="shield")


def build_evidence_graph() -> CompiledStateGraph[Any, Context, Request, EvidenceOutput]:
    """Build the variant of shield's graph that returns the candidates' features, before any weights are applied."""
    graph = StateGraph(ShieldState, input_schema=Request, output_schema=EvidenceOutput, context_schema=Context)
    _add_retrieval_nodes(graph)
    graph.add_node("actor", return_evidence)
    graph.set_finish_point("actor")
    return graph.compile(name="shield's evidence")


def _add_retrieval_nodes(graph: StateGraph[Any, Context, Request, Any]) -> None:
    """Add everything that comes before the `actor` node."""
    graph.add_edge(START, "intake")
    graph.add_sequence(
        [
            ("intake", intake),
            ("memory", recall_user),
            ("profile", understand_request),
            ("planner", plan_retrieval),
        ]
    )
    graph.add_node("tools", call_tools)
    add_tool_loop(graph, "planner", "tools", then="actor")


graph = build()
