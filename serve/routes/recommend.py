"""The routes of ranking methods."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from ..explain import explained
from ..responses import public
from ..schemas import Answer, Choice, ExplainedAnswer, Probe, Recommend
from .base import Service, answered, router


def routes(service: Service) -> APIRouter:
    api, offer = router(), service.offer

    async def rank(given: dict[str, Any], choice: Choice, request: Request, explain: bool = False) -> Response:
        graph, context = offer.graph(choice.method), offer.context(choice.data, choice.model)

        def work() -> Any:
            return public(explained(graph, given, context) if explain else graph.invoke(given, context=context), offer)

        return await answered(service.graphs, work, request)

    @api.post("/recommend", response_model=ExplainedAnswer)
    async def recommend(body: Recommend, request: Request) -> Response:
        """Recommend items for a request, with reasons."""
        return await rank(body.given(), body, request, body.explain)

    @api.post("/audit", response_model=Answer)
    async def audit(body: Probe, choice: Annotated[Choice, Query()], request: Request) -> Response:
        """Be the black box of `recgraph audit --recommender URL`."""
        return await rank({"liked": body.history, "exclude": body.shown, "k": body.k}, choice, request)

    return api
