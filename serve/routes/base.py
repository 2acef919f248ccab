"""What all routes share: the deployment with its worker pools, and a router that parses JSON strictly."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

import orjson
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import Convertor, register_url_convertor

from ...graphs.api.request_log import LogEntry
from ...graphs.context import Context
from ..deployment import Deployment
from ..metrics import Metrics
from ..responses import json_response
from ..schemas import OnData, Refusal
from ..workers import WorkerPool

_ERROR_DESCRIPTIONS = {
    400: "A mistake that the library found, with its remedy",
    401: "The token or key is missing, wrong, expired or revoked",
    403: "The key doesn't reach this route, data set or user; or with no token, the request came from another web site",
    413: "The body, a text or a list is too large",
    415: "The body is not declared as JSON",
    422: "A key is unknown, missing or malformed",
    429: "The queue is full; see Retry-After",
    502: "The model failed",
    503: "The server is stopping, or can't use its database",
}
_SHORT_JOB_THREADS = 4
_MIN_SHORT_JOB_QUEUE = 1024
"""Hundreds of events a second may arrive while a large batch holds the data set."""


class Service:
    """A deployment, with the threads that serve it and its metrics.

    Each kind of work has a pool of its own, so that none waits behind a slower kind.

    Args:
        deployment: What is served.
        concurrency: How many graphs run at once. None takes what suits the deployment's models.
        queue: How many more requests may wait for a graph, and how many for memory.
        log_days: For how long requests are logged. With None they are not.
        image_origins: The web sites from which the page may load items' pictures.
    """

    def __init__(
        self,
        deployment: Deployment,
        concurrency: int | None,
        queue: int,
        log_days: float | None = None,
        image_origins: Sequence[str] = (),
    ) -> None:
        self.deployment = deployment
        self.image_origins = list(image_origins)
        self._log_days = log_days
        threads = concurrency or max(map(_choose_thread_count, deployment.models.values()))
        short_job_queue = max(queue, _MIN_SHORT_JOB_QUEUE)
        self.graph_workers = WorkerPool(threads, queue)
        self.memory_workers = WorkerPool(_SHORT_JOB_THREADS, queue)
        self.write_workers = WorkerPool(_SHORT_JOB_THREADS, short_job_queue)
        """For items, events and the policy."""
        self.lookup_workers = WorkerPool(_SHORT_JOB_THREADS, short_job_queue)
        """For reading the catalogue with no model."""
        self.key_workers = WorkerPool(_SHORT_JOB_THREADS, short_job_queue)
        """For what needs only the database: keys, and opening a request's entry in the log."""
        self.pools = {
            "graphs": self.graph_workers,
            "memory": self.memory_workers,
            "writes": self.write_workers,
            "lookups": self.lookup_workers,
            "keys": self.key_workers,
        }
        self.metrics = Metrics(self.pools)

    async def open_log_entry(
        self, request_id: str, inputs: Mapping[str, Any], context: Context, thread: str | None = None
    ) -> LogEntry | None:
        """Return a request's open entry in the log, or None if requests are not logged.

        Call it before the request is queued, so that an erasure also reaches the requests that wait.
        """
        if self._log_days is None:
            return None
        entry = LogEntry(request_id, inputs, context, self._log_days, thread)
        await self.key_workers.submit(entry.open)
        return entry


def _choose_thread_count(model: str | None) -> int:
    # The tools hold the GIL, so a second thread only slows them. A model's call lets others work
    # meanwhile.
    if model is None or model == "none":
        return 1
    if model.startswith("local:"):
        return 2
    return 16


async def respond_from_worker(
    workers: WorkerPool,
    work: Callable[[], object],
    request: Request,
) -> Response:
    """Run the work and serialize its result as JSON, both in a worker's thread."""
    return await workers.run(lambda: json_response(work()), request)


async def respond_after_write(workers: WorkerPool, work: Callable[[], object]) -> Response:
    """Do as `respond_from_worker` does, but even if the client leaves, as a page that sends a last click does."""
    return await workers.submit(lambda: json_response(work()))


def choose_data(body: OnData, query: OnData) -> str | None:
    """Return the data set that a write names in its body or its query. To ignore either would write to another."""
    if body.data is None:
        return query.data
    if query.data not in (None, body.data):
        raise HTTPException(422, "The body and the query name different data sets. Give `data` once.")
    return body.data


def create_base_router() -> APIRouter:
    """Return a router that parses JSON strictly, and documents the errors that any route may give."""
    responses: Any = {status: {"model": Refusal, "description": text} for status, text in _ERROR_DESCRIPTIONS.items()}
    return APIRouter(route_class=_StrictRoute, responses=responses)


class _TextConvertor(Convertor[str]):
    """A path parameter that may be any text. The guard leaves the path percent-encoded."""

    regex = ".+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("text", _TextConvertor())


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Parse the body with orjson, which unlike `json` refuses NaN, half a surrogate pair and endless nesting."""
        return orjson.loads(await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return handle_strictly
