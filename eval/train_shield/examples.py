"""Turns cases into training examples: shield's candidates and their features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.notes import Note
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.methods.shield.graph import build_evidence_graph
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.fusion import CandidateFeatures
from ..spec.cases import Case


@dataclass(frozen=True)
class TrainingExample:
    """One case's candidates with their features, and its targets."""

    evidence: CandidateFeatures | None
    """None where shield found no candidate."""
    targets: list[int]
    """The rows of the targets. Unknown items are left out."""
    notes: Sequence[Note] = ()

    @property
    def target_mask(self) -> np.ndarray:
        """For each candidate, whether it is a target."""
        return np.isin(self.evidence.rows if self.evidence else [], self.targets)


def build_training_examples(cases: Sequence[Case], context: Context) -> list[TrainingExample]:
    """Run shield on each case, up to the point where it would apply the weights."""
    graph = build_evidence_graph()
    engine = Resources(context).engine
    examples = []
    for case in track_progress(cases, f"Running shield on {len(cases):,} cases"):
        inputs = dict(case.ask)
        if candidates := inputs.get("candidates"):
            # Shuffled, or a tie would go to a target that is listed first.
            order = keyed_rng(context.seed, case.id).permutation(len(candidates))
            inputs["candidates"] = [candidates[index] for index in order]
        state = graph.invoke(inputs, context=context)  # type: ignore[call-overload]
        targets = engine.with_external_items(state["ask"]["outsiders"]).rows(case.targets)
        examples.append(TrainingExample(state["evidence"], targets, state["notes"]))
    return examples
