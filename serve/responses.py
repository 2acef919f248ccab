"""Results and failures as a caller sees them: with no traceback, and no path of the server."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ..core.errors import DatabaseError, ModelError, RecgraphError
from .deployment import Offer
from .schemas import TOO_LONG, complaint

log = logging.getLogger("uvicorn.error")


def as_json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def reply(value: object) -> Response:
    return Response(as_json(value), media_type="application/json")


def refusal(error: HTTPException) -> Response:
    return Response(as_json({"detail": error.detail}), error.status_code, error.headers, "application/json")


def public(result: Any, offer: Offer) -> Any:
    """An answer, an entry or an event, whose notes may tell of the server's files."""
    if not result.get("notes"):
        return result
    return {**result, "notes": [{**note, "message": offer.public(note["message"])} for note in result["notes"]]}


def as_http(error: BaseException, offer: Offer) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        errors = [{**own, "loc": own["loc"][1:]} for own in error.errors()]
        if errors[0]["type"] == "json_invalid":
            return HTTPException(400, f"The body is not JSON in UTF-8: {errors[0]['ctx']['error']}.")
        too_long = [own for own in errors if own["type"] in TOO_LONG]
        return HTTPException(413 if too_long else 422, complaint(too_long or errors))
    if isinstance(error, ModelError):
        log.warning("%s", error)
        return HTTPException(502, offer.public(str(error), urls=True))
    if isinstance(error, DatabaseError):
        log.warning("%s", error)
        return HTTPException(503, "The server can't use its database. Try again later; its log has the cause.")
    if isinstance(error, RecgraphError):
        if (message := offer.public(str(error))) != str(error):
            log.warning("%s", error)
        return HTTPException(400, message)
    return HTTPException(500, "The server failed. Its log has the cause.", {"Connection": "close"})
