"""The thread pool that evaluations, batches and audits share. It keeps a budget and counts failures in a row."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import Context as ContextVars
from typing import TypeVar

from ...core.progress import progress_listener
from ...core.stopwatch import running_stopwatch
from .budget import CostBudget
from .failures import ClusterError, StopCause, StopReason

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")

MAX_CONSECUTIVE_FAILURES = 10
_HOSTED_CONCURRENCY = 8


class Scheduler:
    """Runs jobs side by side until they end, the budget is spent, or the caller stops it.

    Once it has stopped it starts no job, in this call of `run` or a later one.

    Args:
        budget: What the jobs may cost. The caller records their costs in it. None sets no limit.
        max_failures: How many failures in a row `record_outcome` takes for an outage.
    """

    def __init__(self, budget: CostBudget | None = None, max_failures: int = MAX_CONSECUTIVE_FAILURES) -> None:
        self.budget = budget or CostBudget(None, [])
        self.max_failures = max_failures
        self.stop_reason: StopReason | None = None
        self._failure_streaks: Counter[str] = Counter()

    def stop(self, cause: StopCause, reason: str) -> None:
        """Start no more jobs. Those under way still finish, and their results are handled."""
        self.stop_reason = StopReason(cause=cause, reason=reason)

    def record_outcome(self, failed: bool, method: str = "") -> bool:
        """Count a job's outcome, and return whether its method has now failed too often in a row."""
        if failed:
            self._failure_streaks[method] += 1
        else:
            self._failure_streaks[method] = 0
        return self._failure_streaks[method] >= self.max_failures

    def run(
        self,
        jobs: Iterable[JobT],
        work: Callable[[JobT], ResultT],
        on_result: Callable[[JobT, ResultT], None],
        concurrency: int,
        *,
        is_free: bool = False,
        serial_key: Callable[[JobT], Hashable] = lambda job: None,
    ) -> None:
        """Start the jobs in order, and return when none is under way.

        Args:
            jobs: Read one at a time, so there may be more than memory holds.
            work: Does one job, on a thread of the pool. A `ClusterError` from it stops the scheduler.
            on_result: Takes each result as it arrives, on the caller's thread.
            concurrency: The most jobs at a time.
            is_free: Whether the jobs cost nothing, and so run whatever is left of the budget.
            serial_key: Jobs with the same key run one after another, unless it is None.

        Raises:
            Exception: What `work` raised for the earliest job. No job starts after an error.
        """
        running: dict[Future[ResultT], tuple[int, JobT]] = {}
        errors: dict[int, Exception] = {}

        def has_room(job: JobT) -> bool:
            if len(running) >= concurrency:
                return False
            key = serial_key(job)
            if key is not None and any(serial_key(other) == key for _, other in running.values()):
                return False
            return is_free or self.budget.can_afford(len(running) + 1)

        def collect_finished() -> None:
            for future in [future for future in running if future.done()]:
                position, job = running.pop(future)
                try:
                    result = future.result()
                except ClusterError as error:
                    self.stop("method", str(error))
                except Exception as error:  # noqa: BLE001 (raised below, once the other results are safe)
                    errors[position] = error
                else:
                    on_result(job, result)

        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for position, job in enumerate(jobs):
                    collect_finished()
                    while running and not has_room(job):
                        wait(running, return_when=FIRST_COMPLETED)
                        collect_finished()
                    if not self.stop_reason and not is_free and not self.budget.can_afford(1):
                        self.stop("budget", self.budget.stop_message)
                    if self.stop_reason or errors:
                        break
                    running[pool.submit(detach_context().run, work, job)] = position, job
            finally:
                # What is under way has been paid for, even if the user pressed Ctrl-C.
                while running:
                    wait(running, return_when=FIRST_COMPLETED)
                    collect_finished()
        if errors:
            raise errors[min(errors)]


def detach_context() -> ContextVars:
    """Return context variables that hold only the caller's progress listener and stopwatch.

    With all of the caller's, a graph would run as a part of the caller's graph.
    """
    context = ContextVars()
    context.run(progress_listener.set, progress_listener.get())
    context.run(running_stopwatch.set, running_stopwatch.get())
    return context


def map_in_threads(work: Callable[[JobT], ResultT], jobs: Sequence[JobT], concurrency: int) -> list[ResultT]:
    """Return each job's result, in the order of the jobs. No job starts after an error."""
    results: dict[int, ResultT] = {}
    positions = range(len(jobs))
    Scheduler().run(positions, lambda position: work(jobs[position]), results.__setitem__, concurrency)
    return [results[position] for position in positions]


def resolve_concurrency(requested: int | None, *models: str, calls_server: bool = False) -> int:
    """Return how many jobs run at a time: as requested, else several if they only wait on servers, else one.

    Args:
        requested: The user's `--concurrency`, if any.
        models: The names of the chat models that the jobs use.
        calls_server: Whether the jobs also call a server that is no model.
    """
    if requested:
        return requested
    if any(model.startswith("local:") for model in models):
        return 1
    if calls_server or any(model != "none" for model in models):
        return _HOSTED_CONCURRENCY
    return 1
