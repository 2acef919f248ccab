"""A run's jobs, from cases to rows. They save nothing, so any process that sees the folder can do them."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...llm.cache import SqliteReplyCache
from ..execution.failures import JobFailure, classify_failure
from ..simulation.config import Endpoints
from ..spec.cases import Case
from ..spec.manifest import RunManifest
from ..store.run_folder import PENDING_REPLIES_FILE, ResultRow, RunFolder
from ..tasks.base import Task
from ..tasks.registry import create_task


class CaseResult(NamedTuple):
    row: ResultRow
    failure: JobFailure | None
    is_first_call: bool
    """Whether it began before the variant had answered in its process, and so may have waited for loading."""


class EvalWorker:
    """Does a prepared task's jobs. Its arguments and results are plain data, which Ray can send between processes."""

    def __init__(self, manifest: RunManifest, task: Task[Any]) -> None:
        self._manifest = manifest
        self.task = task
        self._warm_labels: set[str] = set()

    def run_case(self, case: Case, label: str, replies: SqliteReplyCache) -> CaseResult:
        """Put a case to one variant, on a memory of the case's own, and score it."""
        variant = self._manifest.variants[label]
        context = self.task.contexts[label]
        memory = f"{context.memory} {self._manifest.methods.index(label)} {case.id}"
        case = case.apply_perturbation(variant.perturbation)
        is_first_call = label not in self._warm_labels
        outcome, error = self.task.run(case, variant, replace(context, memory=memory, cache=True), replies)
        row = self.task.score(case, variant, outcome)
        if error:
            return CaseResult(row, classify_failure(error), is_first_call)
        self._warm_labels.add(label)
        if row["usage"]["calls"]:
            replies.forget(memory)  # they were kept only for another try at this case
        return CaseResult(row, None, is_first_call)

    def run_case_uncached(self, case: Case, label: str) -> CaseResult:
        """Do `run_case` with a throwaway cache of replies, since the run's is open to one process only."""
        with (
            TemporaryDirectory() as scratch,
            closing(SqliteReplyCache(Path(scratch, PENDING_REPLIES_FILE), durable=False)) as replies,
        ):
            return self.run_case(case, label, replies)

    def run_batch(self, batcher_index: int, batch: list[Case]) -> list[ResultRow]:
        """Put a batch of cases to one of the task's batchers."""
        return self.task.batchers[batcher_index].run(batch)


def open_worker(path: Path, context: Context, endpoints: Endpoints | None) -> EvalWorker:
    """Prepare the task of the run in that folder, which may train models, and return a worker for it."""
    if not path.exists():
        raise RecgraphError(f"The Ray worker can't read {path}. Put --out on shared storage.")
    folder = RunFolder(path)
    task = create_task(folder, context, endpoints)
    task.prepare()
    return EvalWorker(folder.manifest, task)
