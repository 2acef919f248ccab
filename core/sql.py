"""The SQL database of a running shop's records: `live.sqlite` under home, or PostgreSQL."""

import os
import sqlite3
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

from .cache import LRUCache
from .errors import DatabaseError, RecgraphError
from .files import FileIdentity, file_lock, open_database, report_sqlite_errors
from .settings import Settings

LIVE_FILE = "live.sqlite"
FORMAT_VERSION = 1
_databases = LRUCache(8)


class SqlDatabase(Protocol):
    """A database that threads and processes share. Statements have a ? for each value, and must suit both stores.

    Every method raises `DatabaseError` if the database can't be used.
    """

    is_shared: bool
    """Whether servers with other home folders may use it too."""

    def __hash__(self) -> int:
        """Hash by identity, so that caches can be keyed on it."""

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement, which commits by itself, and return its rows, if any."""

    def insert(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        """Run an INSERT for each row, all in one transaction. If a key is taken, store nothing and return False."""

    def create_tables(self, *statements: str) -> None:
        """Run CREATE ... IF NOT EXISTS statements, one process at a time. Repeating the call costs nothing."""

    def exists(self) -> bool:
        """Return whether there may be anything to read, so that a reader need not create the database."""

    def purge_deleted(self) -> None:
        """Remove the copies of deleted rows from the disk, as far as the store allows."""


def open_live_database(settings: Settings) -> SqlDatabase:
    """Return the process's database for these settings. It connects at first use."""

    def create() -> SqlDatabase:
        if not settings.database_url:
            return SqliteFile(settings.home / LIVE_FILE)
        require_postgres_libraries()
        from .postgres import ConnectionPool

        return ConnectionPool(settings.database_url.get_secret_value().strip())

    # The key holds the process id, since a forked process must not use its parent's connections.
    return _databases.get_or_create((settings.home, settings.database_url, os.getpid()), create)


def require_postgres_libraries() -> None:
    """Raise `RecgraphError` unless the extra `postgres` is installed."""
    if not (find_spec("psycopg") and find_spec("langgraph.checkpoint.postgres")):
        raise RecgraphError(
            "RECGRAPH_DATABASE_URL is set, and PostgreSQL's libraries are not installed. "
            "Install recgraph with the extra `postgres`, or unset it."
        )


class SqliteFile:
    """A `SqlDatabase` in a SQLite file. It has a write-ahead log, so that no reader waits for a writer's disk."""

    is_shared = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: FileIdentity | None = None
        self._idle: deque[sqlite3.Connection] = deque()
        self._created_tables: set[tuple[str, ...]] = set()
        self._insert_lock = Lock()  # SQLite's own wait for the write lock sleeps, where this wakes at once
        weakref.finalize(self, _close_all, self._idle)

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one statement, and return its rows, if any."""
        with self._borrow_connection() as connection:
            return connection.execute(statement, values).fetchall()

    def insert(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        """Run an INSERT for each row, all in one transaction. If a key is taken, store nothing and return False."""
        with self._insert_lock, self._borrow_connection() as connection:
            try:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    connection.executemany(statement, rows)
            except sqlite3.IntegrityError:
                return False
        return True

    def create_tables(self, *statements: str) -> None:
        """Run CREATE ... IF NOT EXISTS statements, unless this object has done so."""
        if statements in self._created_tables:
            return
        for statement in statements:
            self.execute(statement)
        self._created_tables.add(statements)

    def exists(self) -> bool:
        """Return whether the file has been created."""
        return self._file is not None or self._path.exists()

    def purge_deleted(self) -> None:
        """Empty the write-ahead log, which holds earlier copies of the pages."""
        ((is_blocked, _, _),) = self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_blocked:
            raise DatabaseError(f"Another program is reading {self._path}, which so keeps erased rows. Try again.")

    @contextmanager
    def _borrow_connection(self) -> Iterator[sqlite3.Connection]:
        self._require_intact()
        with report_sqlite_errors(self._path):
            connection = self._take_connection()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        self._require_intact()

    def _require_intact(self) -> None:
        if self._file:
            self._file.require_intact()

    def _take_connection(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = open_database(self._path, FORMAT_VERSION)
        with file_lock(self._path):  # a change of mode doesn't wait for another's
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        self._file = self._file or FileIdentity(self._path)
        return connection


def _close_all(connections: deque[sqlite3.Connection]) -> None:
    while connections:
        connections.pop().close()
