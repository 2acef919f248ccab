"""The protocols through which the runner does a run's work, without knowing what kind of run it is."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from ...graphs.context import Context
from ...llm.cache import SqliteReplyCache
from ..execution.scheduler import Scheduler
from ..spec.cases import Case, CaseFactory
from ..spec.manifest import RunManifest
from ..spec.variants import Variant
from ..store.run_folder import ResultRow

OutcomeT = TypeVar("OutcomeT")


class Batcher(Protocol):
    """Answers and scores many cases at once, for variants that cost nothing."""

    labels: list[str]
    """The variants that it answers for."""
    is_slow: bool
    """Whether a batch is worth sending to a cluster."""

    def split(self, cases: CaseFactory) -> Iterable[list[Case]]:
        """Return, in batches, the cases that it can answer. The rest go one by one."""

    def run(self, batch: list[Case]) -> list[ResultRow]:
        """Return a row for each case and label."""


class Task(Protocol[OutcomeT]):
    """One kind of run. It saves no rows, so any process that sees the run's folder can do its work."""

    contexts: dict[str, Context]
    """By label, what each variant works with. Set by `prepare`."""
    batchers: Sequence[Batcher]
    """Set by `prepare`."""

    def prepare(self) -> None:
        """Train or load the models, so that no case's seconds include that. Every process calls it first."""

    def train(
        self, scheduler: Scheduler, replies: SqliteReplyCache, concurrency: int, unfinished: Collection[str]
    ) -> None:
        """Train the agents that learn by calling a chat model. Only the run's own process calls it.

        Args:
            scheduler: Training is charged to its budget, and stops it if the model fails.
            replies: The run's cache of model replies.
            concurrency: How many lessons or episodes go at a time.
            unfinished: The labels that have cases left to answer.
        """

    def run(
        self, case: Case, variant: Variant, context: Context, replies: SqliteReplyCache
    ) -> tuple[OutcomeT, Exception | None]:
        """Put a case to a variant, and return the outcome with the method's error, if it raised one.

        `context.memory` is the case's own.
        """

    def score(self, case: Case, variant: Variant, outcome: OutcomeT) -> ResultRow:
        """Return the outcome's row. A failure scores as a miss."""


def build_run_context(manifest: RunManifest, context: Context) -> Context:
    """Return the user's context on the run's data, model and memory, and without any variant's settings."""
    return replace(
        context,
        data=manifest.data,
        model=manifest.protocol.model,
        memory=f"run {manifest.id}",
        igd=None,
        options=None,
    )
