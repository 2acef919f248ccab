"""What all routes share: the deployment with its worker pools, and a router that parses JSON strictly."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from ..deployment import Deployment
from ..responses import json_response
from ..schemas import Refusal
from ..workers import WorkerPool

_ERROR_DESCRIPTIONS = {
    400: "A mistake that the library found, with its remedy",
    401: "The token is missing or wrong",
    403: "With no token, the request came from another web site",
    413: "The body, a text or a list is too large",
    415: "The body is not declared as JSON",
    422: "A key is unknown, missing or malformed",
    429: "The queue is full; see Retry-After",
    502: "The model failed",
    503: "The server is stopping, or can't use its database",
}
_MEMORY_THREADS = 4


@dataclass(frozen=True)
class Service:
    """A deployment, with the threads that serve it."""

    deployment: Deployment
    graph_workers: WorkerPool
    memory_workers: WorkerPool
    """A separate pool, so that a like never waits behind a slow model."""

    @classmethod
    def from_deployment(
        cls,
        deployment: Deployment,
        concurrency: int | None,
        queue: int,
    ) -> "Service":
        """Create the worker pools, each of which lets `queue` requests wait.

        `concurrency` is how many graphs run at once. None takes what suits the deployment's models.
        """
        threads = concurrency or max(map(_choose_thread_count, deployment.models.values()))
        return cls(deployment, WorkerPool(threads, queue), WorkerPool(_MEMORY_THREADS, queue))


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


def create_base_router() -> APIRouter:
    """Return a router that parses JSON strictly, and documents the errors that any route may give."""
    responses: Any = {status: {"model": Refusal, "description": text} for status, text in _ERROR_DESCRIPTIONS.items()}
    return APIRouter(route_class=_StrictRoute, responses=responses)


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
