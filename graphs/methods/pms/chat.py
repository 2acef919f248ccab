"""PMS and MAS in conversation."""

from ...conversation.dual_mode import AgentTurnState, compile_agent_turn, start_agent_turn
from ...conversation.state import ConversationGraph
from .graph import TeamState, add_agents


class TeamTurnState(AgentTurnState, TeamState):
    """The working state of one turn."""


def build() -> ConversationGraph:
    """Build the graph of one turn."""
    graph = start_agent_turn(TeamTurnState, "profile")
    add_agents(graph)
    return compile_agent_turn(graph, "pms_chat", last="follow_up_agent")


graph = build()
