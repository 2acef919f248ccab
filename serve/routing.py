"""What all routes stand on."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from .offer import Offer
from .replies import reply
from .shapes import Refusal
from .workers import Workers

THREADS = 2
HOSTED_THREADS = 16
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
    offer: Offer
    graphs: Workers
    memories: Workers
    """Apart, so that a like never waits behind a slow model."""

    @classmethod
    def of(cls, offer: Offer, concurrency: int | None, queue: int) -> "Service":
        """Work on this machine's cores gains nothing from more threads; waiting for a hosted model does."""
        is_hosted = any(model != "none" and not model.startswith("local:") for model in offer.models.values())
        return cls(offer, Workers(concurrency or (HOSTED_THREADS if is_hosted else THREADS), queue), Workers(4, queue))


async def answered(workers: Workers, work: Callable[[], object], request: Request) -> Response:
    return await workers.run(lambda: reply(work()), request)


def router() -> APIRouter:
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
