"""Putting a batch's requests to the method, several at a time."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...core.errors import RecgraphError
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.nodes.intake import resolve_request, validate_request
from ...graphs.registry import method
from ...graphs.runtime.resources import Resources
from ...llm.usage import sum_usage
from ..execution.budget import CostBudget
from ..execution.failures import JobFailure, StopReason, classify_failure
from ..execution.invoke import USAGE_KEYS, read_usage
from ..execution.scheduler import Scheduler
from .journal import Journal

ANSWER_FIELDS = ("items", "constraints", "notes")
_METHOD = "the method"
AnswerFunction = Callable[[Mapping[str, Any]], dict[str, Any] | JobFailure]


class BulkWorker:
    """Answers one request at a time. Unlike a benchmark's cases, the requests use their users' real memory."""

    def __init__(self, method_name: str, context: Context) -> None:
        self._graph = method(method_name)
        self._context = context

    def answer(self, inputs: Mapping[str, Any]) -> dict[str, Any] | JobFailure:
        """Return the method's items, constraints, notes and usage, or why it failed."""
        try:
            output = self._graph.invoke(inputs, context=self._context)
            usage = read_usage(output)
            return {name: list(output.get(name) or ()) for name in ANSWER_FIELDS} | {"usage": usage}
        except Exception as error:  # noqa: BLE001 (a method is anybody's code, and its failure is a result)
            failure = classify_failure(error)
            if failure.cause == "method" and self._is_invalid(inputs):
                return JobFailure(failure.message, "request", lasting=False)
            return failure

    def _is_invalid(self, inputs: Mapping[str, Any]) -> bool:
        """Return whether the request is at fault, as with a filter on a column that the catalogue lacks."""
        try:
            resolve_request(validate_request(inputs), Resources(self._context))
        except RecgraphError:
            return True
        return False


class _Job(NamedTuple):
    key: str
    """What the journal keeps the answer under."""
    inputs: dict[str, Any]


class BulkRunner:
    """Schedules a journal's unanswered requests, and saves each answer in it.

    Args:
        defaults: Inputs for the requests that lack them.
        journal: The requests, and the answers of earlier runs.
        max_cost: The limit in US dollars for all the answers, earlier ones included.
    """

    def __init__(self, defaults: Mapping[str, Any], journal: Journal, max_cost: float | None) -> None:
        self._defaults = defaults
        self._journal = journal
        self._scheduler = Scheduler(CostBudget(max_cost, [_METHOD]))
        self._keys_under_way: set[str] = set()
        self.usage: dict[str, Any] = dict.fromkeys(USAGE_KEYS, 0)
        """The usage of all the answers, those of earlier runs too."""
        for answer in journal.iter_answers():
            self._count_usage(answer)

    def run(self, answer: AnswerFunction, concurrency: int) -> StopReason | None:
        """Answer what is left, and return why the run stopped early, if it did."""
        if self._journal.unanswered_count:
            self._scheduler.run(
                self._iter_jobs(),
                lambda job: answer(job.inputs),
                self._save,
                concurrency,
                # A method may learn from one of a user's requests for the next.
                serial_key=lambda job: job.inputs.get("user") or None,
            )
        return self._scheduler.stop_reason

    def _iter_jobs(self) -> Iterator[_Job]:
        """Yield each unanswered request once, however many rows repeat it."""
        journal = self._journal
        for key, request in track_progress(journal.iter_unanswered(), "Answering", journal.unanswered_count):
            if key not in self._keys_under_way and not journal.has_outcome(key):
                self._keys_under_way.add(key)
                yield _Job(key, {**self._defaults, **request.ask})

    def _save(self, job: _Job, result: dict[str, Any] | JobFailure) -> None:
        scheduler = self._scheduler
        self._keys_under_way.discard(job.key)
        if not isinstance(result, JobFailure):
            self._journal.save_answer(job.key, result)
            self._count_usage(result)
            scheduler.record_outcome(failed=False)
        elif result.lasting:
            scheduler.stop(result.cause, result.message)
        else:
            self._journal.save_failure(job.key, result.message)
            if result.cause != "request" and scheduler.record_outcome(failed=True):
                reason = f"{scheduler.max_failures} requests in a row failed. {result.message}"
                scheduler.stop(result.cause, reason)

    def _count_usage(self, answer: Mapping[str, Any]) -> None:
        self.usage = sum_usage([self.usage, answer["usage"]])
        note_codes = [note["code"] for note in answer["notes"]]
        self._scheduler.budget.record_job(_METHOD, answer["usage"]["cost_usd"], note_codes)
