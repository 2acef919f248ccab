"""Who is calling, and which routes, data and users they may reach."""

from dataclasses import dataclass, replace
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import BaseRoute

from ..graphs.context import Context
from .deployment import Deployment
from .keys import Grant, KeyKind, hash_data_name

CALLER_SCOPE_KEY = "recgraph.caller"
_OPENAPI_KEY = "x-keys"
FOR_DATA_KEYS: dict[str, Any] = {_OPENAPI_KEY: ["data"]}
"""As a route's `openapi_extra`, it lets data keys call the route. A route that says nothing is for the token alone."""
FOR_ALL_KEYS: dict[str, Any] = {_OPENAPI_KEY: ["data", "user"]}
"""The same for both kinds of key. Such a route must get its data and its user from its `Caller`."""


def list_allowed_keys(route: BaseRoute | None) -> list[KeyKind]:
    """Return the kinds of key that a route declares may call it."""
    return (getattr(route, "openapi_extra", None) or {}).get(_OPENAPI_KEY, [])


@dataclass(frozen=True)
class Caller:
    """One request's view of the deployment."""

    deployment: Deployment
    request_id: str
    grant: Grant | None = None
    """The limits of the caller's key. None is the token's holder, or anyone on a server with no token."""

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
        """Return the user whom the request is for. A user key supplies its own, and gets 403 for another."""
        if self.grant is None or self.grant.user is None:
            return user
        if user is not None and user.strip() != self.grant.user:
            raise HTTPException(403, "This key is for another user. Leave `user` out.")
        return self.grant.user

    def require_user(self, user: str | None) -> str:
        """Return what `resolve_user` does, and refuse with 422 if that is nobody."""
        resolved = self.resolve_user(user)
        if resolved is None:
            raise HTTPException(422, "user is missing. Add it.")
        return resolved


def get_caller(request: Request) -> Caller:
    """Return the caller that the guard admitted."""
    return request.scope[CALLER_SCOPE_KEY]
