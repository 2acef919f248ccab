"""Recommenders that are not recgraph's: a Python function, or a server."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import httpx2
from langchain_core.rate_limiters import InMemoryRateLimiter

from ...core.errors import ModelError, RecgraphError
from ...core.text import truncate
from ...graphs.context import Context
from ...llm.failures import ProviderError, call_with_retries
from ..execution.failures import format_traceback
from .protocol import BlackBoxRequest, BlackBoxResponse, Endpoint, RecommenderCall, extract_item_ids

HEADER_ENV_VAR = "RECGRAPH_RECOMMENDER_HEADER"


def is_url(name: str) -> bool:
    """Return whether a recommender's name is a server's address."""
    return name.lower().startswith(("http://", "https://"))


def redact_url(name: str) -> str:
    """Return a URL without its password and query, which may hold a key. Any other name stays as it is."""
    if not is_url(name):
        return name
    parts = urlsplit(name)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def build_function_call(function: Callable[..., Any], endpoint: Endpoint) -> RecommenderCall:
    """Return a call to a function of `(history, shown, k)`."""

    def send(request: BlackBoxRequest) -> Any:
        try:
            return function(list(request.history), list(request.shown), request.k)
        except Exception as error:  # it is anybody's code, and its failure is a result
            raise RecgraphError(f"{type(error).__name__}: {truncate(str(error), 200)}") from error

    return _build_limited_call(send, endpoint)


def build_http_call(endpoint: Endpoint, header: str | None) -> RecommenderCall:
    """Return a call that posts `history`, `shown` and `k` as JSON. `header` is like "Authorization: Bearer TOKEN"."""
    headers = {}
    token = ""
    if header:
        name, _, value = (part.strip() for part in header.partition(":"))
        if not (name and value and " " not in name and header.isascii() and header.isprintable()):
            raise RecgraphError(
                f"{HEADER_ENV_VAR} is no header. Write its name and value, as in 'Authorization: Bearer TOKEN'."
            )
        headers[name] = value
        token = value.split()[-1]
    client = httpx2.Client(headers=headers, timeout=endpoint.deadline + 1)

    def quote_body(response: httpx2.Response, max_length: int) -> str:
        text = response.text.replace(token, "[key]") if token else response.text
        return truncate(text, max_length)

    def send(request: BlackBoxRequest) -> Any:
        body = {"history": request.history, "shown": request.shown, "k": request.k}
        try:
            response = client.post(endpoint.recommender, json=body)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ProviderError(None, str(error) or type(error).__name__) from error
        if not response.is_success:
            raise ProviderError(response.status_code, quote_body(response, 200), response.headers)
        try:
            return response.json()
        except ValueError:
            raise RecgraphError(f"it returned {quote_body(response, 80)!r}, which is not JSON") from None

    return _build_limited_call(send, endpoint)


def _build_limited_call(send: Callable[[BlackBoxRequest], Any], endpoint: Endpoint) -> RecommenderCall:
    """Put `send` under the rate limit and the deadline, with retries for the failures that may pass."""
    name = redact_url(endpoint.recommender)
    limiter = None
    if rate := endpoint.rate:
        limiter = InMemoryRateLimiter(requests_per_second=rate, check_every_n_seconds=min(0.1, 0.2 / rate))

    def wait_for_turn() -> None:
        if limiter:
            limiter.acquire()

    def call(request: BlackBoxRequest, _: Context) -> BlackBoxResponse:
        is_retry = False

        def attempt() -> Any:
            nonlocal is_retry
            if is_retry:
                wait_for_turn()
            is_retry = True
            return send(request)

        wait_for_turn()  # before the deadline starts to run
        try:
            return BlackBoxResponse(extract_item_ids(call_with_retries(attempt, endpoint.deadline, name)))
        except ModelError:
            reason = f"no answer within {endpoint.deadline:g} s; raise --deadline"
            return BlackBoxResponse(fault="timed_out", reason=reason)
        except RecgraphError as error:
            return BlackBoxResponse(fault="failed", reason=str(error), traceback=format_traceback(error.__cause__))
        except ProviderError as failure:
            reason = failure.reason.rstrip(".")
            if failure.status in (401, 403):
                raise RecgraphError(
                    f"{name} refused the call ({failure.status}: {reason}). Check {HEADER_ENV_VAR}."
                ) from None
            problem = f"status {failure.status}" if failure.status else "it could not be reached"
            return BlackBoxResponse(fault="failed", reason=f"{problem} ({reason}); check the server and its address")

    return call
