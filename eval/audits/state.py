"""The state that the audit's graph shares with its subgraphs."""

from typing import Any

from typing_extensions import TypedDict

from .agents import Agent


class BaseAuditState(TypedDict):
    """The keys with which `get_audit_runtime` finds the audit's live objects."""

    plan: dict[str, Any]
    folder: str
    run: str


class PopulationState(BaseAuditState):
    """The agents of the current generation."""

    population: list[Agent]
    generation: int
    """How many fusions have been made."""
