"""A black box that takes one call for each agent. A round's calls run side by side."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context as BareVariables
from typing import TypeVar

from ...core.errors import RecgraphError
from ...llm.cache import SqliteReplyCache
from .protocol import BlackBox, BlackBoxRequest, BlackBoxResponse

T = TypeVar("T")
R = TypeVar("R")
MAX_CONSECUTIVE_FAILURES = 10
"""An audit stops when this many calls in a row have failed, or all of a round's."""


def map_in_threads(work: Callable[[T], R], tasks: Iterable[T], concurrency: int) -> list[R]:
    """In order. After an error no further task starts."""
    pool = ThreadPoolExecutor(concurrency)
    try:
        # With the caller's variables, a graph would run as a part of the audit's own.
        return list(pool.map(lambda task: BareVariables().run(work, task), tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def build_per_agent_black_box(
    call: Callable[[BlackBoxRequest, SqliteReplyCache], BlackBoxResponse], name: str, concurrency: int
) -> BlackBox:
    def box(asks: Sequence[BlackBoxRequest], replies: SqliteReplyCache) -> list[BlackBoxResponse]:
        streak = 0

        def counted(ask: BlackBoxRequest) -> BlackBoxResponse:
            nonlocal streak
            answer = call(ask, replies)
            streak = streak + 1 if answer.fault else 0
            if streak >= min(MAX_CONSECUTIVE_FAILURES, len(asks)):
                raise RecgraphError(f"{streak} calls in a row to {name} failed. The last: {answer.reason}.")
            return answer

        answers = map_in_threads(counted, asks, concurrency)
        # Failures at a round's end may be the start of an outage, and then the round must not be kept.
        answered = [ask for ask, answer in zip(asks, answers, strict=True) if not answer.fault]
        if answers[-1].fault and (again := call(answered[0], replies)).fault:
            raise RecgraphError(f"{name} has stopped answering: {again.reason}.")
        return answers

    return box
