"""The routes of ranking methods."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from ..access import FOR_ALL_KEYS, FOR_DATA_KEYS, get_caller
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
        is_logged: bool = False,
    ) -> Response:
        caller = get_caller(request)
        graph = deployment.ranking_graph(choice.method)
        context = caller.build_context(choice.data, choice.model)
        data = caller.resolve_data_name(choice.data)
        method = choice.method or next(iter(deployment.ranking_methods))
        entry = await service.open_log_entry(caller.request_id, inputs, context) if is_logged else None

        def work() -> Any:
            if explain:
                answer = invoke_with_explanation(graph, inputs, context, with_details=not caller.is_user)
            else:
                answer = graph.invoke(inputs, context=context)
            if entry:
                answer = entry.close(answer)
            service.metrics.count_answer(answer, data, method, deployment.resolve_model_name(choice.model))
            return redact_notes(answer, deployment) | {"request_id": caller.request_id}

        return await respond_from_worker(service.graph_workers, work, request)

    @router.post("/recommend", response_model=ExplainedAnswer, openapi_extra=FOR_ALL_KEYS)
    async def recommend(body: Recommend, request: Request) -> Response:
        """Recommend items for a request, with reasons."""
        body.user = get_caller(request).resolve_user(body.user)
        return await rank(body.to_graph_input(), body, request, body.explain, is_logged=True)

    @router.post("/audit", response_model=Answer, openapi_extra=FOR_DATA_KEYS)
    async def audit(body: Probe, choice: Annotated[Choice, Query()], request: Request) -> Response:
        """Be the black box of `recgraph audit --recommender URL`. Its requests are not logged."""
        inputs = {"liked": body.history, "exclude": body.shown, "k": body.k}
        return await rank(inputs, choice, request)

    return router
