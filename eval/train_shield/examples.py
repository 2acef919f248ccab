"""Cases, as shield sees them."""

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
    evidence: CandidateFeatures | None
    """None where shield found no candidate."""
    targets: list[int]
    """The rows of those that are known."""
    notes: Sequence[Note] = ()

    @property
    def target_mask(self) -> np.ndarray:
        """Which candidates are targets."""
        return np.isin(self.evidence.rows if self.evidence else [], self.targets)


def build_training_examples(cases: Sequence[Case], context: Context) -> list[TrainingExample]:
    graph, engine = build_evidence_graph(), Resources(context).engine
    examples = []
    for case in track_progress(cases, f"Running shield on {len(cases):,} cases"):
        ask = dict(case.ask)
        if listed := ask.get("candidates"):  # shuffled, or a tie would go to a target that is listed first
            ask["candidates"] = [listed[at] for at in keyed_rng(context.seed, case.id).permutation(len(listed))]
        found = graph.invoke(ask, context=context)  # type: ignore[call-overload]
        targets = engine.with_external_items(found["ask"]["outsiders"]).rows(case.targets)
        examples.append(TrainingExample(found["evidence"], targets, found["notes"]))
    return examples
