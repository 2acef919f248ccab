"""search: rewrite the request, cut it into parts, search for each, and compare what was found, citing the catalogue."""

from typing import Any

from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph

from ...blocks.reflection import add_retry_loop
from ...context import Context
from ...nodes.answer import answer
from ...nodes.memory import recall_user
from ...roles import assign_roles
from ...runtime.method_graph import MethodGraphBuilder
from .decompose import decompose_request, rewrite_request, start_search
from .execute import merge_parts, search_part, send_parts
from .state import SearchAnswer, SearchRequest, SearchState
from .synthesize import check_claims, draft_claims


def build() -> CompiledStateGraph[Any, Context, SearchRequest, SearchAnswer]:
    """Build the search agent's graph."""
    graph = MethodGraphBuilder(
        SearchState, input_schema=SearchRequest, output_schema=SearchAnswer, context_schema=Context
    )
    graph.add_edge(START, "intake")
    graph.add_sequence(
        [
            ("intake", start_search),
            ("memory", recall_user),
            ("rewrite", rewrite_request),
            ("decompose", decompose_request),
        ]
    )
    graph.add_conditional_edges("decompose", send_parts, ["execute"])
    graph.add_sequence(
        [
            ("execute", search_part),
            ("merge", merge_parts),
            ("synthesise", draft_claims),
            ("check", check_claims),
        ]
    )
    add_retry_loop(graph, "check", again="synthesise", then="answer")
    graph.add_node("answer", answer)
    graph.set_finish_point("answer")
    assign_roles(
        graph, memory=["memory"], planner=["rewrite", "decompose", "check"], actor=["execute", "merge", "synthesise"]
    )
    return graph.compile(name="search")


graph = build()
