"""Threads for the work, behind a bounded queue, so that the event loop stays free to answer and to refuse."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

T = TypeVar("T")
_STOPPING = "The server is stopping. Try again when it is back."


class WorkerPool:
    """All methods are for the event loop's thread."""

    def __init__(self, threads: int, queue: int) -> None:
        self._threads, self._places = threads, threads + queue
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="recgraph")
        self._jobs: dict[Future[Any], asyncio.Future[Any]] = {}
        self._seconds = 0.0
        """How long a job has lately taken."""
        self._open = True

    @property
    def running(self) -> int:
        return min(len(self._jobs), self._threads)

    @property
    def waiting(self) -> int:
        return len(self._jobs) - self.running

    def submit(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """Cancelling the result takes the work out of the queue. Work that has begun is done, and keeps its place
        until then, so that clients who leave can't pile it up."""
        if not self._open:
            raise HTTPException(503, _STOPPING)
        if len(self._jobs) >= self._places:
            wait = max(1, math.ceil(self._seconds * self._places / self._threads / 2))
            raise HTTPException(429, f"The queue is full. Try again in {wait} s.", {"Retry-After": str(wait)})
        loop = asyncio.get_running_loop()
        job, result = self._pool.submit(self._timed, work), loop.create_future()
        self._jobs[job] = result
        result.add_done_callback(lambda _: job.cancel())
        job.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(self._settle, job))
        return result

    async def run(self, work: Callable[[], T], request: Request) -> T:
        """For a request whose body has been read."""
        result = self.submit(work)
        await wait_or_disconnect(result, request)
        return result.result()

    def close(self, grace: float) -> None:
        """Refuse what waits and what comes, and after so many seconds what still runs."""
        self._open = False
        self._pool.shutdown(wait=False, cancel_futures=True)
        asyncio.get_running_loop().call_later(grace, self._give_up)

    def _timed(self, work: Callable[[], T]) -> T:
        start = time.perf_counter()
        try:
            return work()
        finally:
            self._seconds += (time.perf_counter() - start - self._seconds) / 4

    def _settle(self, job: Future[Any]) -> None:
        result = self._jobs.pop(job)
        if result.done():
            return
        if error := HTTPException(503, _STOPPING) if job.cancelled() else job.exception():
            result.set_exception(error)
        else:
            result.set_result(job.result())

    def _give_up(self) -> None:
        for result in self._jobs.values():
            if not result.done():
                result.set_exception(HTTPException(503, _STOPPING))


async def wait_or_disconnect(awaited: "asyncio.Future[Any]", request: Request) -> None:
    """Wait for it, or cancel it when the client leaves."""
    leaving = asyncio.ensure_future(_leaving(request))
    try:
        await asyncio.wait([awaited, leaving], return_when=asyncio.FIRST_COMPLETED)
    finally:
        leaving.cancel()
        gone = awaited.cancel()
    if gone:
        raise HTTPException(499, "The client has left.")


async def _leaving(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
