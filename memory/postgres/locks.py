"""Named locks between servers, as PostgreSQL's advisory locks."""

import hashlib
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock

import psycopg

from .connections import ConnectionPool

POLL_SECONDS = 0.02


class AdvisoryLocks:
    """One session holds all of a process's locks, so that holders don't use the pool up, and a killed process lets go.
    Waiters ask again and again: a statement that waited would block that session, and LangGraph's set-up too."""

    def __init__(self, connections: ConnectionPool) -> None:
        self._connections, self._guard = connections, Lock()
        self._held: set[int] = set()
        self._connect()

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        key = int.from_bytes(hashlib.sha256(name.encode(errors="surrogatepass")).digest()[:8], signed=True)
        while not self._take(key):
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            with self._guard, suppress(psycopg.OperationalError):  # a session that has ended holds nothing
                self._held.remove(key)
                self._session.execute("SELECT pg_advisory_unlock(%s)", [key])

    def _take(self, key: int) -> bool:
        with self._guard, self._connections.translate_errors():
            if key in self._held:  # a session may take its own lock twice
                return False
            try:
                taken = self._try(key)
            except psycopg.OperationalError:
                self._close()
                self._connect()
                taken = self._try(key)
            if taken:
                self._held.add(key)
            return taken

    def _try(self, key: int) -> bool:
        return self._session.execute("SELECT pg_try_advisory_lock(%s) AS taken", [key]).fetchall()[0]["taken"]

    def _connect(self) -> None:
        """The server is told to probe the session, so that a machine that vanishes lets go too."""
        with self._connections.translate_errors():
            self._session = self._connections.connect()
            self._close = weakref.finalize(self, self._session.close)
            self._session.execute("SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5")
            for key in self._held:
                self._try(key)
