"""Turns cases into training examples: shield's candidates and their features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.notes import Note
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.methods.shield.graph import build_evidence_graph
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.fusion import CandidateFeatures
from ...recsys.scoring.request_log.features import LoggedFeatures, RequestLog, substitute_log
from ..spec.cases import Case


@dataclass(frozen=True)
class TrainingExample:
    """One case's candidates with their features, and its targets."""

    evidence: CandidateFeatures | None
    """None where shield found no candidate."""
    targets: list[int]
    """The rows of the targets. Unknown items are left out."""
    notes: Sequence[Note] = ()
    conversation: str | None = None
    fold: int | None = None
    """The fold that the log behind its features lacks, or None if it saw no log."""

    @property
    def target_mask(self) -> np.ndarray:
        """For each candidate, whether it is a target."""
        return np.isin(self.evidence.rows if self.evidence else [], self.targets)

    def without_log(self) -> "TrainingExample":
        """Return the example as it would be scored if there were no log."""
        if isinstance(self.evidence, LoggedFeatures):
            return replace(self, evidence=self.evidence.without_log())
        return self


def build_training_examples(
    cases: Sequence[Case],
    context: Context,
    folds: Sequence[int] = (),
    fold_logs: Sequence[RequestLog] | Mapping[int, RequestLog] = (),
) -> list[TrainingExample]:
    """Run shield on each case, up to the point where it would apply the weights.

    The stored log is never read, since it may hold these very cases.

    Args:
        cases: The cases to run.
        context: Names the data set, the model and the seed.
        folds: Each case's fold. Without them, shield runs with no log.
        fold_logs: For each fold, the log that its cases see.
    """
    graph = build_evidence_graph()
    context = replace(context, fallback=False)  # weights are stored under the model's name
    engine = Resources(context).engine
    examples = []
    for position, case in enumerate(track_progress(cases, f"Running shield on {len(cases):,} cases")):
        fold = folds[position] if folds else None
        inputs = dict(case.ask)
        if candidates := inputs.get("candidates"):
            # Shuffled, or a tie would go to a target that is listed first.
            order = keyed_rng(context.seed, case.id).permutation(len(candidates))
            inputs["candidates"] = [candidates[index] for index in order]
        with substitute_log(None if fold is None else fold_logs[fold]):
            state = graph.invoke(inputs, context=context)  # type: ignore[call-overload]
        targets = engine.with_external_items(state["ask"]["outsiders"]).rows(case.targets)
        evidence = state["evidence"]
        if isinstance(evidence, LoggedFeatures):
            evidence = replace(evidence, lookup=None)  # only reasons need it, and it grows with the log
        examples.append(TrainingExample(evidence, targets, state["notes"], case.conversation, fold))
    return examples
