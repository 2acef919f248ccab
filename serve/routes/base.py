"""What all routes stand on."""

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

_REFUSALS = {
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


@dataclass(frozen=True)
class Service:
    deployment: Deployment
    graph_workers: WorkerPool
    memory_workers: WorkerPool
    """Apart, so that a like never waits behind a slow model."""

    @classmethod
    def from_deployment(cls, offer: Deployment, concurrency: int | None, queue: int) -> "Service":
        threads = concurrency or max(map(_threads_for, offer.models.values()))
        return cls(offer, WorkerPool(threads, queue), WorkerPool(4, queue))


def _threads_for(model: str) -> int:
    """The tools hold Python's lock, so a second thread only slows them. A model's call lets others work meanwhile."""
    return 1 if model == "none" else 2 if model.startswith("local:") else 16


async def respond_from_worker(workers: WorkerPool, work: Callable[[], object], request: Request) -> Response:
    return await workers.run(lambda: json_response(work()), request)


def create_base_router() -> APIRouter:
    refusals: Any = {status: {"model": Refusal, "description": text} for status, text in _REFUSALS.items()}
    return APIRouter(route_class=_StrictRoute, responses=refusals)


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Unlike the standard library, orjson refuses NaN, half a surrogate pair and endless nesting."""
        return orjson.loads(await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly
