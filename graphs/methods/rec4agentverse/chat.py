"""Rec4Agentverse in conversation."""

from ...conversation.dual_mode import AgentTurnState, compile_agent_turn, start_agent_turn
from ...conversation.state import ConversationGraph
from .graph import AgentverseState, add_agents


class AgentverseTurnState(AgentTurnState, AgentverseState):
    """The working state of one turn."""


def build() -> ConversationGraph:
    """Build the graph of one turn."""
    graph = start_agent_turn(AgentverseTurnState, "router")
    add_agents(graph)
    return compile_agent_turn(graph, "rec4agentverse_chat", last="selector")


graph = build()
