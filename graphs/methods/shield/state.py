from ....recsys.scoring.fusion import Evidence
from ...blocks.tool_loop import LoopState
from ...state import Answer, Ask


class ShieldState(LoopState):
    """The first of its turns is the fixed plan; the others are the model's."""

    suggested: list[str]
    """The best finds of the model's own calls."""
    generated: list[str]
    """What a tuned language model expects next, the likeliest first."""


def nothing_gathered() -> dict[str, list[str]]:
    return {"turns": [], "suggested": [], "generated": []}


class Gathered(Answer):
    """What fitting takes from a run. It is never stored, and so need not be JSON."""

    ask: Ask
    evidence: Evidence | None
