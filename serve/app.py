"""The HTTP application: its routes, its page and its guard."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp

from ..core.errors import RecgraphError
from ..core.settings import read_settings
from ..core.sql import open_live_database
from .access import FOR_ALL_KEYS, get_caller
from .guard import REQUEST_ID_HEADER, GuardMiddleware
from .keys import KeyStore
from .responses import error_response, json_response, logger, to_http_exception
from .routes import chat, items, keys, memory, page, recommend
from .routes.base import Service
from .schemas import Choices, Health


def create_app(
    service: Service, token: str | None, max_body_bytes: int, allowed_origins: Sequence[str] = ()
) -> ASGIApp:
    """Build the application, behind its guard.

    Args:
        service: What is served, and the threads that do the work.
        token: The bearer token that callers must send. With None, only this machine is answered.
        max_body_bytes: The size above which a request's body is refused.
        allowed_origins: The web sites whose pages may call the server, with a key.
    """
    deployment = service.deployment
    app = FastAPI(
        title="recgraph",
        summary="Recommender agents that do what their user says",
        version=version("recgraph"),
        docs_url=None,  # both load their scripts from another site
        redoc_url=None,
        redirect_slashes=False,  # or removing an entry with an empty id would be sent on to erase them all
        generate_unique_id_function=lambda route: route.name,
    )
    key_store = KeyStore(open_live_database(read_settings()), token)
    # Routes are tried in order, and events come most often.
    routers = [module.create_router(service) for module in (items, recommend, chat, memory, page)]
    routers.append(keys.create_router(service, key_store))
    for router in routers:
        app.include_router(router)

    @app.get("/choices", response_model=Choices, openapi_extra=FOR_ALL_KEYS)
    async def choices(request: Request) -> Response:
        """The names that a request may give as `data`, `method` and `model`."""
        tables = {
            "data": get_caller(request).list_data_names(),
            "methods": deployment.ranking_methods,
            "chat_methods": deployment.chat_methods,
            "models": deployment.models,
        }
        return json_response({name: list(table) for name, table in tables.items()})

    @app.get("/health", response_model=Health, openapi_extra={"security": []})
    async def health() -> Response:
        """It never queues, and needs no token."""
        workers = service.graph_workers
        return json_response({"status": "ok", "running": workers.running, "waiting": workers.waiting})

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """This server's metrics, in Prometheus's text format. It never queues."""
        return Response(service.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def handle_error(request: Request, error: Exception) -> Response:
        request_id = get_caller(request).request_id
        failure = to_http_exception(error, deployment)
        if failure.status_code >= 500:
            logger.warning("The request %s failed with status %d.", request_id, failure.status_code)
        return error_response(failure, request_id)

    for error_class in (HTTPException, RequestValidationError, RecgraphError, Exception):
        app.add_exception_handler(error_class, handle_error)
    page_files = page.load_file_endpoints()
    for path, endpoint in page_files.items():
        app.add_route(path, endpoint, include_in_schema=False)
    _patch_openapi_schema(app.openapi(), bool(token))
    routes = [route for router in (*routers, app.router) for route in router.routes if isinstance(route, Route)]
    guard = GuardMiddleware(app, routes, service, key_store, token, {*page_files, "/health"}, max_body_bytes)
    if not allowed_origins:
        return guard
    return CORSMiddleware(
        guard,
        allow_origins=allowed_origins,
        allow_methods=("GET", "POST", "PUT", "DELETE"),
        allow_headers=("Authorization", "Content-Type"),
        expose_headers=(REQUEST_ID_HEADER, "Retry-After"),
    )


def _patch_openapi_schema(schema: dict[str, Any], has_token: bool) -> None:
    """Correct FastAPI's schema in place.

    FastAPI declares all of a streaming route's responses as text, its errors too, and doesn't know
    of the guard.
    """
    for status, response in schema["paths"]["/chat"]["post"]["responses"].items():
        (content,) = response["content"].values()
        content["schema"].pop("type", None)
        if status != "200":
            response["content"] = {"application/json": content}
    if has_token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
