"""Putting the requests to the method, several at a time."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import Context as BareVariables
from typing import Any

from ...core.errors import RecgraphError
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.nodes.intake import resolve_request, validate_request
from ...graphs.registry import method
from ...graphs.runtime.resources import Resources
from ..execution.budget import CostBudget
from ..execution.failures import MAX_CONSECUTIVE_FAILURES, StopReason, TaskFailure, classify_failure
from ..execution.invoke import USAGE_KEYS
from ..execution.ray import ClusterError
from .journal import Journal

_METHOD = "the method"
AnswerFunction = Callable[[Mapping[str, Any]], dict[str, Any] | TaskFailure]


class BulkWorker:
    """Unlike a benchmark's cases, these requests use their users' real memory, as a single request does."""

    def __init__(self, name: str, context: Context) -> None:
        self._graph, self._context = method(name), context

    def answer(self, ask: Mapping[str, Any]) -> dict[str, Any] | TaskFailure:
        try:
            answer = self._graph.invoke(ask, context=self._context)
            usage = {name: (answer.get("usage") or {}).get(name, 0) for name in USAGE_KEYS}
            return {name: list(answer.get(name) or ()) for name in ("items", "constraints", "notes")} | {"usage": usage}
        except Exception as error:  # noqa: BLE001 (a method is anybody's code, and its failure is a result)
            failure = classify_failure(error)
            if failure.cause == "method" and self._is_refused(ask):
                return TaskFailure(failure.message, "request", lasting=False)
            return failure

    def _is_refused(self, ask: Mapping[str, Any]) -> bool:
        """Whether the fault is this request's own, such as a filter on a column that the catalogue lacks."""
        try:
            resolve_request(validate_request(ask), Resources(self._context))
        except RecgraphError:
            return True
        return False


class BulkRunner:
    def __init__(self, defaults: Mapping[str, Any], journal: Journal, max_cost: float | None) -> None:
        self._defaults, self._journal = defaults, journal
        self._budget = CostBudget(max_cost, [_METHOD])
        self._running: dict[Future[dict[str, Any] | TaskFailure], tuple[str, dict[str, Any]]] = {}
        self._streak = 0
        self._stop: StopReason | None = None
        self.usage: dict[str, Any] = dict.fromkeys(USAGE_KEYS, 0)
        """Of all the answers, those of earlier runs too."""
        for answer in journal.iter_answers():
            self._count(answer)

    def run(self, answer: AnswerFunction, concurrency: int) -> StopReason | None:
        left = self._journal.unanswered_count
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for key, asked in track_progress(self._journal.iter_unanswered(), "Answering", left) if left else ():
                    ask = {**self._defaults, **asked.ask}
                    while self._running and not self._has_room(key, ask, concurrency):
                        self._collect()
                    if self._journal.has_outcome(key):  # an earlier row asked the same
                        continue
                    if not self._stop and not self._budget.can_afford(1):
                        self._stop = StopReason(cause="budget", reason=self._budget.stop_message)
                    if self._stop:
                        break
                    self._running[pool.submit(BareVariables().run, answer, ask)] = key, ask
            finally:  # what is under way has been paid for, even if the user pressed Ctrl-C
                while self._running:
                    self._collect()
        return self._stop

    def _has_room(self, key: str, ask: Mapping[str, Any], concurrency: int) -> bool:
        """A user's requests go one after another, since a method may learn from one for the next."""
        user, running = ask.get("user"), self._running.values()
        clashes = any(key == other or (user and user == theirs.get("user")) for other, theirs in running)
        return not clashes and len(running) < concurrency and self._budget.can_afford(len(running) + 1)

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            key, _ = self._running.pop(future)
            try:
                answer = future.result()
            except ClusterError as error:
                answer = TaskFailure(str(error), "method", lasting=True)
            if isinstance(answer, TaskFailure):
                self._failed(key, answer)
            else:
                self._journal.save_answer(key, answer)
                self._count(answer)
                self._streak = 0

    def _failed(self, key: str, failure: TaskFailure) -> None:
        if failure.cause == "request":
            self._journal.save_failure(key, failure.message)
        elif failure.lasting:
            self._stop = StopReason(cause=failure.cause, reason=failure.message)
        else:
            self._journal.save_failure(key, failure.message)
            self._streak += 1
            if self._streak >= MAX_CONSECUTIVE_FAILURES:
                self._stop = StopReason(
                    cause=failure.cause,
                    reason=f"{MAX_CONSECUTIVE_FAILURES} requests in a row failed. {failure.message}",
                )

    def _count(self, answer: Mapping[str, Any]) -> None:
        self.usage = {name: self.usage[name] + answer["usage"][name] for name in USAGE_KEYS}
        codes = [note["code"] for note in answer["notes"]]
        row: Any = {"method": _METHOD, "usage": answer["usage"], "notes": codes, "error": None}
        self._budget.record_row(row)
