"""Who is calling, and which routes, data and users they may reach."""

import re
from dataclasses import dataclass, replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import BaseRoute

from ..core.hashing import hash_text
from ..graphs.context import Context
from .deployment import Deployment
from .keys import Grant, KeyKind, hash_data_name

CALLER_SCOPE_KEY = "recgraph.caller"
BROWSER_HEADER = "X-Browser-Secret"
_BROWSER_SECRET = re.compile(r"[0-9a-f]{32,128}")
_BROWSER_USER = re.compile(r"browser-[0-9a-f]{32}")
_OPENAPI_KEY = "x-keys"
FOR_DATA_KEYS: dict[str, Any] = {_OPENAPI_KEY: ["data"]}
"""As a route's `openapi_extra`, it lets data keys call the route. A route that says nothing is for the token alone."""
FOR_ALL_KEYS: dict[str, Any] = {_OPENAPI_KEY: ["data", "user"]}
"""The same for both kinds of key. Such a route must get its data and its user from its `Caller`."""


def list_allowed_keys(route: BaseRoute | None) -> list[KeyKind]:
    """Return the kinds of key that a route declares may call it."""
    return (getattr(route, "openapi_extra", None) or {}).get(_OPENAPI_KEY, [])


def derive_browser_user(secret: str | None) -> str | None:
    """Return the user that a browser's secret stands for, or None without one. The name doesn't give it away."""
    if secret is None:
        return None
    if not _BROWSER_SECRET.fullmatch(secret):
        raise HTTPException(400, f"{BROWSER_HEADER} is malformed. Send 32 to 128 random lower-case hexadecimal digits.")
    return f"browser-{hash_text(secret, 32)}"


@dataclass(frozen=True)
class Caller:
    """One request's view of the deployment."""

    deployment: Deployment
    request_id: str
    grant: Grant | None = None
    """The limits of the caller's key. None is the token's holder, or anyone on a server with no token."""
    browser_user: str | None = None
    """The user that the caller's browser is, if it sent its secret."""

    @property
    def is_user(self) -> bool:
        """Whether the caller holds a user key, and so may be anybody's browser."""
        return self.grant is not None and self.grant.kind == "user"

    def list_data_names(self) -> list[str]:
        """Return the public names of the data sets that the caller may reach."""
        sources = self.deployment.source_names
        if self.grant is None:
            return list(sources)
        return [name for name, source in sources.items() if hash_data_name(source) == self.grant.data_hash]

    def resolve_data_name(self, data: str | None) -> str:
        """Return a data set's public name. None takes the key's data set, or else the server's default.

        A key that names other data gets the same 403 whether that exists or not.
        """
        if self.grant is None:
            return self.deployment.resolve_data_name(data)
        names = self.list_data_names()
        if not names:
            raise HTTPException(403, "This server doesn't offer the data set of this key. Call one that does.")
        if data is None:
            return names[0]
        if data not in names:
            raise HTTPException(403, f"This key is for the data set {names[0]!r} alone. Leave `data` out.")
        return data

    def resolve_data(self, data: str | None) -> str:
        """Return what the library takes as `data`, for a public name that the caller may reach."""
        return self.deployment.get_library_name(self.resolve_data_name(data))

    def build_context(self, data: str | None, model: str | None = None) -> Context:
        """Return the context for a data set that the caller may reach, and a model, by public name."""
        context = self.deployment.build_context(self.resolve_data_name(data), model)
        if self.grant is None:
            return context
        # With no data named, a request's candidates would be its catalogue, and its memory that of the data `none`.
        return replace(context, data=self.resolve_data(data))

    def resolve_user(self, user: str | None) -> str | None:
        """Return the user whom the request is for. A user key supplies its own, and gets 403 for another.

        Otherwise a browser that names nobody is its own user. It may name any user but another browser.
        """
        if self.grant is None or self.grant.user is None:
            return self._resolve_named_user(user)
        if user is not None and user.strip() != self.grant.user:
            raise HTTPException(403, "This key is for another user. Leave `user` out.")
        return self.grant.user

    def require_user(self, user: str | None) -> str:
        """Return what `resolve_user` does, and refuse with 422 if that is nobody."""
        resolved = self.resolve_user(user)
        if resolved is None:
            raise HTTPException(422, "user is missing. Add it.")
        return resolved

    def _resolve_named_user(self, user: str | None) -> str | None:
        if user is None:
            return self.browser_user
        if self.browser_user and user.strip() != self.browser_user and _BROWSER_USER.fullmatch(user.strip()):
            raise HTTPException(403, "That name is another browser's. Choose a different one, or leave it empty.")
        return user


def get_caller(request: Request) -> Caller:
    """Return the caller that the guard admitted."""
    return request.scope[CALLER_SCOPE_KEY]
