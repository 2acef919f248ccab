"""Hybrid-MACRS in conversation."""

from ...conversation.dual_mode import AgentTurnState, compile_agent_turn, start_agent_turn
from ...conversation.state import ConversationGraph
from .graph import HybridState, add_agents


class HybridTurnState(AgentTurnState, HybridState):
    """The working state of one turn."""


def build() -> ConversationGraph:
    """Build the graph of one turn."""
    graph = start_agent_turn(HybridTurnState, "llm_agent")
    add_agents(graph)
    return compile_agent_turn(graph, "hybrid_macrs_chat", last="responder")


graph = build()
