"""The web page's files, and what it must know to start: who is calling, and how to show a data set's items."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ...graphs.runtime.resources import Resources
from ..access import FOR_ALL_KEYS, get_caller
from ..columns import Columns, describe_columns
from ..responses import json_response
from ..schemas import Identity, OnData
from .base import Service, create_base_router, respond_from_worker

Endpoint = Callable[[Request], Awaitable[Response]]
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def create_router(service: Service) -> APIRouter:
    """Return the routes that name the caller and describe a data set's columns."""
    router = create_base_router()

    @router.get("/identity", response_model=Identity, openapi_extra=FOR_ALL_KEYS)
    async def identity(request: Request) -> Response:
        """The user whom the caller's key or browser stands for."""
        caller = get_caller(request)
        return json_response({"user": caller.resolve_user(None), "fixed": caller.is_user})

    @router.get("/columns", response_model=Columns, openapi_extra=FOR_ALL_KEYS)
    async def columns(query: Annotated[OnData, Query()], request: Request) -> Response:
        """Each public column's role, and the web sites whose pictures may be shown."""
        context = get_caller(request).build_context(query.data)

        def work() -> Columns:
            return {"columns": describe_columns(Resources(context)), "image_origins": service.image_origins}

        return await respond_from_worker(service.lookup_workers, work, request)

    return router


def load_file_endpoints() -> dict[str, Endpoint]:
    """Return an endpoint for each of the page's files, by its path. The files are read now."""
    endpoints = {}
    for file in (files("recgraph.serve") / "page").iterdir():
        media_type = _MEDIA_TYPES.get(PurePath(file.name).suffix)
        if media_type:
            path = "/" if file.name == "index.html" else f"/page/{file.name}"
            endpoints[path] = _make_endpoint(file.read_bytes(), media_type)
    return endpoints


def _make_endpoint(content: bytes, media_type: str) -> Endpoint:
    async def send(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return send
