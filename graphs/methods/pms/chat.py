"""PMS and MAS in conversation."""

from ...conversation.dual_mode import AgentTurnState, build_agent_turn
from .graph import TeamState, add_agents


class TeamTurnState(AgentTurnState, TeamState):
    """The working state of one turn."""


graph = build_agent_turn("pms_chat", TeamTurnState, add_agents, first="profile", last="follow_up_agent")
