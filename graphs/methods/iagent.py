"""iAgent (Xu et al., 2025): an agent that re-ranks the platform's list by its user's instruction."""

from ..blocks.builder import compile_method, start_pipeline_graph
from ..blocks.reflection import add_retry_loop
from ..families.iagent import (
    RerankState,
    gather_knowledge,
    load_platform_candidates,
    parse_instruction,
    reflect,
    rerank,
)
from ..roles import assign_roles
from ..state import RankingGraph


def build() -> RankingGraph:
    """Build iAgent's graph."""
    graph = start_pipeline_graph(
        RerankState,
        ("platform", load_platform_candidates),
        ("parser", parse_instruction),
        ("knowledge", gather_knowledge),
        ("reranker", rerank),
        ("reflection", reflect),
    )
    add_retry_loop(graph, "reflection", again="reranker", then="answer")
    assign_roles(graph, planner=["parser", "reflection"], actor=["knowledge", "reranker"])
    return compile_method(graph, "iagent")


graph = build()
