"""Connections to the PostgreSQL database, and its errors in words that never hold the password."""

import json
import re
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import BoundedSemaphore
from typing import Any

import psycopg
from psycopg import Connection, Cursor
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import set_json_dumps, set_json_loads

from .errors import DatabaseError, RecgraphError

POOL_SIZE = 8
_DEFAULT_PARAMETERS = {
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
_STORED_ESCAPES = {"\\\\": "\\\\", "\\u0000": "\\ufdd00", "\\ufdd0": "\\ufdd01"}
_ESCAPE_PATTERN = re.compile("|".join(map(re.escape, _STORED_ESCAPES)))
_SET_UP_LOCK = 0x72656367  # an advisory lock's key, which is arbitrary


class ConnectionPool:
    """A pool that connects in the caller's thread. It implements `SqlDatabase`.

    psycopg_pool connects in the background, so its callers would learn of a dead server only by a
    timeout, without the cause, and of its return only after a back-off.
    """

    is_shared = True

    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = _DEFAULT_PARAMETERS | _parse_url(url)
        self._idle: deque[Connection[DictRow]] = deque()
        self._created_tables: set[tuple[str, ...]] = set()
        self._slots = BoundedSemaphore(POOL_SIZE)
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        """Yield a cursor on a pooled connection, waiting if all are in use.

        With `pipeline`, LangGraph's word, the block is one transaction. Otherwise each statement
        commits by itself.
        """
        with self._slots, self.translate_errors():
            connection = self._acquire()
            try:
                with connection.cursor(binary=True) as cursor:
                    if pipeline:
                        with connection.transaction():
                            yield cursor
                    else:
                        yield cursor
            finally:
                self._idle.append(connection)

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement, which has a ? for each value, and return its rows, if any."""
        with self.cursor() as cursor:
            cursor.execute(statement.replace("?", "%s"), values)
            if not cursor.description:
                return []
            return [tuple(row.values()) for row in cursor]

    def insert(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        """Run an INSERT for each row, all in one transaction. If a key is taken, store nothing and return False."""
        with self.cursor() as cursor:
            try:
                with cursor.connection.transaction():
                    # A rival's key stops the first row. In the pipeline of `executemany`, psycopg would log that.
                    cursor.execute(statement.replace("?", "%s"), rows[0])
                    cursor.executemany(statement.replace("?", "%s"), rows[1:])
            except psycopg.errors.UniqueViolation:
                return False
        return True

    def create_tables(self, *statements: str) -> None:
        """Run CREATE ... IF NOT EXISTS statements, one server at a time, unless this pool has done so."""
        if statements in self._created_tables:
            return
        with self.cursor(pipeline=True) as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_SET_UP_LOCK])
            for statement in statements:
                cursor.execute(statement)
        self._created_tables.add(statements)

    def exists(self) -> bool:
        """Return True: the database is not recgraph's to create."""
        return True

    def purge_deleted(self) -> None:
        """Do nothing: the server's vacuum and its retention of logs decide when deleted rows leave its disk."""

    def connect(self) -> Connection[DictRow]:
        """Open a connection that doesn't count against the pool."""
        # Statements are not prepared: a generic plan can't use the index on namespaces.
        connection = Connection.connect(
            autocommit=True, prepare_threshold=None, row_factory=dict_row, **self._parameters
        )
        set_json_dumps(_dump_json, connection)
        set_json_loads(_load_json, connection)
        return connection

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn psycopg's errors into a `DatabaseError` with the cause and a remedy."""
        try:
            yield
        except psycopg.Error as error:
            message = str(error).strip() or type(error).__name__
            cause = message.splitlines()[0].split("failed: ")[-1]
            cause = " ".join(cause.split()).rstrip(".")
            if isinstance(error, psycopg.errors.DiskFull):
                remedy = "Free some disk space there, and try again."
            elif isinstance(error, psycopg.OperationalError):
                remedy = "Check that the server runs, and the URL."
            else:
                remedy = "Its user must be able to create tables there, and to write to them."
            address = ":".join(self._parameters[part] for part in ("host", "port") if part in self._parameters)
            raise DatabaseError(
                f"Can't use the database of RECGRAPH_DATABASE_URL at {address or 'the default host'}: {cause}. {remedy}"
            ) from None

    def _acquire(self) -> Connection[DictRow]:
        """Return an idle connection, or a new one.

        If the server dropped it, as in a restart, close all idle ones.
        """
        try:
            connection = self._idle.pop()
        except IndexError:
            return self.connect()
        try:
            connection.execute("")
        except psycopg.Error:
            connection.close()
            _close_all(self._idle)
            return self.connect()
        return connection


def _parse_url(url: str) -> dict[str, Any]:
    """Return the URL's connection parameters, or raise `RecgraphError` in words that can't hold the password.

    libpq's errors quote the URL, and it takes the rest of a password with a bare @ or / for the
    host or database.
    """
    parameters: dict[str, Any] = {}
    if url.startswith(("postgresql://", "postgres://")):
        with suppress(psycopg.ProgrammingError, UnicodeError):
            parameters = conninfo_to_dict(url)
    has_stray_at_sign = "@" in parameters.get("host", "") + parameters.get("dbname", "")
    has_valid_port = re.fullmatch(r"[\d,]*", parameters.get("port", ""))
    if not parameters or has_stray_at_sign or not has_valid_port:
        raise RecgraphError(
            "RECGRAPH_DATABASE_URL is not a PostgreSQL URL. Write it like postgresql://USER:PASSWORD@HOST:5432/DATABASE"
            ", with any @, / or % in the password as %40, %2F or %25, or unset it to use SQLite."
        )
    return parameters


def _close_all(idle: deque[Connection[DictRow]]) -> None:
    while True:
        try:
            idle.pop().close()
        except IndexError:
            return


def _dump_json(data: Any) -> str:
    return _ESCAPE_PATTERN.sub(lambda match: _STORED_ESCAPES[match[0]], json.dumps(data))


def _load_json(stored: str | bytes) -> Any:
    text = stored if isinstance(stored, str) else stored.decode()
    return json.loads(text.replace("\ufdd00", "\\u0000").replace("\ufdd01", "\ufdd0"))
