"""i2Agent (Xu et al., 2025): iAgent with a profile learned from one user's feedback."""

from langgraph.graph import START, StateGraph

from ...blocks.revising import add_retry
from ...context import Context
from ...state import Answer, RankingGraph, Request
from ...steps.answer import answer
from ...steps.intake import intake
from ...steps.recall import recall
from ...steps.rerank import gather_knowledge, parse_instruction, reflect, rerank, take_platform_list
from .profile import ProfileState, extract_interests, learn_profile


def build() -> RankingGraph:
    graph = StateGraph(ProfileState, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence(
        [
            ("intake", intake),
            ("memory", recall),
            ("platform", take_platform_list),
            ("profile", learn_profile),
            ("parser", parse_instruction),
            ("knowledge", gather_knowledge),
            ("extractor", extract_interests),
            ("reranker", rerank),
            ("reflection", reflect),
        ]
    )
    graph.add_node("answer", answer)
    graph.add_edge(START, "intake")
    add_retry(graph, "reflection", again="reranker", then="answer")
    graph.set_finish_point("answer")
    return graph.compile(name="i2agent")


graph = build()
