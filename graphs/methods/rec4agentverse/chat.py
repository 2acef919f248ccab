"""Rec4Agentverse in conversation."""

from ...conversation.dual_mode import AgentTurnState, build_agent_turn
from .graph import AgentverseState, add_agents


class AgentverseTurnState(AgentTurnState, AgentverseState):
    """The working state of one turn."""


graph = build_agent_turn("rec4agentverse_chat", AgentverseTurnState, add_agents, first="router", last="selector")
