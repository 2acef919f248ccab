from ....recsys.scoring.fusion import CandidateFeatures
from ...blocks.tool_loop import ToolLoopState
from ...state import Answer, ResolvedRequest


class ShieldState(ToolLoopState):
    """The first of its turns is the fixed plan; the others are the model's."""

    suggested: list[str]
    """The best finds of the model's own calls."""
    generated: list[str]
    """What a tuned language model expects next, the likeliest first."""


def reset_retrieval_state() -> dict[str, list[str]]:
    return {"turns": [], "suggested": [], "generated": []}


class EvidenceOutput(Answer):
    """What fitting takes from a run. It is never stored, and so need not be JSON."""

    ask: ResolvedRequest
    evidence: CandidateFeatures | None
