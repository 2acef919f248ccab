"""search: rewrite the request, cut it into parts, search for each, and compare what was found, citing the catalogue."""

from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from ...blocks.reflection import add_retry
from ...context import Context
from ...nodes.answer import answer
from ...nodes.memory import recall
from .decompose import decompose, rewrite, take_in
from .execute import execute, merge, send_parts
from .state import Options, SearchAnswer, SearchRequest, SearchState
from .synthesise import check_claims, synthesise

__all__ = ["Options", "graph"]


def build() -> CompiledStateGraph[Any, Context, SearchRequest, SearchAnswer]:
    graph = StateGraph(SearchState, input_schema=SearchRequest, output_schema=SearchAnswer, context_schema=Context)
    graph.add_sequence([("intake", take_in), ("memory", recall), ("rewrite", rewrite), ("decompose", decompose)])
    graph.add_sequence([("execute", execute), ("merge", merge), ("synthesise", synthesise), ("check", check_claims)])
    graph.add_node("answer", answer)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("decompose", send_parts, ["execute"])
    add_retry(graph, "check", again="synthesise", then="answer")
    graph.set_finish_point("answer")
    return graph.compile(name="search")


graph = build()
