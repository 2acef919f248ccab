"""The routes of ranking methods."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from ..explain import invoke_with_explanation
from ..responses import redact_notes
from ..schemas import Answer, Choice, ExplainedAnswer, Probe, Recommend
from .base import Service, create_base_router, respond_from_worker


def create_router(service: Service) -> APIRouter:
    api, offer = create_base_router(), service.deployment

    async def rank(given: dict[str, Any], choice: Choice, request: Request, explain: bool = False) -> Response:
        graph, context = offer.ranking_graph(choice.method), offer.build_context(choice.data, choice.model)

        def work() -> Any:
            return redact_notes(
                invoke_with_explanation(graph, given, context) if explain else graph.invoke(given, context=context),
                offer,
            )

        return await respond_from_worker(service.graph_workers, work, request)

    @api.post("/recommend", response_model=ExplainedAnswer)
    async def recommend(body: Recommend, request: Request) -> Response:
        """Recommend items for a request, with reasons."""
        return await rank(body.to_graph_input(), body, request, body.explain)

    @api.post("/audit", response_model=Answer)
    async def audit(body: Probe, choice: Annotated[Choice, Query()], request: Request) -> Response:
        """Be the black box of `recgraph audit --recommender URL`."""
        return await rank({"liked": body.history, "exclude": body.shown, "k": body.k}, choice, request)

    return api
