"""Putting every case to every variant, and saving each row as soon as it is there."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from ...core.files import append_line
from ...core.progress import track_progress
from ...llm.cache import SqliteReplyCache
from ..execution.budget import CostBudget
from ..execution.failures import StopReason
from ..execution.ray import RayCluster
from ..execution.scheduler import Scheduler
from ..spec.cases import Case
from ..store.run_folder import PENDING_REPLIES_FILE, ROWS_FILE, TITLES_FILE, ResultRow, RunFolder, to_json_line
from .worker import CaseResult, EvalWorker


class EvalRunner:
    """Does what is left of a run: first the batches, then training, then the other cases one by one.

    Args:
        folder: The run's. The caller holds its `lock_rows`.
        worker: This process's worker.
        max_cost: The limit in US dollars for the whole folder, earlier tries included.
        cluster: If given, it does the cases and the slow batches. Training goes in order, so it stays here.
    """

    def __init__(
        self, folder: RunFolder, worker: EvalWorker, max_cost: float | None, cluster: RayCluster | None = None
    ) -> None:
        self._folder = folder
        self._worker = worker
        self._cluster = cluster
        self._protocol = folder.manifest.protocol
        labels = folder.manifest.methods
        free_labels = {label for batcher in worker.task.batchers for label in batcher.labels}
        self._scheduler = Scheduler(CostBudget(max_cost, set(labels) - free_labels))
        self._answered: dict[str, set[str]] = {label: set() for label in labels}
        """By label, the ids of the cases that have a row without an error."""

    def run(self) -> StopReason | None:
        """Return why the run stopped early, if it did."""
        path = self._folder.path
        task = self._worker.task
        (path / TITLES_FILE).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write_json_lines(ROWS_FILE, self._keep_earlier_answers())
        replies = SqliteReplyCache(path / PENDING_REPLIES_FILE, durable=False)
        with closing(replies):
            for index in range(len(task.batchers)):
                self._run_batches(index)
            task.train(self._scheduler, replies, self._protocol.concurrency, self._count_pending())
            self._run_cases(replies)
        if not self._count_pending():
            for name in (PENDING_REPLIES_FILE, f"{PENDING_REPLIES_FILE}.lock"):
                (path / name).unlink(missing_ok=True)
        return self._scheduler.stop_reason

    def _keep_earlier_answers(self) -> Iterator[ResultRow]:
        """Count and yield the rows of earlier tries, but for the failures, which are tried again."""
        for row in self._folder.rows():
            if not row["error"]:
                self._record(row)
                yield row

    def _count_pending(self) -> dict[str, int]:
        """Return how many cases are left, for each label that has any."""
        counts = {label: self._protocol.cases - len(ids) for label, ids in self._answered.items()}
        return {label: count for label, count in counts.items() if count}

    def _is_pending(self, case_id: str, label: str) -> bool:
        return case_id not in self._answered[label]

    def _run_batches(self, batcher_index: int) -> None:
        batcher = self._worker.task.batchers[batcher_index]

        def read_pending_cases() -> Iterator[Case]:
            for case in self._folder.cases():
                if any(self._is_pending(case.id, label) for label in batcher.labels):
                    yield case

        def save_rows(_: list[Case], rows: list[ResultRow]) -> None:
            for row in rows:
                if self._is_pending(row["case"], row["method"]):
                    self._save(row)

        run_batch = partial(self._worker.run_batch, batcher_index)
        concurrency = 1
        if self._cluster and batcher.is_slow:
            run_batch = partial(self._cluster.call_worker, "run_batch", batcher_index)
            concurrency = self._cluster.concurrency
        self._scheduler.run(batcher.split(read_pending_cases), run_batch, save_rows, concurrency, is_free=True)

    def _run_cases(self, replies: SqliteReplyCache) -> None:
        job_count = sum(self._count_pending().values())
        if not job_count:
            return
        run_case: Callable[[Case, str], CaseResult] = partial(self._worker.run_case, replies=replies)
        concurrency = self._protocol.concurrency
        if self._cluster:
            run_case = partial(self._cluster.call_worker, "run_case_uncached")
            concurrency = self._cluster.concurrency
        self._scheduler.run(
            track_progress(self._iter_jobs(), "Answering", job_count),
            lambda job: run_case(*job),
            lambda _, result: self._handle_result(result),
            concurrency,
        )

    def _iter_jobs(self) -> Iterator[tuple[Case, str]]:
        """Go case by case rather than method by method, so that a run that stops early still compares the methods."""
        for case in self._folder.cases():
            for label in self._answered:
                if self._is_pending(case.id, label):
                    yield case, label

    def _handle_result(self, result: CaseResult) -> None:
        row, failure = result
        label = row["method"]
        scheduler = self._scheduler
        if failure and failure.lasting:
            scheduler.stop(failure.cause, f"{label} could not answer the case {row['case']}. {failure.message}")
            return
        self._save(row)
        if not failure or failure.cause != "model":
            scheduler.record_outcome(failed=False, method=label)
        elif scheduler.record_outcome(failed=True, method=label):
            scheduler.stop("model", f"{label} failed {scheduler.max_failures} cases in a row. {failure.message}")

    def _save(self, row: ResultRow) -> None:
        append_line(self._folder.path / ROWS_FILE, to_json_line(row))
        self._record(row)

    def _record(self, row: ResultRow) -> None:
        self._scheduler.budget.record_row(row)
        if not row["error"]:
            self._answered[row["method"]].add(row["case"])
