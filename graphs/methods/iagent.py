"""iAgent (Xu et al., 2025): an agent that re-ranks the platform's list by its user's instruction."""

from langgraph.graph import START, StateGraph

from ..blocks.revising import add_retry
from ..context import Context
from ..state import Answer, RankingGraph, Request
from ..steps.answer import answer
from ..steps.intake import intake
from ..steps.recall import recall
from ..steps.rerank import (
    RerankState,
    gather_knowledge,
    parse_instruction,
    reflect,
    rerank,
    take_platform_list,
)


def build() -> RankingGraph:
    graph = StateGraph(RerankState, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence(
        [
            ("intake", intake),
            ("memory", recall),
            ("platform", take_platform_list),
            ("parser", parse_instruction),
            ("knowledge", gather_knowledge),
            ("reranker", rerank),
            ("reflection", reflect),
        ]
    )
    graph.add_node("answer", answer)
    graph.add_edge(START, "intake")
    add_retry(graph, "reflection", again="reranker", then="answer")
    graph.set_finish_point("answer")
    return graph.compile(name="iagent")


graph = build()
