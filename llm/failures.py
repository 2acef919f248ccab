"""The retry policy, the deadline, and the remedy that a user is given when a model call fails."""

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
from .parsing import remove_lone_surrogates

R = TypeVar("R")

MAX_ATTEMPTS = 4
_BACKOFF = wait_exponential(multiplier=0.5) + wait_random(0, 0.25)
_OUT_OF_CREDIT_CODES = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
_TOO_LONG_PHRASES = ("context length", "context_length", "context window", "context size", "too long")


class ModelUnavailableError(ModelError):
    """A model's server is down, busy or too slow. Nothing shows that the key, the name or the call is wrong."""


class ProviderError(Exception):
    """One request that failed."""

    def __init__(
        self,
        status: int | None,
        body: Any,
        headers: Mapping[str, str] | None = None,
        transient: bool | None = None,
    ) -> None:
        """Classify a failure.

        Args:
            status: The HTTP status, or None if no response came.
            body: The response's parsed JSON, or any text that gives the cause.
            headers: The response's headers, which may say when to try again.
            transient: Whether a retry may succeed. None decides by `status`. A lack of credit is
                never transient.
        """
        if isinstance(body, dict):
            body = body.get("error") or body
        fields = body if isinstance(body, dict) else {}
        reason = fields.get("message") or fields.get("detail") or body or "no reason given"
        codes = {str(fields.get("type")), str(fields.get("code"))}
        self.status = status
        self.reason = " ".join(remove_lone_surrogates(str(reason)).split())
        self.is_out_of_credit = status == 402 or bool(codes & _OUT_OF_CREDIT_CODES)
        self.retry_after = _parse_retry_after(headers or {})
        if transient is None:
            transient = status is None or status in (408, 409, 429) or status >= 500
        self.is_transient = transient and not self.is_out_of_credit
        super().__init__(status)

    def suggest_remedy(self, key_name: str) -> str:
        """Return a sentence on what the user can do. `key_name` is what it calls the API key."""
        if self.is_out_of_credit:
            return "Add credit or raise the account's spending limit, or use a local model."
        if self.status in (401, 403):
            return f"Check {key_name}, and that it may use this model."
        if self.status == 429:
            delay = f"{math.ceil(self.retry_after)} s" if self.retry_after else "a little"
            return f"Wait {delay}, or make fewer calls at once."
        if self.status is None:
            return "Check that the server is running, and its address."
        if self.is_transient:
            return "Try again later."
        if any(phrase in self.reason.lower() for phrase in _TOO_LONG_PHRASES):
            return "Use fewer candidates or a shorter history, or a model with a longer context."
        return "Check the model's name, and that the address is that of an OpenAI-compatible API (often ending in /v1)."


def call_with_retries(send: Callable[[], R], deadline: float, name: str) -> R:
    """Call `send`, and again after each transient `ProviderError`, up to `MAX_ATTEMPTS` times in all.

    Args:
        send: Makes one request. It runs in a thread of its own.
        deadline: The seconds that all attempts may take together.
        name: What the timeout's message calls the model or server.

    Raises:
        ProviderError: The last failure, if it is not transient or no attempt or time is left.
        ModelUnavailableError: The deadline passed during a request.
    """
    end_time = time.monotonic() + deadline
    retrying = Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, ProviderError) and error.is_transient),
        wait=_compute_retry_delay,
        stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(deadline),
        reraise=True,
    )

    def attempt() -> R:
        # A read timeout never fires while a server sends blank lines, so each request is awaited
        # from outside. The thread is a daemon, unlike an executor's: an abandoned request can't
        # keep the process alive.
        future: Future[R] = Future()
        Thread(target=copy_context().run, args=(_resolve_future, future, send), daemon=True).start()
        if not wait([future], end_time - time.monotonic()).done:
            raise ModelUnavailableError(
                f"{name} gave no answer within {deadline:g} s. Try again later, or raise RECGRAPH_DEADLINE."
            )
        return future.result()

    return retrying(attempt)


def _resolve_future(future: Future[R], send: Callable[[], R]) -> None:
    try:
        future.set_result(send())
    except Exception as error:  # noqa: BLE001 (the waiting thread raises it)
        future.set_exception(error)


def _compute_retry_delay(state: RetryCallState) -> float:
    """Return the seconds that the server asked for, or else an exponential backoff with jitter."""
    failure = state.outcome.exception() if state.outcome else None
    if isinstance(failure, ProviderError) and failure.retry_after is not None:
        return failure.retry_after
    return _BACKOFF(state)


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, from a header in milliseconds, in seconds or as a date.

    None if there is none.
    """
    parsers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for parse in parsers:
        with suppress(KeyError, ValueError):
            seconds = parse()
            if math.isfinite(seconds):
                return max(seconds, 0.0)
    return None
