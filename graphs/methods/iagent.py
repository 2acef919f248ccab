"""iAgent (Xu et al., 2025): an agent that re-ranks the platform's list by its user's instruction."""

from ..blocks.builder import finish, in_sequence
from ..blocks.reflection import add_retry
from ..families.iagent import RerankState, gather_knowledge, parse_instruction, reflect, rerank, take_platform_list
from ..state import RankingGraph


def build() -> RankingGraph:
    graph = in_sequence(
        RerankState,
        ("platform", take_platform_list),
        ("parser", parse_instruction),
        ("knowledge", gather_knowledge),
        ("reranker", rerank),
        ("reflection", reflect),
    )
    add_retry(graph, "reflection", again="reranker", then="answer")
    return finish(graph, "iagent")


graph = build()
