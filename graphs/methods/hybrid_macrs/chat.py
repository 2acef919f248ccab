"""Hybrid-MACRS in conversation."""

from ...conversation.dual_mode import AgentTurnState, build_agent_turn
from .graph import HybridState, add_agents


class HybridTurnState(AgentTurnState, HybridState):
    """The working state of one turn."""


graph = build_agent_turn("hybrid_macrs_chat", HybridTurnState, add_agents, first="llm_agent", last="responder")
