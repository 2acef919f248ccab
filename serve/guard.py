"""Who may ask, and how much. A request is judged by its headers before any of its body is read."""

import hmac
import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .responses import error_response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_ALWAYS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """No other name is looked up, since it may come to mean another address."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class GuardMiddleware:
    """With a token, only its holder gets past the `public` paths. With none, only programs on this machine and the
    server's own page do: not another site that is open in the user's browser."""

    def __init__(self, app: ASGIApp, token: str | None, public: Collection[str], largest: int) -> None:
        self._app, self._token, self._public, self._largest = app, token, public, largest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ALWAYS]
            await send(message)

        try:
            self._check(scope)
        except HTTPException as refused:
            await error_response(refused)(scope, receive, marked)
        else:
            await self._app(scope, counted, marked)

    def _check(self, scope: Scope) -> None:
        headers, is_public = Headers(scope=scope), scope["path"] in self._public
        if not self._token:
            _check_origin(headers, is_public)
        elif not is_public:
            _check_token(headers, self._token)
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] in ("POST", "PUT") and kind != "application/json":
            raise HTTPException(415, "The body must be JSON. Send the header Content-Type: application/json.")
        self._check_size(int(headers.get("content-length", 0)))

    def _check_size(self, size: int) -> None:
        if size > self._largest:
            raise HTTPException(413, f"The body has over {self._largest:,} bytes. Send less, or raise --max-body.")


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not hmac.compare_digest(given.strip().encode("latin-1"), token.encode()) or scheme.lower() != "bearer":
        problem = "That is not this server's token" if given else "This server needs its token"
        remedy = "Send the header Authorization: Bearer, with the value of its RECGRAPH_TOKEN"
        raise HTTPException(401, f"{problem}. {remedy}.", {"WWW-Authenticate": "Bearer"})


def _check_origin(headers: Headers, is_public: bool) -> None:
    """A site whose name has been pointed at this machine sends that name as the Host."""
    host = headers.get("host", "")
    name, _, port = host.rpartition(":")
    if not is_loopback(name if port.isdigit() else host):
        raise HTTPException(403, "With no RECGRAPH_TOKEN this server answers only as localhost. Use that, or set one.")
    is_own = headers.get("origin", f"http://{host}") == f"http://{host}"
    if not is_public and not (is_own and headers.get("sec-fetch-site", "none") in ("same-origin", "none")):
        raise HTTPException(403, "Another web site may not use this server. Open its own page.")
