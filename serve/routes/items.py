"""The routes of a live catalogue: its items, its events and its owner's policy."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from ...core.text import truncate
from ...graphs.api.live import get_item, remove_items, upsert_items
from ...graphs.api.policy import get_policy, set_policy
from ...graphs.api.related import bought_together, similar_items
from ...recsys.catalog.filters import parse_filter
from ...recsys.catalog.policy import Policy
from ..access import FOR_ALL_KEYS, Caller, get_caller
from ..event_groups import EventGroups
from ..responses import json_response, redact_notes
from ..schemas import (
    Answer,
    EventBatch,
    EventsReport,
    Item,
    ItemBatch,
    ItemIds,
    ItemsReport,
    OnData,
    Refusal,
    Related,
    RemovalReport,
)
from .base import Service, choose_data, create_base_router, respond_after_write, respond_from_worker

DataQuery = Annotated[OnData, Query()]
_NOT_FOUND: Any = {404: {"model": Refusal, "description": "There is no such item"}}


def create_router(service: Service) -> APIRouter:
    """Return the routes that read and write items, list related ones, append events, and read and set the policy."""
    router = create_base_router()
    event_groups = EventGroups(service.write_workers)

    async def write(request: Request, data: str | None, work: Callable[[str], Mapping[str, Any]]) -> Response:
        caller = get_caller(request)
        name = caller.resolve_data_name(data)

        def write_and_count() -> Any:
            report = work(caller.resolve_data(name))
            service.metrics.count_writes(name, "items", report)
            return redact_notes(report, service.deployment)

        return await respond_after_write(service.write_workers, write_and_count)

    async def list_related(request: Request, find: Callable[..., Any], item: str, query: Related) -> Response:
        caller = get_caller(request)
        name = caller.resolve_data_name(query.data)
        options = query.model_dump(exclude={"data", "filter"}, exclude_none=True)
        options["user"] = caller.resolve_user(query.user)
        options["filters"] = [parse_filter(text) for text in query.filter]

        def work() -> Any:
            _find_item(caller, name, item)
            answer = find(caller.resolve_data(name), item, context=caller.build_context(name), **options)
            service.metrics.count_answer(answer, name, find.__name__)
            return redact_notes(answer, service.deployment) | {"request_id": caller.request_id}

        return await respond_from_worker(service.lookup_workers, work, request)

    @router.post("/events", response_model=EventsReport, openapi_extra=FOR_ALL_KEYS)
    async def append_events(body: EventBatch, query: DataQuery, request: Request) -> Response:
        """Append events. A repeated delivery counts once, and a batch with a bad row changes nothing."""
        caller = get_caller(request)
        events: list[Any] = body.events
        if caller.is_user:
            events = [{**event, "user": caller.resolve_user(event.get("user"))} for event in body.events]
        name = caller.resolve_data_name(choose_data(body, query))
        report = await event_groups.add(caller.resolve_data(name), events)
        service.metrics.count_writes(name, "events", report)
        return json_response(redact_notes(report, service.deployment))

    @router.patch("/items", response_model=ItemsReport)
    async def upsert(body: ItemBatch, query: DataQuery, request: Request) -> Response:
        """Add items, or change only the columns given. A batch with a bad row changes nothing."""
        return await write(request, choose_data(body, query), lambda data: upsert_items(data, body.items))

    @router.delete("/items", response_model=RemovalReport)
    async def remove_many(body: ItemIds, query: DataQuery, request: Request) -> Response:
        """Remove items."""
        return await write(request, choose_data(body, query), lambda data: remove_items(data, body.ids))

    # These two come before the item itself, whose id may have slashes.
    @router.get("/items/{item:text}/similar", response_model=Answer, responses=_NOT_FOUND, openapi_extra=FOR_ALL_KEYS)
    async def similar(item: str, query: Annotated[Related, Query()], request: Request) -> Response:
        """The items that are most like this one."""
        return await list_related(request, similar_items, item, query)

    @router.get("/items/{item:text}/together", response_model=Answer, responses=_NOT_FOUND, openapi_extra=FOR_ALL_KEYS)
    async def together(item: str, query: Annotated[Related, Query()], request: Request) -> Response:
        """The items that are most often bought with this one."""
        return await list_related(request, bought_together, item, query)

    @router.get("/items/{item:text}", response_model=Item, responses=_NOT_FOUND, openapi_extra=FOR_ALL_KEYS)
    async def show_item(item: str, query: DataQuery, request: Request) -> Response:
        """One item, without its private columns. A user key doesn't find a hidden one."""
        caller = get_caller(request)
        name = caller.resolve_data_name(query.data)
        return await respond_from_worker(service.lookup_workers, lambda: _find_item(caller, name, item), request)

    @router.delete("/items/{item:text}", response_model=RemovalReport)
    async def remove_item(item: str, query: DataQuery, request: Request) -> Response:
        """Remove one item. If it is gone already, `removed` is 0."""
        return await write(request, query.data, lambda data: remove_items(data, [item]))

    @router.get("/policy", response_model=Policy)
    async def show_policy(query: DataQuery, request: Request) -> Response:
        """The owner's policy for a data set."""
        data = get_caller(request).resolve_data(query.data)
        return await respond_from_worker(service.lookup_workers, lambda: get_policy(data), request)

    @router.put("/policy", response_model=Policy)
    async def replace_policy(body: Policy, query: DataQuery, request: Request) -> Response:
        """Replace the whole policy. `{}` clears it."""
        data = get_caller(request).resolve_data(query.data)
        return await respond_after_write(service.write_workers, lambda: set_policy(data, body))

    return router


def _find_item(caller: Caller, data: str, item_id: str) -> Mapping[str, Any]:
    item = get_item(caller.resolve_data(data), item_id)
    if item is None or (item["hidden"] and caller.is_user):
        raise HTTPException(404, f"There is no item {truncate(item_id, 80)!r}. Give its id, percent-encoded.")
    return item
