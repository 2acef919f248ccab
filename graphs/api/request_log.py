"""Logging the requests that are answered, so that events can join them and shield can learn from both."""

import math
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from uuid import uuid4

from ...core.errors import DatabaseError, RecgraphError
from ...core.notes import note
from ...core.sql import SqlDatabase, open_live_database
from ...recsys.data.served_requests import ServedRequest, ServedRequests
from ..context import Context
from ..nodes.intake import validate_request
from ..runtime.resources import Resources

DEFAULT_KEEP_DAYS = 30
_EXPIRY_INTERVAL_SECONDS = 60


def invoke_and_log(
    graph: Any, inputs: Mapping[str, Any], context: Context | None = None, keep_days: float = DEFAULT_KEEP_DAYS
) -> dict[str, Any]:
    """Run a ranking graph, and log the request as `recgraph serve --log-requests` does.

    Args:
        graph: A compiled ranking graph, such as `shield`.
        inputs: The graph's input.
        context: What it runs with. None takes the defaults.
        keep_days: For how long the request is kept.

    Returns:
        The graph's output. Events that carry its `request_id` tell `recgraph train shield` what was chosen.

    Raises:
        RecgraphError: If an input or `keep_days` is invalid.
    """
    check_keep_days(keep_days)
    entry = LogEntry(uuid4().hex, validate_request(inputs), context, keep_days)
    entry.open()
    return entry.close(graph.invoke(inputs, context=context))


def check_keep_days(keep_days: float) -> None:
    """Raise `RecgraphError` unless it is a positive, finite number."""
    if not (isinstance(keep_days, int | float) and 0 < keep_days < math.inf):
        raise RecgraphError(f"Requests can't be logged for {keep_days!r} days. Give a number above 0, such as 30.")


class LogEntry:
    """One request's entry in the log. Call `open` when the request arrives, and `close` with its answer.

    If the user is erased in between, nothing is logged.
    """

    def __init__(
        self,
        request_id: str,
        inputs: Mapping[str, Any],
        context: Context | None,
        keep_days: float,
        thread: str | None = None,
    ) -> None:
        self._resources = Resources(context)
        self._keep_days = keep_days
        self._database = open_live_database(self._resources.settings)
        self._has_failed = False
        # A history may have 50,000 entries, and is no input of a training case.
        logged_inputs = {name: value for name, value in inputs.items() if name != "history" and value is not None}
        self._request = ServedRequest(request_id=request_id, time=time.time(), input=logged_inputs, shown=[])
        if thread:
            self._request["thread"] = thread

    def open(self) -> None:
        """Take the entry's row. If the database fails, `close` adds a note to the answer."""
        request = self._request
        user = request["input"].get("user", "").strip() or None
        data = self._resources.source.name
        try:
            _remove_expired(self._database, int(time.monotonic() // _EXPIRY_INTERVAL_SECONDS))
            log = ServedRequests(self._database)
            log.reserve(request["request_id"], data, user, request.get("thread"), self._keep_days)
        except DatabaseError:
            self._has_failed = True

    def close(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        """Store the request with the items shown, and return the answer with the entry's `request_id`."""
        items = answer.get("items") or ()
        self._request["shown"] = [item["id"] if isinstance(item, Mapping) else item for item in items]
        try:
            ServedRequests(self._database).fill(self._request)
        except DatabaseError:
            self._has_failed = True
        logged_answer = {**answer, "request_id": self._request["request_id"]}
        if self._has_failed:
            failure = note("not_logged", "The request could not be logged, since the database refused the write.")
            logged_answer["notes"] = [*answer.get("notes", ()), failure]
        return logged_answer


@lru_cache(maxsize=8)
def _remove_expired(database: SqlDatabase, interval: int) -> None:
    """Delete expired requests. The cache lets that happen once in each interval."""
    ServedRequests(database).remove_expired()
