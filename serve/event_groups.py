"""Group commit for events: calls that arrive together share one transaction, and one wait for the disk."""

import asyncio
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from ..graphs.api.live import add_event_batches
from .workers import WorkerPool

LINGER_SECONDS = 0.04
"""Under concurrent calls, a group waits this long to fill. A client that calls one after another never waits."""
MAX_WAITING_CALLS = 1024


class _Call(NamedTuple):
    events: list[Any]
    report: "asyncio.Future[dict[str, Any]]"


class EventGroups:
    """Stores each data set's events one group at a time. Call it only from the event loop's thread."""

    def __init__(self, workers: WorkerPool) -> None:
        self._workers = workers
        self._waiting: dict[str, list[_Call]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def add(self, data: str, events: list[Any]) -> dict[str, Any]:
        """Do as `add_events` does. The events are stored even if the client leaves."""
        calls = self._waiting.setdefault(data, [])
        if len(calls) >= MAX_WAITING_CALLS:
            raise HTTPException(429, "The queue of events is full. Try again in 1 s.", {"Retry-After": "1"})
        call = _Call(events, asyncio.get_running_loop().create_future())
        calls.append(call)
        if data not in self._tasks:
            self._tasks[data] = asyncio.create_task(self._store_groups(data))
        return await asyncio.shield(call.report)

    async def _store_groups(self, data: str) -> None:
        while calls := self._waiting.pop(data, None):
            await self._store_group(data, calls)
            if len(calls) > 1:
                await asyncio.sleep(LINGER_SECONDS)
        del self._tasks[data]

    async def _store_group(self, data: str, calls: list[_Call]) -> None:
        results: list[Any]
        try:
            results = await self._workers.submit(lambda: add_event_batches(data, [call.events for call in calls]))
        except Exception as error:  # it is each caller's error
            results = [error] * len(calls)
        for call, result in zip(calls, results, strict=True):
            if isinstance(result, Exception):
                call.report.set_exception(result)
            else:
                call.report.set_result(result)
