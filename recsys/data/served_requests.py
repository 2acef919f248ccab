"""The optional log of the requests that were served, which events join by `request_id`.

A request takes an empty row when it arrives, and fills it once it is answered. An erasure in between deletes the row,
so a request that is under way can't bring its user back, whichever server it runs on.
"""

import json
import time
from collections.abc import Iterator
from typing import Any, NotRequired

from typing_extensions import TypedDict

from ...core.hashing import hash_text
from ...core.sql import SqlDatabase

SECONDS_PER_DAY = 86_400
_PAGE_SIZE = 5_000
_TABLES = (
    """CREATE TABLE IF NOT EXISTS served_requests (
        request_id TEXT PRIMARY KEY,
        data TEXT NOT NULL,
        user_hash TEXT NOT NULL,
        thread TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL,
        record TEXT
    )""",
    "CREATE INDEX IF NOT EXISTS served_requests_by_user ON served_requests (user_hash)",
    "CREATE INDEX IF NOT EXISTS served_requests_by_expiry ON served_requests (expires)",
)


class ServedRequest(TypedDict):
    """One request, with what was shown for it."""

    request_id: str
    time: float
    """When it arrived, in seconds since 1970."""
    input: dict[str, Any]
    """The graph's input. A chat turn's message is its `request`."""
    shown: list[str]
    """The ids of the answer's items, in order."""
    thread: NotRequired[str]


class ServedRequests:
    """The logs of all data sets. `data` is always the name of a `DataSource`.

    Args:
        database: What `open_live_database` returns. Reading and erasing don't create its file.
    """

    def __init__(self, database: SqlDatabase) -> None:
        self._database = database

    def reserve(self, request_id: str, data: str, user: str | None, thread: str | None, keep_days: float) -> None:
        """Take the row of a request that has just arrived. It expires after `keep_days`."""
        self._database.create_tables(*_TABLES)
        expires = time.time() + keep_days * SECONDS_PER_DAY
        row = (request_id, data, _hash_user(user), thread or "", expires)
        self._database.insert("INSERT INTO served_requests VALUES (?, ?, ?, ?, ?, NULL)", [row])

    def fill(self, request: ServedRequest) -> None:
        """Store an answered request in its row, unless that has been erased."""
        statement = "UPDATE served_requests SET record = ? WHERE request_id = ?"
        self._execute(statement, json.dumps(request, default=str), request["request_id"])

    def read(self, data: str) -> Iterator[ServedRequest]:
        """Yield a data set's requests that have not expired, in no useful order."""
        statement = (
            "SELECT request_id, record FROM served_requests "
            "WHERE request_id > ? AND data = ? AND expires > ? AND record IS NOT NULL ORDER BY request_id LIMIT ?"
        )
        last_id = ""
        while rows := self._execute(statement, last_id, data, time.time(), _PAGE_SIZE):
            yield from (json.loads(record) for _, record in rows)
            last_id = rows[-1][0]

    def read_of_user(self, data: str, user: str) -> list[ServedRequest]:
        """Return all that is stored of a user's requests on a data set, oldest first."""
        statement = "SELECT record FROM served_requests WHERE user_hash = ? AND data = ? AND record IS NOT NULL"
        requests = [json.loads(record) for (record,) in self._execute(statement, _hash_user(user), data)]
        return sorted(requests, key=lambda request: request["time"])

    def list_data_of_user(self, user: str) -> list[str]:
        """Return the data sets on which the user has a logged request."""
        statement = "SELECT DISTINCT data FROM served_requests WHERE user_hash = ? AND record IS NOT NULL ORDER BY data"
        return [data for (data,) in self._execute(statement, _hash_user(user))]

    def forget(self, user: str, data: str | None) -> int:
        """Erase a user's requests on one data set, or with None on all, and return how many there were."""
        if data is None:
            return self._erase("user_hash = ?", _hash_user(user))
        return self._erase("user_hash = ? AND data = ?", _hash_user(user), data)

    def forget_thread(self, user: str | None, thread: str) -> int:
        """Erase the turns of a user's chat thread, and return how many there were."""
        return self._erase("user_hash = ? AND thread = ?", _hash_user(user), thread)

    def clear(self, data: str) -> int:
        """Erase a data set's whole log, and return how many requests it had."""
        return self._erase("data = ?", data)

    def remove_expired(self) -> int:
        """Delete the requests whose time is up, on all data sets, and return how many there were."""
        return self._delete("expires <= ?", time.time())

    def _erase(self, condition: str, *values: object) -> int:
        """Delete rows, and the copies of them that the database keeps on its disk."""
        count = self._delete(condition, *values)
        if count:
            self._database.purge_deleted()
        return count

    def _delete(self, condition: str, *values: object) -> int:
        rows = self._execute(f"DELETE FROM served_requests WHERE {condition} RETURNING record IS NOT NULL", *values)
        return sum(is_filled for (is_filled,) in rows)

    def _execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        if not self._database.exists():
            return []
        self._database.create_tables(*_TABLES)
        return self._database.execute(statement, *values)


def _hash_user(user: str | None) -> str:
    """Return a user's key in the table, which unlike some names fits PostgreSQL's text type and its indexes."""
    if user is None:
        return ""
    return hash_text(user.strip(), 32)
