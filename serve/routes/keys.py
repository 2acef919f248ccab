"""The routes that make, list and revoke keys."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from ...core.text import truncate
from ..access import FOR_DATA_KEYS, get_caller
from ..keys import KeyRecord, KeyStore, NewKey
from ..schemas import KeyRequest, OnData, Refusal, UserKeys
from .base import Service, choose_data, create_base_router, respond_after_write, respond_from_worker


def create_router(service: Service, keys: KeyStore) -> APIRouter:
    """Return the routes of keys. A data key may make and revoke only its data set's user keys."""
    router = create_base_router()
    source_names = service.deployment.source_names

    @router.post("/keys", response_model=NewKey, openapi_extra=FOR_DATA_KEYS)
    async def create_key(body: KeyRequest, query: Annotated[OnData, Query()], request: Request) -> Response:
        """Make a key for one user, or with no `user` for the whole data set. It can't be shown again."""
        caller = get_caller(request)
        name = caller.resolve_data_name(choose_data(body, query))
        if body.user is None and caller.grant:
            raise HTTPException(403, "Only RECGRAPH_TOKEN can make a data key. Give `user` to make a user key.")
        if body.user is None and "user" in body.model_fields_set:
            # A back end whose visitor is not signed in must not hand their browser a key for everyone.
            raise HTTPException(422, "user is null. Give a name for a user key, or leave it out for a data key.")

        def work() -> Any:
            key = keys.create(source_names[name], body.user, body.expires_in, body.label, issuer=caller.grant)
            return {**key, "data": name}

        return await respond_after_write(service.key_workers, work)

    @router.get("/keys", response_model=list[KeyRecord])
    async def list_keys(query: Annotated[OnData, Query()], request: Request) -> Response:
        """The data keys of the data sets that this server offers, or of one, oldest first."""
        caller = get_caller(request)
        names = caller.list_data_names() if query.data is None else [caller.resolve_data_name(query.data)]
        public_names = {source_names[name]: name for name in reversed(names)}

        def work() -> list[Any]:
            records = [record for record in keys.list_data_keys() if record["data"] in public_names]
            return [{**record, "data": public_names[record["data"]]} for record in records]

        return await respond_from_worker(service.key_workers, work, request)

    @router.delete("/keys", response_model=dict[str, bool], openapi_extra=FOR_DATA_KEYS)
    async def revoke_user_keys(query: Annotated[UserKeys, Query()], request: Request) -> Response:
        """End the keys that one user holds now, or those of all the data set's users."""
        name = get_caller(request).resolve_data_name(query.data)
        if query.all_users == (query.user is not None):
            raise HTTPException(422, "Give either `user` or `all_users=true`. A data key is revoked at /keys/ID.")

        def work() -> dict[str, bool]:
            keys.revoke_user_keys(source_names[name], query.user)
            return {"revoked": True}

        return await respond_after_write(service.key_workers, work)

    @router.delete("/keys/{key_id:text}", response_model=dict[str, bool], responses={404: {"model": Refusal}})
    async def revoke_key(key_id: str) -> Response:
        """End a data key, and the user keys that it issued."""

        def work() -> dict[str, bool]:
            if not keys.revoke(key_id):
                raise HTTPException(404, f"There is no key {truncate(key_id, 40)!r}. GET /keys lists the ids.")
            return {"revoked": True}

        return await respond_after_write(service.key_workers, work)

    return router
