"""i2Agent (Xu et al., 2025): iAgent with a profile learned from one user's feedback."""

from ...blocks.builder import finish, in_sequence
from ...blocks.reflection import add_retry
from ...families.iagent import gather_knowledge, parse_instruction, reflect, rerank, take_platform_list
from ...state import RankingGraph
from .profile import ProfileState, extract_interests, learn_profile


def build() -> RankingGraph:
    graph = in_sequence(
        ProfileState,
        ("platform", take_platform_list),
        ("profile", learn_profile),
        ("parser", parse_instruction),
        ("knowledge", gather_knowledge),
        ("extractor", extract_interests),
        ("reranker", rerank),
        ("reflection", reflect),
    )
    add_retry(graph, "reflection", again="reranker", then="answer")
    return finish(graph, "i2agent")


graph = build()
