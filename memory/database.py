"""Where memory and threads are kept, and the locks of those who share them."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..core.cache import LazyValues
from ..core.files import file_lock
from .checkpointer import SqliteCheckpointer
from .store import SqliteMemoryStore


class Database(Protocol):
    @property
    def store(self) -> BaseStore: ...

    @property
    def checkpointer(self) -> BaseCheckpointSaver[str]: ...

    def lock(self, name: str) -> AbstractContextManager[None]:
        """One holder of a name at a time. One who is killed lets go."""
        ...


class SqliteDatabase:
    """SQLite files under home, each made at first use."""

    def __init__(self, home: Path) -> None:
        self._home, self._once = home, LazyValues()

    @property
    def store(self) -> SqliteMemoryStore:
        return self._once("store", lambda: SqliteMemoryStore(self._home))

    @property
    def checkpointer(self) -> SqliteCheckpointer:
        return self._once("saver", lambda: SqliteCheckpointer(self._home))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        path = self._home / "locks" / hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
        with file_lock(path, passing=True):
            yield

    def has_data(self) -> bool:
        """It makes no file."""
        memory, threads = (
            (self._home / name).exists() for name in (SqliteMemoryStore.FILE_NAME, SqliteCheckpointer.FILE_NAME)
        )
        return bool(memory and self.store.search((), limit=1)) or (
            threads and any(self.checkpointer.list(None, limit=1))
        )
