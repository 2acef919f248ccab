"""Results and failures as a caller sees them: with no traceback, and no path of the server."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ..core.errors import DatabaseError, ModelError, RecgraphError
from ..core.files import find_disk_full_error
from ..graphs.runtime.run import FALLBACK_NOTE_CODE
from .deployment import Deployment
from .schemas import TOO_LONG_ERROR_TYPES, format_validation_errors

logger = logging.getLogger("uvicorn.error")


def to_json_bytes(value: object) -> bytes:
    """Serialize a value as JSON, with null for NaN and the infinities."""
    return to_json(value, inf_nan_mode="null")


def json_response(value: object) -> Response:
    """Return a response with status 200 and the value as its body, unchecked by the route's response model."""
    return Response(to_json_bytes(value), media_type="application/json")


def error_response(error: HTTPException, request_id: str) -> Response:
    """Return a response with the error's status and headers, its message under "detail", and the request's id."""
    body = to_json_bytes({"detail": error.detail, "request_id": request_id})
    return Response(body, error.status_code, error.headers, "application/json")


def redact_notes(result: Any, deployment: Deployment) -> Any:
    """Return an answer, a memory entry or an event, with the server's paths removed from its notes.

    A note on a model's failure is logged whole, and loses its URLs too.
    """
    if not result.get("notes"):
        return result
    notes = []
    for note in result["notes"]:
        is_model_failure = note["code"] == FALLBACK_NOTE_CODE
        if is_model_failure:
            logger.warning("%s", note["message"])
        notes.append({**note, "message": deployment.redact(note["message"], urls=is_model_failure)})
    return {**result, "notes": notes}


def to_http_exception(error: BaseException, deployment: Deployment) -> HTTPException:
    """Choose an error's status and public message.

    A model's, a database's or a redacted error is logged whole.
    """
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        # A location starts with "body" or "query", which the caller didn't write.
        faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
        if faults[0]["type"] == "json_invalid":
            return HTTPException(400, f"The body is not JSON in UTF-8: {faults[0]['ctx']['error']}.")
        too_long = [fault for fault in faults if fault["type"] in TOO_LONG_ERROR_TYPES]
        if too_long:
            return HTTPException(413, format_validation_errors(too_long))
        return HTTPException(422, format_validation_errors(faults))
    if isinstance(error, ModelError):
        logger.warning("%s", error)
        return HTTPException(502, deployment.redact(str(error), urls=True))
    if disk_full := find_disk_full_error(error):
        logger.warning("%s", disk_full)
        return HTTPException(503, "The server's disk is full. Try again later; its log has the cause.")
    if isinstance(error, DatabaseError):
        logger.warning("%s", error)
        return HTTPException(503, "The server can't use its database. Try again later; its log has the cause.")
    if isinstance(error, RecgraphError):
        message = deployment.redact(str(error))
        if message != str(error):
            logger.warning("%s", error)
        return HTTPException(400, message)
    return HTTPException(500, "The server failed. Its log has the cause.", {"Connection": "close"})
