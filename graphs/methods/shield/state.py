"""shield's working state, and the output from which its weights are fitted."""

from ....recsys.scoring.fusion import CandidateFeatures
from ...blocks.tool_loop import ToolLoopState
from ...state import Answer, ResolvedRequest


class ShieldState(ToolLoopState):
    """shield's working state. The first of its `turns` is the fixed plan, and the others are the model's."""

    suggested: list[str]
    """The best results of the model's own calls."""
    generated: list[str]
    """The ids that IGD's tuned model expects next, the likeliest first."""


def reset_retrieval_state() -> dict[str, list[str]]:
    """Return the update that clears the trace and what the tools found."""
    return {"turns": [], "suggested": [], "generated": []}


class EvidenceOutput(Answer):
    """What fitting the weights needs of a run. It is never stored, and so need not be JSON."""

    ask: ResolvedRequest
    evidence: CandidateFeatures | None
