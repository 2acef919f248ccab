"""shield's working state, and the output from which its weights are fitted."""

from typing_extensions import TypedDict

from ....recsys.scoring.fusion import CandidateFeatures
from ...blocks.tool_loop import ToolLoopState
from ...state import Recommendations, ResolvedRequest


class Review(TypedDict):
    """What a trusted model made of the candidates that it read. Items are ids."""

    accepted: list[str]
    """The best first."""
    rejected: list[str]
    reasons: dict[str, str]
    """The model's reasons that passed the check."""
    has_checked_fit: bool
    """Whether the reply said if any item fits, as opposed to giving only an order."""
    is_final: bool
    """False while the model searches for more."""


class ShieldState(ToolLoopState):
    """shield's working state. The first of its `turns` is the fixed plan, and the others are the model's."""

    suggested: list[str]
    """The ids of the titles that the model suggested, best first, and then the best results of its own calls."""
    generated: list[str]
    """The ids that IGD's tuned model expects next, the likeliest first."""
    review: Review | None
    """The judge's review, or None before it and without one."""


def is_searching_again(state: ShieldState) -> bool:
    """Tell whether the judge found too little, so that the model may call tools."""
    review = state.get("review")
    return review is not None and not review["is_final"]


def reset_retrieval_state() -> dict[str, list[str]]:
    """Return the update that clears the trace and what the tools found."""
    return {"turns": [], "suggested": [], "generated": []}


class EvidenceOutput(Recommendations):
    """What fitting the weights needs of a run. It is never stored, and so need not be JSON."""

    ask: ResolvedRequest
    evidence: CandidateFeatures | None
