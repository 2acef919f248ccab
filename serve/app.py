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

_PAGE = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/page-memory.js": ("page-memory.js", "text/javascript"),
    "/page-parts.js": ("page-parts.js", "text/javascript"),
}


def create_app(service: Service, token: str | None, largest: int) -> ASGIApp:
    """`largest` is the most bytes that a body may have."""
    offer = service.deployment
    app = FastAPI(
        title="recgraph",
        summary="Recommender agents that do what their user says",
        version=version("recgraph"),
        docs_url=None,  # both load their scripts from another site
        redoc_url=None,
        redirect_slashes=False,  # or removing an entry with an empty id would be sent on to erase them all
        generate_unique_id_function=lambda route: route.name,
    )
    for part in (recommend, chat, memory):
        app.include_router(part.create_router(service))

    @app.get("/choices", response_model=Choices)
    async def choices() -> Response:
        """The names that a request may give as `data`, `method` and `model`."""
        tables = {
            "data": offer.datasets,
            "methods": offer.ranking_methods,
            "chat_methods": offer.chat_methods,
            "models": offer.models,
        }
        return json_response({name: list(table) for name, table in tables.items()})

    @app.get("/health", response_model=Health, openapi_extra={"security": []})
    async def health() -> Response:
        """It never queues, and needs no token."""
        return json_response(
            {"status": "ok", "running": service.graph_workers.running, "waiting": service.graph_workers.waiting}
        )

    async def failed(request: Request, error: Exception) -> Response:
        return error_response(to_http_exception(error, offer))

    for kind in (HTTPException, RequestValidationError, RecgraphError, Exception):
        app.add_exception_handler(kind, failed)
    for path, (name, kind_of_text) in _PAGE.items():
        app.add_route(path, _file(name, kind_of_text), include_in_schema=False)
    _complete(app.openapi(), bool(token))
    return GuardMiddleware(app, token, {*_PAGE, "/health"}, largest)


def _complete(schema: dict[str, Any], has_token: bool) -> None:
    """FastAPI takes all of a stream's replies for text, its refusals too, and does not see the guard."""
    for status, response in schema["paths"]["/chat"]["post"]["responses"].items():
        (content,) = response["content"].values()
        content["schema"].pop("type", None)
        if status != "200":
            response["content"] = {"application/json": content}
    if has_token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]


def _file(name: str, kind: str) -> Any:
    content = (files(__package__) / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=kind)

    return send
