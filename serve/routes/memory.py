"""The routes of users' memory.

A user key supplies `user` where a request leaves it out.
"""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from ...graphs.api.live import erase_user
from ...graphs.api.memory import Memory
from ...graphs.runtime.resources import Resources
from ...memory.user import Entry
from ..access import FOR_ALL_KEYS, get_caller
from ..responses import redact_notes
from ..schemas import Export, Feedback, Forgetting, Kept, OfUser, OnData, Refusal, Statement
from ..user_history import History, read_user_history
from .base import Service, create_base_router, respond_from_worker


def create_router(service: Service) -> APIRouter:
    """Return the routes that record feedback, and read, edit and erase a user's memory."""
    router = create_base_router()
    deployment = service.deployment

    async def run_on_memory(
        owner: OfUser,
        request: Request,
        work: Callable[[Memory], Any],
    ) -> Response:
        caller = get_caller(request)
        context = caller.build_context(owner.data)
        user = caller.require_user(owner.user)
        return await respond_from_worker(service.memory_workers, lambda: work(Memory(user, context)), request)

    async def run_erasure(owner: OfUser, request: Request, erase: Callable[[Memory], dict[str, int]]) -> Response:
        caller = get_caller(request)

        def work(memory: Memory) -> dict[str, int]:
            counts = erase(memory)
            service.metrics.count_writes(caller.resolve_data_name(owner.data), "users", {"erased": 1})
            if caller.grant:
                del counts["replies"]  # the cache is not divided by data set, so its count would tell of the others
            return counts

        return await run_on_memory(owner, request, work)

    @router.post("/feedback", response_model=Entry, openapi_extra=FOR_ALL_KEYS)
    async def feedback(body: Feedback, request: Request) -> Response:
        """Remember that a user liked or disliked an item. It is stored before the reply is sent."""
        return await run_on_memory(body, request, lambda memory: memory.feedback(body.item, body.liked, body.note))

    @router.get("/memory", response_model=list[Kept], openapi_extra=FOR_ALL_KEYS)
    async def show(query: Annotated[OfUser, Query()], request: Request) -> Response:
        """The user's feedback, standing rules and profile, oldest first."""

        def work(memory: Memory) -> list[Any]:
            return [redact_notes(entry, deployment) for entry in memory.entries()]

        return await run_on_memory(query, request, work)

    @router.post("/memory", response_model=Kept, openapi_extra=FOR_ALL_KEYS)
    async def add(body: Statement, request: Request) -> Response:
        """Add a standing rule, such as "never show me horror"."""
        return await run_on_memory(body, request, lambda memory: redact_notes(memory.add(body.text), deployment))

    @router.put("/memory/profile", response_model=Entry, openapi_extra=FOR_ALL_KEYS)
    async def correct_profile(body: Statement, request: Request) -> Response:
        """Replace the learned profile with the user's own words."""
        return await run_on_memory(body, request, lambda memory: memory.correct_profile(body.text))

    @router.get("/memory/history", response_model=History, openapi_extra=FOR_ALL_KEYS)
    async def show_history(query: Annotated[OfUser, Query()], request: Request) -> Response:
        """The latest items that the data set has of the user, imported or from events."""
        context = get_caller(request).build_context(query.data)
        return await run_on_memory(query, request, lambda memory: read_user_history(Resources(context), memory.user))

    @router.get("/memory/export", response_model=Export, openapi_extra=FOR_ALL_KEYS)
    async def export(query: Annotated[OfUser, Query()], request: Request) -> Response:
        """Everything, as `recgraph memory export` prints it."""
        name = get_caller(request).resolve_data_name(query.data)  # a folder's memory is kept under its full path
        return await run_on_memory(query, request, lambda memory: memory.export() | {"data": name})

    @router.delete(
        "/memory/{entry:text}",
        response_model=dict[str, str],
        responses={404: {"model": Refusal}},
        openapi_extra=FOR_ALL_KEYS,
    )
    async def remove(entry: str, query: Annotated[OfUser, Query()], request: Request) -> Response:
        """Remove one entry, by its id."""

        def work(memory: Memory) -> dict[str, str]:
            if all(stored["id"] != entry for stored in memory.entries()):
                raise HTTPException(404, f"This memory has no entry {entry!r}. It may have been removed already.")
            memory.remove(entry)
            return {"removed": entry}

        return await run_on_memory(query, request, work)

    @router.delete("/memory", response_model=dict[str, int], openapi_extra=FOR_ALL_KEYS)
    async def forget(query: Annotated[Forgetting, Query()], request: Request) -> Response:
        """Erase the user's memory, threads and logged requests, and count them. Their events stay."""
        if query.everywhere and get_caller(request).grant:
            raise HTTPException(403, "A key erases only within its data set. Leave `everywhere` out.")
        return await run_erasure(query, request, lambda memory: memory.forget(query.everywhere))

    @router.delete("/users/{user:text}", response_model=dict[str, int], openapi_extra=FOR_ALL_KEYS)
    async def erase_whole_user(user: str, query: Annotated[OnData, Query()], request: Request) -> Response:
        """Erase a user from one data set: their events, logged requests, memory and threads."""
        data = get_caller(request).resolve_data(query.data)
        owner = OfUser.model_construct(user=user, data=query.data)
        return await run_erasure(owner, request, lambda memory: erase_user(data, memory.user))

    return router
