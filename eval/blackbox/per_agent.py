"""A black box that takes one call for each agent. A round's calls run side by side."""

from collections.abc import Callable, Sequence

from ...llm.cache import SqliteReplyCache
from ..execution.failures import RecommenderError
from ..execution.scheduler import MAX_CONSECUTIVE_FAILURES, Scheduler
from .protocol import BlackBox, BlackBoxRequest, BlackBoxResponse


def build_per_agent_black_box(
    call: Callable[[BlackBoxRequest, SqliteReplyCache], BlackBoxResponse], name: str, concurrency: int
) -> BlackBox:
    """Return a black box that makes one call for each request of a round.

    It raises `RecommenderError` when too many calls in a row fail, or all of a round's. `name` is for that message.
    """

    def black_box(requests: Sequence[BlackBoxRequest], replies: SqliteReplyCache) -> list[BlackBoxResponse]:
        scheduler = Scheduler(max_failures=min(MAX_CONSECUTIVE_FAILURES, len(requests)))
        responses: dict[int, BlackBoxResponse] = {}

        def record(position: int, response: BlackBoxResponse) -> None:
            responses[position] = response
            if scheduler.record_outcome(failed=bool(response.fault)):
                count = scheduler.max_failures
                scheduler.stop("method", f"{count} calls in a row to {name} failed. The last: {response.reason}.")

        positions = range(len(requests))
        scheduler.run(positions, lambda position: call(requests[position], replies), record, concurrency)
        if scheduler.stop_reason:
            tracebacks = [response.traceback for response in responses.values() if response.fault]
            raise RecommenderError(scheduler.stop_reason["reason"], tracebacks[-1])

        # Failures at a round's end may be the start of an outage, and then the round must not be kept.
        if responses[positions[-1]].fault:
            first_answered = next(position for position in positions if not responses[position].fault)
            retry = call(requests[first_answered], replies)
            if retry.fault:
                raise RecommenderError(f"{name} has stopped answering: {retry.reason}.", retry.traceback)
        return [responses[position] for position in positions]

    return black_box
