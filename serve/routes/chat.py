"""The routes of conversations. A turn is streamed as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from ...graphs.api.chat import Chat, ForeignThreadError
from ..access import FOR_ALL_KEYS, Caller, get_caller
from ..explain import StepRecorder, explain_conversation
from ..responses import logger, redact_notes, to_http_exception, to_json_bytes
from ..schemas import Event, Message, OfThread, OfUser, Refusal, Thread, ThreadEntry, Turn
from ..workers import wait_or_disconnect
from .base import Service, create_base_router, respond_from_worker

KEEPALIVE_SECONDS = 15
"""After this many seconds with no event a comment is sent, or a proxy might take the stream for dead."""
EventQueue = asyncio.Queue[dict[str, Any] | None]
"""A turn's events, and then None when it has ended."""


class _EventStream(StreamingResponse):
    """Server-sent events.

    FastAPI's class sends its status before the turn has begun, so it could refuse no turn.
    """

    media_type = "text/event-stream"


def create_router(service: Service) -> APIRouter:
    """Return the routes that take a turn, and list, read and erase threads."""
    router = create_base_router()
    deployment = service.deployment

    @router.post(
        "/chat",
        response_class=_EventStream,
        responses={200: {"model": Event, "description": "Each event's data is one of these"}},
        openapi_extra=FOR_ALL_KEYS,
    )
    async def chat(body: Turn, request: Request) -> Response:
        """One turn of a conversation. Once it has started, it is finished and kept even if the client leaves."""
        caller = get_caller(request)
        context = caller.build_context(body.data, body.model)
        method = deployment.resolve_chat_method(body.method)
        conversation = Chat(context, user=caller.resolve_user(body.user), thread=body.thread, method=method, k=body.k)
        inputs = {"request": body.message, "user": conversation.user}
        entry = await service.open_log_entry(caller.request_id, inputs, context, conversation.thread)
        loop = asyncio.get_running_loop()
        events = EventQueue()
        recorder = StepRecorder(with_details=not caller.is_user)

        def finish(answer: dict[str, Any]) -> dict[str, Any]:
            if entry:
                answer = entry.close(answer)
            if body.explain:
                understood = explain_conversation(recorder.state, context)
                answer = answer | {"understood": understood, "steps": recorder.steps}
            method_name = body.method or next(iter(deployment.chat_methods))
            data = caller.resolve_data_name(body.data)
            service.metrics.count_answer(answer, data, method_name, deployment.resolve_model_name(body.model))
            return answer | {"request_id": caller.request_id}

        def work() -> None:
            observe = recorder.observe if body.explain else None
            with _hide_foreign_threads(caller):
                for event in conversation.stream(body.message, body.to_controls(), observe):
                    if event["event"] == "done":
                        event = finish(event)
                    loop.call_soon_threadsafe(events.put_nowait, event)

        turn = service.graph_workers.submit(work)
        turn.add_done_callback(lambda _: events.put_nowait(None))
        first_event = asyncio.ensure_future(events.get())

        def cancel_turn_if_abandoned(_: object) -> None:
            if first_event.cancelled():
                turn.cancel()

        first_event.add_done_callback(cancel_turn_if_abandoned)
        await wait_or_disconnect(first_event, request)
        if first_event.result() is None:
            # The turn failed before its first event, so this raises while the status can say so.
            turn.result()
        opening_events = [{"event": "start", "thread": conversation.thread}, first_event.result()]
        stream = _stream_events(opening_events, events, turn, caller)
        return _EventStream(stream, headers={"X-Accel-Buffering": "no"})

    def open_thread(query: OfThread, caller: Caller) -> Chat:
        return Chat(caller.build_context(query.data), user=caller.resolve_user(query.user), thread=query.thread)

    @router.get("/chat", response_model=list[Message], openapi_extra=FOR_ALL_KEYS)
    async def messages(query: Annotated[OfThread, Query()], request: Request) -> Response:
        """A thread's last messages, or none if there is no such thread."""
        caller = get_caller(request)
        conversation = open_thread(query, caller)

        def work() -> list[dict[str, str]]:
            with _hide_foreign_threads(caller):
                return conversation.messages()

        return await respond_from_worker(service.memory_workers, work, request)

    @router.get("/threads", response_model=list[ThreadEntry], openapi_extra=FOR_ALL_KEYS)
    async def list_threads(query: Annotated[OfUser, Query()], request: Request) -> Response:
        """A user's threads on one data set, the latest first."""
        caller = get_caller(request)
        conversation = Chat(caller.build_context(query.data), user=caller.require_user(query.user))

        def work() -> list[dict[str, Any]]:
            summaries: list[Any] = conversation.threads()
            return [{key: summary[key] for key in ThreadEntry.__annotations__} for summary in summaries]

        return await respond_from_worker(service.memory_workers, work, request)

    @router.get(
        "/threads/{thread:text}", response_model=Thread, responses={404: {"model": Refusal}}, openapi_extra=FOR_ALL_KEYS
    )
    async def show_thread(thread: str, query: Annotated[OfUser, Query()], request: Request) -> Response:
        """A thread's messages, wishes and last list, once any turn that is under way has ended."""
        caller = get_caller(request)
        context = replace(caller.build_context(query.data), model="none")
        conversation = Chat(context, user=caller.resolve_user(query.user), thread=thread)
        public_names = {method: name for name, method in deployment.chat_methods.items()}

        def work() -> dict[str, Any]:
            recorder = StepRecorder(with_details=False)
            with _hide_foreign_threads(caller):
                stored = conversation.read(recorder.observe)
            if stored is None:
                raise HTTPException(404, "There is no such thread. Leave `thread` out of a turn to start a new one.")
            understood = explain_conversation(recorder.state, context)
            return stored | {"method": public_names.get(stored["method"]), "understood": understood}

        return await respond_from_worker(service.graph_workers, work, request)

    @router.delete("/chat", response_model=dict[str, bool], openapi_extra=FOR_ALL_KEYS)
    async def erase(query: Annotated[OfThread, Query()], request: Request) -> Response:
        """Erase a thread, once any turn that is under way has ended."""
        caller = get_caller(request)
        conversation = open_thread(query, caller)

        def work() -> dict[str, bool]:
            with _hide_foreign_threads(caller):
                # `forget` checks only the user. `messages` also refuses a thread that is about other data.
                if caller.grant and not conversation.messages():
                    return {"erased": False}
                return {"erased": conversation.forget()}

        return await respond_from_worker(service.graph_workers, work, request)

    return router


@contextmanager
def _hide_foreign_threads(caller: Caller) -> Iterator[None]:
    """Tell a key's holder only that a thread's name is taken, and not on which data set."""
    try:
        yield
    except ForeignThreadError:
        if caller.grant is None:
            raise
        raise HTTPException(403, "That thread's name is taken. Leave `thread` out to start a new one.") from None


async def _stream_events(
    opening_events: list[Any],
    events: EventQueue,
    turn: "asyncio.Future[None]",
    caller: Caller,
) -> AsyncIterator[bytes]:
    """Yield the opening events, then the queue's, and last an error event if the turn failed."""
    deployment = caller.deployment
    try:
        yield b"".join(map(_format_event, opening_events))
        while True:
            try:
                event = await asyncio.wait_for(events.get(), KEEPALIVE_SECONDS)
            except TimeoutError:
                yield b": working\n\n"
                continue
            if event is None:
                break
            yield _format_event(redact_notes(event, deployment))
        error = turn.exception()
        if error:
            failure = to_http_exception(error, deployment)
            if failure.status_code == 500:
                logger.error("The turn of the request %s failed.", caller.request_id, exc_info=error)
            refusal = {"status": failure.status_code, "detail": failure.detail, "request_id": caller.request_id}
            yield _format_event({"event": "error", **refusal})
    finally:
        turn.cancel()


def _format_event(event: dict[str, Any]) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event["event"].encode(), to_json_bytes(event))
