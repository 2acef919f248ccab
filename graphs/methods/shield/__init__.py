"""shield: tools carry the quality, a model adds to it, and code has the last word."""

from langgraph.graph import START, StateGraph

from ...context import Context
from ...state import Answer, RankingGraph, Request
from ...steps.answer import answer
from ...steps.intake import intake
from ...steps.recall import recall
from .actor import rank_candidates
from .planner import call_tools, has_calls, plan
from .profile import understand
from .state import ShieldState


def build() -> RankingGraph:
    graph = StateGraph(ShieldState, input_schema=Request, output_schema=Answer, context_schema=Context)
    graph.add_sequence([("intake", intake), ("memory", recall), ("profile", understand), ("planner", plan)])
    graph.add_node("tools", call_tools)
    graph.add_sequence([("actor", rank_candidates), ("answer", answer)])
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("planner", has_calls, {True: "tools", False: "actor"})
    graph.add_edge("tools", "planner")
    graph.set_finish_point("answer")
    return graph.compile(name="shield")


graph = build()
