"""What the audit's graph and its subgraphs work on."""

from typing import Any

from typing_extensions import TypedDict

from .agents import Agent


class BaseAuditState(TypedDict):
    """Enough to find the audit's live objects."""

    plan: dict[str, Any]
    folder: str
    run: str


class PopulationState(BaseAuditState):
    population: list[Agent]
    generation: int
    """How many fusions have been made."""
