"""The routes of ranking methods."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from ..explain import invoke_with_explanation
from ..responses import redact_notes
from ..schemas import Answer, Choice, ExplainedAnswer, Probe, Recommend
from .base import Service, create_base_router, respond_from_worker


def create_router(service: Service) -> APIRouter:
    """Return the routes that recommend items, to users and to an audit."""
    router = create_base_router()
    deployment = service.deployment

    async def rank(
        inputs: dict[str, Any],
        choice: Choice,
        request: Request,
        explain: bool = False,
    ) -> Response:
        graph = deployment.ranking_graph(choice.method)
        context = deployment.build_context(choice.data, choice.model)

        def work() -> Any:
            if explain:
                answer = invoke_with_explanation(graph, inputs, context)
            else:
                answer = graph.invoke(inputs, context=context)
            return redact_notes(answer, deployment)

        return await respond_from_worker(service.graph_workers, work, request)

    @router.post("/recommend", response_model=ExplainedAnswer)
    async def recommend(body: Recommend, request: Request) -> Response:
        """Recommend items for a request, with reasons."""
        return await rank(body.to_graph_input(), body, request, body.explain)

    @router.post("/audit", response_model=Answer)
    async def audit(body: Probe, choice: Annotated[Choice, Query()], request: Request) -> Response:
        """Be the black box of `recgraph audit --recommender URL`."""
        inputs = {"liked": body.history, "exclude": body.shown, "k": body.k}
        return await rank(inputs, choice, request)

    return router
