"""Threads for the work, behind a bounded queue, so that the event loop stays free to answer and to refuse."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ..memory.erasures import keep_arrival_time

T = TypeVar("T")
_STOPPING_MESSAGE = "The server is stopping. Try again when it is back."


class WorkerPool:
    """Runs `threads` jobs at once, and lets `queue` more wait.

    Call its methods only from the event loop's thread.
    """

    def __init__(self, threads: int, queue: int) -> None:
        self._threads = threads
        self._capacity = threads + queue
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="recgraph")
        self._jobs: dict[Future[Any], asyncio.Future[Any]] = {}
        self._mean_job_seconds = 0.0
        """An exponential moving average of how long a job takes."""
        self._is_open = True

    @property
    def running(self) -> int:
        """The number of jobs that have a thread."""
        return min(len(self._jobs), self._threads)

    @property
    def waiting(self) -> int:
        """The number of jobs in the queue."""
        return len(self._jobs) - self.running

    def submit(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """Queue the work, and return a future of its result.

        Cancelling the future takes the work out of the queue. Work that has begun is finished, and
        counts against the capacity until then, so that clients who leave can't pile it up.

        Raises:
            HTTPException: 429 if the queue is full, or 503 if the pool is closed.
        """
        if not self._is_open:
            raise HTTPException(503, _STOPPING_MESSAGE)
        if len(self._jobs) >= self._capacity:
            seconds_to_drain = self._mean_job_seconds * self._capacity / self._threads
            wait = max(1, math.ceil(seconds_to_drain / 2))
            raise HTTPException(429, f"The queue is full. Try again in {wait} s.", {"Retry-After": str(wait)})
        loop = asyncio.get_running_loop()
        job = self._pool.submit(self._run_timed, keep_arrival_time(work))
        result = loop.create_future()
        self._jobs[job] = result

        def notify_loop(_: Future[T]) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._deliver_result, job)

        result.add_done_callback(lambda _: job.cancel())
        job.add_done_callback(notify_loop)
        return result

    async def run(self, work: Callable[[], T], request: Request) -> T:
        """Return the work's result, or cancel it if the client leaves.

        The request's body must have been read.
        """
        result = self.submit(work)
        await wait_or_disconnect(result, request)
        return result.result()

    def close(self, grace: float) -> None:
        """Answer queued and new jobs with 503, and after `grace` seconds also those that still run."""
        self._is_open = False
        self._pool.shutdown(wait=False, cancel_futures=True)
        asyncio.get_running_loop().call_later(grace, self._abandon_jobs)

    def _run_timed(self, work: Callable[[], T]) -> T:
        start = time.perf_counter()
        try:
            return work()
        finally:
            elapsed = time.perf_counter() - start
            self._mean_job_seconds += (elapsed - self._mean_job_seconds) / 4

    def _deliver_result(self, job: Future[Any]) -> None:
        result = self._jobs.pop(job)
        if result.done():
            return
        if job.cancelled():
            result.set_exception(HTTPException(503, _STOPPING_MESSAGE))
        elif error := job.exception():
            result.set_exception(error)
        else:
            result.set_result(job.result())

    def _abandon_jobs(self) -> None:
        for result in self._jobs.values():
            if not result.done():
                result.set_exception(HTTPException(503, _STOPPING_MESSAGE))


async def wait_or_disconnect(future: "asyncio.Future[Any]", request: Request) -> None:
    """Wait for the future.

    If the client leaves first, cancel it and raise an `HTTPException` with status 499.
    """
    disconnect = asyncio.ensure_future(_wait_for_disconnect(request))
    try:
        await asyncio.wait([future, disconnect], return_when=asyncio.FIRST_COMPLETED)
    finally:
        disconnect.cancel()
        was_cancelled = future.cancel()
    if was_cancelled:
        raise HTTPException(499, "The client has left.")


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
