"""Connections to the database, and its errors in words that never hold the password."""

import json
import re
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore
from typing import Any

import psycopg
from psycopg import Connection, Cursor
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import set_json_dumps, set_json_loads

from ...core.errors import DatabaseError, RecgraphError

POOL_SIZE = 8
_DEFAULTS = {
    "application_name": "recgraph",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    # Without these, a machine that vanishes is waited for, for hours.
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# jsonb refuses NUL. It is written as a noncharacter and 0, and that noncharacter as itself and 1.
_WRITTEN = {"\\\\": "\\\\", "\\u0000": "\\ufdd00", "\\ufdd0": "\\ufdd01"}
_ESCAPES = re.compile("|".join(map(re.escape, _WRITTEN)))


class ConnectionPool:
    """A pool that connects in the caller's thread. psycopg_pool connects in the background, so its callers would
    learn of a dead server only by a timeout, without the cause, and of its return only after a back-off."""

    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = _DEFAULTS | _parsed(url)
        self._idle: deque[Connection[DictRow]] = deque()
        self._places = BoundedSemaphore(POOL_SIZE)
        weakref.finalize(self, _close, self._idle)

    @contextmanager
    def cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        """What LangGraph asks a `pipeline` for is one transaction. Otherwise each statement is its own."""
        with self._places, self.translate_errors():
            connection = self._take()
            try:
                with connection.cursor(binary=True) as cursor:
                    if pipeline:
                        with connection.transaction():
                            yield cursor
                    else:
                        yield cursor
            finally:
                self._idle.append(connection)

    def connect(self) -> Connection[DictRow]:
        """One outside the pool. Statements are not prepared: a generic plan can't use the index on namespaces."""
        connection = Connection.connect(
            autocommit=True, prepare_threshold=None, row_factory=dict_row, **self._parameters
        )
        set_json_dumps(_dumps, connection)
        set_json_loads(_loads, connection)
        return connection

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].split("failed: ")[-1]
            remedy = (
                "Check that the server runs, and the URL."
                if isinstance(error, psycopg.OperationalError)
                else "Its user must be able to create tables there, and to write to them."
            )
            place = ":".join(self._parameters[part] for part in ("host", "port") if part in self._parameters)
            raise DatabaseError(
                f"Can't use the database of RECGRAPH_DATABASE_URL at {place or 'the default host'}: "
                f"{' '.join(cause.split()).rstrip('.')}. {remedy}"
            ) from None

    def _take(self) -> Connection[DictRow]:
        """Those that the server has dropped, as it does when it restarts, are replaced."""
        try:
            connection = self._idle.pop()
        except IndexError:
            return self.connect()
        try:
            connection.execute("")
        except psycopg.Error:
            connection.close()
            _close(self._idle)
            return self.connect()
        return connection


def _parsed(url: str) -> dict[str, Any]:
    """libpq's errors quote the URL, and it takes the rest of a password with a bare @ or / for the host or database."""
    try:
        parts: dict[str, Any] = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else {}
    except (psycopg.ProgrammingError, UnicodeError):
        parts = {}
    stray = "@" in parts.get("host", "") + parts.get("dbname", "") or not re.fullmatch(r"[\d,]*", parts.get("port", ""))
    if stray or not parts:
        raise RecgraphError(
            "RECGRAPH_DATABASE_URL is not a PostgreSQL URL. Write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE"
            ", with any @, / or % in the password as %40, %2F or %25, or unset it to use SQLite."
        )
    return parts


def _close(idle: deque[Connection[DictRow]]) -> None:
    while True:
        try:
            idle.pop().close()
        except IndexError:
            return


def _dumps(data: Any) -> str:
    return _ESCAPES.sub(lambda found: _WRITTEN[found[0]], json.dumps(data))


def _loads(stored: str | bytes) -> Any:
    text = stored if isinstance(stored, str) else stored.decode()
    return json.loads(text.replace("\ufdd00", "\\u0000").replace("\ufdd01", "\ufdd0"))
