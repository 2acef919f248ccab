"""Authentication, size limits and request ids.

A request is judged by its headers before any of its body is read.
"""

import hmac
import ipaddress
import time
from collections.abc import Collection, Sequence
from urllib.parse import quote
from uuid import uuid4

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import RecgraphError
from .access import BROWSER_HEADER, CALLER_SCOPE_KEY, Caller, derive_browser_user, list_allowed_keys
from .keys import Grant, InvalidKeyError, KeyStore, is_key
from .responses import error_response, to_http_exception
from .routes.base import Service

REQUEST_ID_HEADER = "X-Request-ID"
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_METHODS_WITH_BODY = ("POST", "PUT", "PATCH")
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src {images}; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = [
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
    """ASGI middleware that checks the caller and the body's type and size, and gives each request an id and a count.

    With a token, only its holder gets beyond `public_paths`, and a key's holder to the routes that declare its kind.
    With none, only programs on this machine and the server's own page do: not another site that is open in the user's
    browser.

    Args:
        app: The application behind it.
        routes: The application's routes, in the order in which it tries them.
        service: What is served.
        keys: Checks the callers' keys.
        token: RECGRAPH_TOKEN, or None.
        public_paths: The paths that need no token.
        max_body_bytes: The size above which a request's body is refused.
    """

    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[Route],
        service: Service,
        keys: KeyStore,
        token: str | None,
        public_paths: Collection[str],
        max_body_bytes: int,
    ) -> None:
        self._app = app
        self._routes = routes
        self._service = service
        self._keys = keys
        self._token = token
        self._public_paths = public_paths
        self._max_body_bytes = max_body_bytes
        policy = _CONTENT_SECURITY_POLICY.format(images=" ".join(["data:", *service.image_origins]))
        self._security_headers = [(b"content-security-policy", policy.encode()), *_SECURITY_HEADERS]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.perf_counter()
        request_id = uuid4().hex
        size = 0
        status = 499  # unless a response begins, the client has left
        # Routes match the path as it was sent, so that the item "a%2Fsimilar" is not what is similar to "a".
        scope["path"] = quote(scope["raw_path"], safe="/%")
        route = self._find_route(scope)

        async def receive_with_limit() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                id_header = (REQUEST_ID_HEADER.lower().encode(), request_id.encode())
                message["headers"] = [*message["headers"], *self._security_headers, id_header]
            await send(message)

        deployment = self._service.deployment
        try:
            grant = await self._admit(scope, route)
            browser_user = derive_browser_user(Headers(scope=scope).get(BROWSER_HEADER))
            scope[CALLER_SCOPE_KEY] = Caller(deployment, request_id, grant, browser_user)
        except (HTTPException, RecgraphError) as error:
            await error_response(to_http_exception(error, deployment), request_id)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive_with_limit, send_with_headers)
        finally:
            label = f"{scope['method']} {route.path_format}" if route else "other"
            self._service.metrics.count_request(label, status, time.perf_counter() - start)

    def _find_route(self, scope: Scope) -> Route | None:
        for route in self._routes:
            if scope["method"] in (route.methods or ()) and route.path_regex.match(scope["path"]):
                return route
        return None

    async def _admit(self, scope: Scope, route: Route | None) -> Grant | None:
        """Return the limits of the caller's key, or None if the caller has none. Raise if the request is refused."""
        headers = Headers(scope=scope)
        is_public = scope["path"] in self._public_paths
        if not self._token:
            _check_origin(headers, is_public)
        grant = None if is_public else await self._authenticate(headers)
        if grant and grant.kind not in list_allowed_keys(route):
            raise HTTPException(403, f"A {grant.kind} key may not call this route. Use RECGRAPH_TOKEN, in a back end.")
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        size = int(headers.get("content-length", 0))
        has_body = scope["method"] in _METHODS_WITH_BODY or (scope["method"] == "DELETE" and scope["path"] == "/items")
        if has_body and media_type != "application/json":
            raise HTTPException(415, "The body must be JSON. Send the header Content-Type: application/json.")
        self._check_size(size)
        return grant

    async def _authenticate(self, headers: Headers) -> Grant | None:
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        credentials = credentials.strip()
        is_bearer = scheme.lower() == "bearer"
        if not self._token:
            if is_key(credentials):  # or its holder would get everything, and believe that the key limits them
                message = "This server has no RECGRAPH_TOKEN, so it can't check keys. Start it with one."
                raise HTTPException(401, message, _CHALLENGE)
            return None
        if is_bearer and hmac.compare_digest(credentials.encode("latin-1"), self._token.encode()):
            return None
        if is_bearer and is_key(credentials):
            try:
                return await self._service.key_workers.submit(lambda: self._keys.verify(credentials))
            except InvalidKeyError as error:
                raise HTTPException(401, str(error), _CHALLENGE) from None
        problem = "That is not this server's token" if credentials else "This server needs its token"
        remedy = "Send the header Authorization: Bearer, with a key or the value of its RECGRAPH_TOKEN"
        raise HTTPException(401, f"{problem}. {remedy}.", _CHALLENGE)

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            raise HTTPException(
                413, f"The body has over {self._max_body_bytes:,} bytes. Send less, or raise --max-body."
            )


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
