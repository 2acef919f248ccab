"""RecLLM in conversation."""

from ...conversation.dual_mode import AgentTurnState, compile_agent_turn, start_agent_turn
from ...conversation.state import ConversationGraph
from .graph import RecLLMState, add_agents


class RecLLMTurnState(AgentTurnState, RecLLMState):
    """The working state of one turn."""


def build() -> ConversationGraph:
    """Build the graph of one turn."""
    graph = start_agent_turn(RecLLMTurnState, "user_profile")
    add_agents(graph)
    return compile_agent_turn(graph, "recllm_chat", last="ranker")


graph = build()
