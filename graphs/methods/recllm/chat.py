"""RecLLM in conversation."""

from ...conversation.dual_mode import AgentTurnState, build_agent_turn
from .graph import RecLLMState, add_agents


class RecLLMTurnState(AgentTurnState, RecLLMState):
    """The working state of one turn."""


graph = build_agent_turn("recllm_chat", RecLLMTurnState, add_agents, first="user_profile", last="ranker")
