"""The routes of conversations. A turn is streamed as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from ...graphs.api.chat import Chat
from ..deployment import Deployment
from ..responses import logger, redact_notes, to_http_exception, to_json_bytes
from ..schemas import Event, Message, OfThread, Turn
from ..workers import wait_or_disconnect
from .base import Service, create_base_router, respond_from_worker

KEEPALIVE_SECONDS = 15
"""After so many seconds with no event a comment is sent, or a proxy might take the stream for dead."""
EventQueue = asyncio.Queue[dict[str, Any] | None]


class _EventStream(StreamingResponse):
    """FastAPI's own sends its status before the turn has begun, and so could refuse none."""

    media_type = "text/event-stream"


def create_router(service: Service) -> APIRouter:
    api, offer = create_base_router(), service.deployment

    @api.post(
        "/chat",
        response_class=_EventStream,
        responses={200: {"model": Event, "description": "Each event's data is one of these"}},
    )
    async def chat(body: Turn, request: Request) -> Response:
        """One turn of a conversation. Once it has started, it is finished and kept even if the client leaves."""
        context, method = offer.build_context(body.data, body.model), offer.resolve_chat_method(body.method)
        talk = Chat(context, user=body.user, thread=body.thread, method=method, k=body.k)
        loop, events = asyncio.get_running_loop(), EventQueue()

        def work() -> None:
            for event in talk.stream(body.message):
                loop.call_soon_threadsafe(events.put_nowait, event)

        turn = service.graph_workers.submit(work)
        turn.add_done_callback(lambda _: events.put_nowait(None))
        first = asyncio.ensure_future(events.get())
        first.add_done_callback(lambda _: first.cancelled() and turn.cancel())
        await wait_or_disconnect(first, request)
        if (opening := first.result()) is None:  # it failed before it began, so the status can still say so
            turn.result()
        stream = _stream([{"event": "start", "thread": talk.thread}, opening], events, turn, offer)
        return _EventStream(stream, headers={"X-Accel-Buffering": "no"})

    def thread_of(which: OfThread) -> Chat:
        return Chat(offer.build_context(which.data), user=which.user, thread=which.thread)

    @api.get("/chat", response_model=list[Message])
    async def messages(which: Annotated[OfThread, Query()], request: Request) -> Response:
        """A thread's last messages, or none if there is no such thread."""
        return await respond_from_worker(service.memory_workers, thread_of(which).messages, request)

    @api.delete("/chat", response_model=dict[str, bool])
    async def erase(which: Annotated[OfThread, Query()], request: Request) -> Response:
        """Erase a thread, once any turn that is under way has ended."""
        talk = thread_of(which)
        return await respond_from_worker(service.graph_workers, lambda: {"erased": talk.forget()}, request)

    return api


async def _stream(
    opening: list[Any], events: EventQueue, turn: "asyncio.Future[None]", offer: Deployment
) -> AsyncIterator[bytes]:
    try:
        yield b"".join(map(_framed, opening))
        while True:
            try:
                event = await asyncio.wait_for(events.get(), KEEPALIVE_SECONDS)
            except TimeoutError:
                yield b": working\n\n"
                continue
            if event is None:
                break
            yield _framed(redact_notes(event, offer))
        if error := turn.exception():
            failure = to_http_exception(error, offer)
            if failure.status_code == 500:
                logger.error("A turn failed.", exc_info=error)
            yield _framed({"event": "error", "status": failure.status_code, "detail": failure.detail})
    finally:
        turn.cancel()


def _framed(event: dict[str, Any]) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event["event"].encode(), to_json_bytes(event))
