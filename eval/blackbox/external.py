"""Recommenders that are not ours: a Python object, or a server."""

from collections.abc import Callable
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import httpx2
from langchain_core.rate_limiters import InMemoryRateLimiter

from ...core.errors import ModelError, RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...llm.failures import ProviderError, call_with_retries
from .protocol import BlackBoxRequest, BlackBoxResponse, Endpoint, RecommenderCall, extract_item_ids

HEADER_ENV_VAR = "RECGRAPH_RECOMMENDER_HEADER"


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def redact_url(name: str) -> str:
    """A URL loses its password and query, which may hold a key."""
    if not is_url(name):
        return name
    parts = urlsplit(name)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def build_function_call(function: Callable[..., Any], plan: Endpoint) -> RecommenderCall:
    def send(ask: BlackBoxRequest) -> Any:
        try:
            return function(list(ask.history), list(ask.shown), ask.k)
        except Exception as error:  # it is anybody's code, and its failure is a result
            raise RecgraphError(f"{type(error).__name__}: {truncate(str(error), 200)}") from error

    return _guarded(send, plan)


def build_http_call(plan: Endpoint, header: str | None) -> RecommenderCall:
    name, _, secret = (part.strip() for part in (header or "").partition(":"))
    if header and not (name and secret and " " not in name and header.isascii() and header.isprintable()):
        raise RecgraphError(
            f"{HEADER_ENV_VAR} is no header. Write its name and value, as in 'Authorization: Bearer TOKEN'."
        )
    client = httpx2.Client(headers={name: secret} if header else {}, timeout=plan.deadline + 1)

    def hidden(text: str) -> str:
        return text.replace(secret.split()[-1], "[key]") if secret else text

    def send(ask: BlackBoxRequest) -> Any:
        try:
            response = client.post(plan.recommender, json={"history": ask.history, "shown": ask.shown, "k": ask.k})
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ProviderError(None, str(error) or type(error).__name__) from error
        if not response.is_success:
            raise ProviderError(response.status_code, truncate(hidden(response.text), 200), response.headers)
        try:
            return response.json()
        except ValueError:
            raise RecgraphError(f"it returned {truncate(hidden(response.text), 80)!r}, which is not JSON") from None

    return _guarded(send, plan)


def _guarded(send: Callable[[BlackBoxRequest], Any], plan: Endpoint) -> RecommenderCall:
    """Under the rate limit and the deadline, with retries for what may pass."""
    name, rate = redact_url(plan.recommender), plan.rate
    limiter = rate and InMemoryRateLimiter(requests_per_second=rate, check_every_n_seconds=min(0.1, 0.2 / rate))

    def wait() -> None:
        if limiter:
            limiter.acquire()

    def call(ask: BlackBoxRequest, _: Context) -> BlackBoxResponse:
        tries = count()

        def attempt() -> Any:
            if next(tries):
                wait()
            return send(ask)

        wait()  # before the deadline starts to run
        try:
            return BlackBoxResponse(extract_item_ids(call_with_retries(attempt, plan.deadline, name)))
        except ModelError:
            return BlackBoxResponse(fault="timed_out", reason=f"no answer within {plan.deadline:g} s; raise --deadline")
        except RecgraphError as error:
            return BlackBoxResponse(fault="failed", reason=str(error))
        except ProviderError as failure:
            reason = failure.reason.rstrip(".")
            if failure.status in (401, 403):
                raise RecgraphError(
                    f"{name} refused the call ({failure.status}: {reason}). Check {HEADER_ENV_VAR}."
                ) from None
            what = f"status {failure.status}" if failure.status else "it could not be reached"
            return BlackBoxResponse(fault="failed", reason=f"{what} ({reason}); check the server and its address")

    return call
