"""The protocol of a database for memory, threads and locks, and its SQLite form."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..core.cache import LazyValues
from ..core.files import file_lock
from ..core.hashing import hash_text
from .checkpointer import SqliteCheckpointer
from .store import SqliteMemoryStore


class Database(Protocol):
    """Where memory and threads are kept, with named locks for the processes that share them."""

    @property
    def store(self) -> BaseStore:
        """The store of users' memory."""

    @property
    def checkpointer(self) -> BaseCheckpointSaver[str]:
        """The checkpointer of conversations' threads."""

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Wait until nobody holds the lock of this name, and hold it.

        A process that is killed releases its locks.
        """


class SqliteDatabase:
    """SQLite files and lock files in recgraph's home folder, each created at first use."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lazy = LazyValues()

    @property
    def store(self) -> SqliteMemoryStore:
        """The store of users' memory."""
        return self._lazy("store", lambda: SqliteMemoryStore(self._home))

    @property
    def checkpointer(self) -> SqliteCheckpointer:
        """The checkpointer of conversations' threads."""
        return self._lazy("checkpointer", lambda: SqliteCheckpointer(self._home))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Hold the lock of this name, among all processes that share the home folder."""
        path = self._home / "locks" / hash_text(name, length=32)
        with file_lock(path, delete_on_release=True):
            yield

    def has_data(self) -> bool:
        """Return whether any memory entry or thread is stored, without creating a file."""
        has_memory_file = (self._home / SqliteMemoryStore.FILE_NAME).exists()
        has_threads_file = (self._home / SqliteCheckpointer.FILE_NAME).exists()
        if has_memory_file and self.store.search((), limit=1):
            return True
        return has_threads_file and any(self.checkpointer.list(None, limit=1))
