"""The one retry policy, the deadline, and what a user is told when a call fails."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from email.utils import parsedate_to_datetime
from threading import Thread
from typing import Any, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, stop_before_delay
from tenacity.wait import wait_exponential, wait_random

from ..core.errors import ModelError

R = TypeVar("R")

MAX_ATTEMPTS = 4
_BACKOFF = wait_exponential(multiplier=0.5) + wait_random(0, 0.25)
_NO_CREDIT = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
_TOO_LONG = ("context length", "context_length", "context window", "context size", "too long")


class ProviderError(Exception):
    """One request that failed. `status` is None when no response came."""

    def __init__(
        self, status: int | None, body: Any, headers: Mapping[str, str] | None = None, transient: bool | None = None
    ) -> None:
        if isinstance(body, dict):
            body = body.get("error") or body
        fields = body if isinstance(body, dict) else {}
        self.status = status
        self.reason = " ".join(str(fields.get("message") or fields.get("detail") or body or "no reason given").split())
        self.is_out_of_credit = status == 402 or any(str(fields.get(name)) in _NO_CREDIT for name in ("type", "code"))
        self.retry_after = _retry_after(headers or {})
        if transient is None:
            transient = status is None or status in (408, 409, 429) or status >= 500
        self.is_transient = transient and not self.is_out_of_credit
        super().__init__(status)

    def suggest_remedy(self, key_name: str) -> str:
        if self.is_out_of_credit:
            return "Add credit or raise the account's spending limit, or use a local model."
        if self.status in (401, 403):
            return f"Check {key_name}, and that it may use this model."
        if self.status == 429:
            wait = f"{math.ceil(self.retry_after)} s" if self.retry_after else "a little"
            return f"Wait {wait}, or make fewer calls at once."
        if self.status is None:
            return "Check that the server is running, and its address."
        if self.is_transient:
            return "Try again later."
        if any(words in self.reason.lower() for words in _TOO_LONG):
            return "Use fewer candidates or a shorter history, or a model with a longer context."
        return "Check the model's name, and that the address is that of an OpenAI-compatible API (often ending in /v1)."


def call_with_retries(send: Callable[[], R], deadline: float, name: str) -> R:
    """Call `send`, again after a transient `Failure`, for at most `deadline` seconds in all."""
    end = time.monotonic() + deadline
    retrying = Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, ProviderError) and error.is_transient),
        wait=_pause,
        stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(deadline),
        reraise=True,
    )

    def attempt() -> R:
        # A read timeout never fires while a server sends blank lines, so each request is awaited from outside.
        # The thread is a daemon, unlike an executor's: an abandoned request can't keep the process alive.
        reply: Future[R] = Future()
        Thread(target=copy_context().run, args=(_fulfil, reply, send), daemon=True).start()
        if not wait([reply], end - time.monotonic()).done:
            raise ModelError(
                f"{name} gave no answer within {deadline:g} s. Try again later, or raise RECGRAPH_DEADLINE."
            )
        return reply.result()

    return retrying(attempt)


def _fulfil(reply: Future[R], send: Callable[[], R]) -> None:
    try:
        reply.set_result(send())
    except Exception as error:  # noqa: BLE001 (the waiting thread raises it)
        reply.set_exception(error)


def _pause(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    if isinstance(failure, ProviderError) and failure.retry_after is not None:
        return failure.retry_after
    return _BACKOFF(state)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readers:
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0.0)
    return None
