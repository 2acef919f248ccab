"""Access control and size limits.

A request is judged by its headers before any of its body is read.
"""

import hmac
import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .responses import error_response

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """Return whether the host is "localhost" or a loopback address.

    No other name is resolved, since it may come to mean another address.
    """
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class GuardMiddleware:
    """ASGI middleware that checks the caller and the body's type and size, and adds security headers to responses.

    With a token, only its holder gets beyond `public_paths`. With none, only programs on this
    machine and the server's own page do: not another site that is open in the user's browser.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        public_paths: Collection[str],
        max_body_bytes: int,
    ) -> None:
        self._app = app
        self._token = token
        self._public_paths = public_paths
        self._max_body_bytes = max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def receive_with_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        try:
            self._check_headers(scope)
        except HTTPException as error:
            await error_response(error)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_with_limit, send_with_headers)

    def _check_headers(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        is_public = scope["path"] in self._public_paths
        if not self._token:
            _check_origin(headers, is_public)
        elif not is_public:
            _check_token(headers, self._token)
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] in ("POST", "PUT") and media_type != "application/json":
            raise HTTPException(415, "The body must be JSON. Send the header Content-Type: application/json.")
        self._check_size(int(headers.get("content-length", 0)))

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise HTTPException(
                413, f"The body has over {self._max_body_bytes:,} bytes. Send less, or raise --max-body."
            )


def _check_token(headers: Headers, token: str) -> None:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    is_valid = hmac.compare_digest(credentials.strip().encode("latin-1"), token.encode())
    if not is_valid or scheme.lower() != "bearer":
        problem = "That is not this server's token" if credentials else "This server needs its token"
        remedy = "Send the header Authorization: Bearer, with the value of its RECGRAPH_TOKEN"
        raise HTTPException(401, f"{problem}. {remedy}.", {"WWW-Authenticate": "Bearer"})


def _check_origin(headers: Headers, is_public: bool) -> None:
    """Refuse a Host that is not loopback, and on paths that are not public a request from another site.

    The first stops DNS rebinding: a site whose name has been pointed at this machine sends that
    name as the Host.
    """
    host = headers.get("host", "")
    hostname, _, port = host.rpartition(":")
    if not port.isdigit():
        hostname = host
    if not is_loopback(hostname):
        raise HTTPException(403, "With no RECGRAPH_TOKEN this server answers only as localhost. Use that, or set one.")
    is_same_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    fetch_site = headers.get("sec-fetch-site", "none")
    if not is_public and not (is_same_origin and fetch_site in ("same-origin", "none")):
        raise HTTPException(403, "Another web site may not use this server. Open its own page.")
