"""Cases, as shield sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.notes import Note
from ...core.progress import progress
from ...graphs.context import Context
from ...graphs.methods.shield.graph import build_for_fitting
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import generator
from ...recsys.scoring.fusion import Evidence
from ..spec.cases import Case


@dataclass(frozen=True)
class Example:
    evidence: Evidence | None
    """None where shield found no candidate."""
    targets: list[int]
    """The rows of those that are known."""
    notes: Sequence[Note] = ()

    @property
    def hits(self) -> np.ndarray:
        """Which candidates are targets."""
        return np.isin(self.evidence.rows if self.evidence else [], self.targets)


def examples_of(cases: Sequence[Case], context: Context) -> list[Example]:
    graph, engine = build_for_fitting(), Resources(context).engine
    examples = []
    for case in progress(cases, f"Running shield on {len(cases):,} cases"):
        ask = dict(case.ask)
        if listed := ask.get("candidates"):  # shuffled, or a tie would go to a target that is listed first
            ask["candidates"] = [listed[at] for at in generator(context.seed, case.id).permutation(len(listed))]
        found = graph.invoke(ask, context=context)  # type: ignore[call-overload]
        targets = engine.including(found["ask"]["outsiders"]).rows(case.targets)
        examples.append(Example(found["evidence"], targets, found["notes"]))
    return examples
