"""Putting every case to every variant, and saving each row as soon as it is there."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from ...core.files import append_line
from ...core.notes import Note
from ...core.progress import ProgressReporter, show_progress_bar
from ...llm.cache import SqliteReplyCache
from ..execution.budget import CostBudget
from ..execution.failures import JobFailure, StopReason, point_to_traceback, save_tracebacks
from ..execution.ray import RayCluster
from ..execution.scheduler import Scheduler
from ..spec.cases import Case
from ..store.run_folder import PENDING_REPLIES_FILE, ROWS_FILE, TITLES_FILE, ResultRow, RunFolder, to_json_line
from .first_calls import FirstCallTimer
from .worker import CaseResult, EvalWorker

MAX_ERRORS_AFTER_AN_ANSWER = 50
"""How many cases in a row may raise an error once a method has answered one. Such a method may just have gaps."""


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
        self._failed_earlier: set[tuple[str, str]] = set()
        """The label and the case of each failure of the last try."""
        self._error_streaks: Counter[str] = Counter()
        self._last_tracebacks: dict[str, tuple[str, str]] = {}
        """By label, the latest case that has a traceback, and that traceback."""
        self._first_calls = FirstCallTimer()
        self._progress = ProgressReporter("Answering", self._protocol.cases * len(labels))
        self._row_count = 0
        self._failure_count = 0

    @property
    def notes(self) -> list[Note]:
        """What the user should know of the run's timings."""
        return self._first_calls.list_notes()

    def run(self) -> StopReason | None:
        """Return why the run stopped early, if it did."""
        path = self._folder.path
        task = self._worker.task
        (path / TITLES_FILE).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write_json_lines(ROWS_FILE, self._keep_earlier_answers())
        self._report_progress()
        replies = SqliteReplyCache(path / PENDING_REPLIES_FILE, durable=False)
        with closing(replies):
            for index in range(len(task.batchers)):
                self._run_batches(index)
            task.train(self._scheduler, replies, self._protocol.concurrency, self._count_pending())
            try:
                self._run_cases(replies)
            finally:  # after Ctrl-C too
                self._finish_files()
        if self._scheduler.stop_reason:
            self._report_progress(force=True)
        if not self._count_pending():
            for name in (PENDING_REPLIES_FILE, f"{PENDING_REPLIES_FILE}.lock"):
                (path / name).unlink(missing_ok=True)
        return self._scheduler.stop_reason

    def _keep_earlier_answers(self) -> Iterator[ResultRow]:
        """Count and yield the rows of earlier tries, but for the failures, which are tried again."""
        for row in self._folder.rows():
            if row["error"]:
                self._failed_earlier.add((row["method"], row["case"]))
            else:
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
            self._save([row for row in rows if self._is_pending(row["case"], row["method"])])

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
            show_progress_bar(self._iter_jobs(), "Answering", job_count),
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
        row, failure, is_first_call = result
        label = row["method"]
        if failure and failure.traceback:
            self._last_tracebacks[label] = row["case"], failure.traceback
        if failure and failure.lasting:
            self._stop(failure, f"{label} could not answer the case {row['case']}.")
            return
        self._save([row], is_first_call)
        is_outage = self._scheduler.record_outcome(
            failed=failure is not None and failure.cause == "model", method=label
        )
        if failure is None:
            self._error_streaks[label] = 0
        elif is_outage:
            self._stop(failure, f"{label} failed {self._scheduler.max_failures} cases in a row.")
        elif failure.cause == "method":
            self._count_error(label, row["case"], failure)

    def _count_error(self, label: str, case_id: str, failure: JobFailure) -> None:
        """Stop the run if a method's own code has raised in too many cases in a row."""
        # A resumed run meets the last try's failures first, and would never get past them.
        if (label, case_id) in self._failed_earlier:
            return
        self._error_streaks[label] += 1
        limit = MAX_ERRORS_AFTER_AN_ANSWER if self._answered[label] else self._scheduler.max_failures
        if self._error_streaks[label] >= limit:
            self._stop(failure, f"{label} raised an error in {limit} cases in a row, so mend it first.")

    def _stop(self, failure: JobFailure, lead: str) -> None:
        reason = f"{lead} {failure.message}"
        if not reason.endswith((".", "?", "!")):
            reason += "."
        if failure.traceback:
            reason += f" {point_to_traceback(self._folder.path)}"
        self._scheduler.stop(failure.cause, reason)

    def _finish_files(self) -> None:
        """Save each failing variant's last traceback, and take loading out of the first calls' seconds."""
        tracebacks = {
            f"{label}, on the case {case_id}:": traceback
            for label, (case_id, traceback) in self._last_tracebacks.items()
        }
        save_tracebacks(self._folder.path, tracebacks)
        if self._first_calls.find_loading():
            self._folder.write_json_lines(ROWS_FILE, self._first_calls.subtract_loading(self._folder.rows()))

    def _save(self, rows: list[ResultRow], is_first_call: bool = False) -> None:
        append_line(self._folder.path / ROWS_FILE, "".join(map(to_json_line, rows)))
        for row in rows:
            self._record(row, is_first_call)
        self._report_progress()

    def _record(self, row: ResultRow, is_first_call: bool = False) -> None:
        self._scheduler.budget.record_row(row)
        self._row_count += 1
        if row["error"]:
            self._failure_count += 1
        else:
            self._answered[row["method"]].add(row["case"])
            self._first_calls.record(row, is_first_call)

    def _report_progress(self, force: bool = False) -> None:
        cost = self._scheduler.budget.spent
        self._progress.update(self._row_count, force=force, failed=self._failure_count, cost_usd=cost)
