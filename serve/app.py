"""The HTTP application: its routes, its page and its guard."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from ..core.errors import RecgraphError
from .guard import GuardMiddleware
from .responses import error_response, json_response, to_http_exception
from .routes import chat, memory, recommend
from .routes.base import Service
from .schemas import Choices, Health

_PAGE_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/page-memory.js": ("page-memory.js", "text/javascript"),
    "/page-parts.js": ("page-parts.js", "text/javascript"),
}


def create_app(service: Service, token: str | None, max_body_bytes: int) -> ASGIApp:
    """Build the application, behind its guard.

    Args:
        service: What is served, and the threads that do the work.
        token: The bearer token that callers must send. With None, only this machine is answered.
        max_body_bytes: The size above which a request's body is refused.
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
    for module in (recommend, chat, memory):
        app.include_router(module.create_router(service))

    @app.get("/choices", response_model=Choices)
    async def choices() -> Response:
        """The names that a request may give as `data`, `method` and `model`."""
        tables = {
            "data": deployment.datasets,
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

    async def handle_error(request: Request, error: Exception) -> Response:
        return error_response(to_http_exception(error, deployment))

    for error_class in (HTTPException, RequestValidationError, RecgraphError, Exception):
        app.add_exception_handler(error_class, handle_error)
    for path, (name, media_type) in _PAGE_FILES.items():
        app.add_route(path, _make_file_endpoint(name, media_type), include_in_schema=False)
    _patch_openapi_schema(app.openapi(), bool(token))
    return GuardMiddleware(app, token, {*_PAGE_FILES, "/health"}, max_body_bytes)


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


def _make_file_endpoint(name: str, media_type: str) -> Any:
    content = (files(__package__) / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return send
