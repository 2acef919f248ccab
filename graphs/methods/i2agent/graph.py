"""i2Agent (Xu et al., 2025): iAgent with a profile learned from one user's feedback."""

from ...blocks.builder import compile_method, start_pipeline_graph
from ...blocks.reflection import add_retry_loop
from ...families.iagent import gather_knowledge, load_platform_candidates, parse_instruction, reflect, rerank
from ...roles import assign_roles
from ...state import RankingGraph
from .profile import ProfileState, extract_interests, learn_profile


def build() -> RankingGraph:
    """Build i2Agent's graph."""
    graph = start_pipeline_graph(
        ProfileState,
        ("platform", load_platform_candidates),
        ("profile", learn_profile),
        ("parser", parse_instruction),
        ("knowledge", gather_knowledge),
        ("extractor", extract_interests),
        ("reranker", rerank),
        ("reflection", reflect),
    )
    add_retry_loop(graph, "reflection", again="reranker", then="answer")
    assign_roles(
        graph, profile=["profile", "extractor"], planner=["parser", "reflection"], actor=["knowledge", "reranker"]
    )
    return compile_method(graph, "i2agent")


graph = build()
