"""Named locks between servers, as PostgreSQL's advisory locks."""

import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock

import psycopg

from ...core.hashing import hash_text
from ...core.postgres import ConnectionPool

POLL_SECONDS = 0.02


class AdvisoryLocks:
    """A process's named locks, all held by one database session.

    So holders don't use the pool up, and a killed process releases its locks. Waiters poll: a
    statement that waited would block that session, and LangGraph's set-up too.
    """

    def __init__(self, connections: ConnectionPool) -> None:
        self._connections = connections
        self._guard = Lock()
        self._held_keys: set[int] = set()
        self._connect()

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait until no thread or server holds the lock of this name, and hold it.

        It is not reentrant.
        """
        # An advisory lock's key is a signed 64-bit integer.
        key = int.from_bytes(bytes.fromhex(hash_text(name, length=16)), signed=True)
        while not self._try_acquire(key):
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            with self._guard, suppress(psycopg.OperationalError):  # a session that has ended holds nothing
                self._held_keys.remove(key)
                self._session.execute("SELECT pg_advisory_unlock(%s)", [key])

    def _try_acquire(self, key: int) -> bool:
        """Take the lock if it is free, reconnecting once if the session has been lost."""
        with self._guard, self._connections.translate_errors():
            if key in self._held_keys:  # a session may take its own lock twice
                return False
            try:
                taken = self._try_advisory_lock(key)
            except psycopg.OperationalError:
                self._close_session()
                self._connect()
                taken = self._try_advisory_lock(key)
            if taken:
                self._held_keys.add(key)
            return taken

    def _try_advisory_lock(self, key: int) -> bool:
        cursor = self._session.execute("SELECT pg_try_advisory_lock(%s) AS taken", [key])
        return cursor.fetchall()[0]["taken"]

    def _connect(self) -> None:
        """Open the session, and try to take again any locks that a lost session held."""
        with self._connections.translate_errors():
            self._session = self._connections.connect()
            self._close_session = weakref.finalize(self, self._session.close)
            # The server probes the session, so that a machine that vanishes releases its locks too.
            self._session.execute("SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5")
            for key in self._held_keys:
                self._try_advisory_lock(key)
