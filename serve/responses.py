"""Results and failures as a caller sees them: with no traceback, and no path of the server."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ..core.errors import DatabaseError, ModelError, RecgraphError
from .deployment import Deployment
from .schemas import TOO_LONG_ERROR_TYPES, format_validation_errors

logger = logging.getLogger("uvicorn.error")


def to_json_bytes(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null")


def json_response(value: object) -> Response:
    return Response(to_json_bytes(value), media_type="application/json")


def error_response(error: HTTPException) -> Response:
    return Response(to_json_bytes({"detail": error.detail}), error.status_code, error.headers, "application/json")


def redact_notes(result: Any, offer: Deployment) -> Any:
    """An answer, an entry or an event, whose notes may tell of the server's files."""
    if not result.get("notes"):
        return result
    return {**result, "notes": [{**note, "message": offer.redact(note["message"])} for note in result["notes"]]}


def to_http_exception(error: BaseException, offer: Deployment) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        errors = [{**own, "loc": own["loc"][1:]} for own in error.errors()]
        if errors[0]["type"] == "json_invalid":
            return HTTPException(400, f"The body is not JSON in UTF-8: {errors[0]['ctx']['error']}.")
        too_long = [own for own in errors if own["type"] in TOO_LONG_ERROR_TYPES]
        return HTTPException(413 if too_long else 422, format_validation_errors(too_long or errors))
    if isinstance(error, ModelError):
        logger.warning("%s", error)
        return HTTPException(502, offer.redact(str(error), urls=True))
    if isinstance(error, DatabaseError):
        logger.warning("%s", error)
        return HTTPException(503, "The server can't use its database. Try again later; its log has the cause.")
    if isinstance(error, RecgraphError):
        if (message := offer.redact(str(error))) != str(error):
            logger.warning("%s", error)
        return HTTPException(400, message)
    return HTTPException(500, "The server failed. Its log has the cause.", {"Connection": "close"})
