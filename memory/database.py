"""Where memory and threads are kept, and the locks of those who share them."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..core.cache import Once
from ..core.files import locked
from .store import HomeStore
from .threads import HomeSaver


class Database(Protocol):
    @property
    def store(self) -> BaseStore: ...

    @property
    def saver(self) -> BaseCheckpointSaver[str]: ...

    def holding(self, name: str) -> AbstractContextManager[None]:
        """One holder of a name at a time. One who is killed lets go."""
        ...


class HomeDatabase:
    """SQLite files under home, each made at first use."""

    def __init__(self, home: Path) -> None:
        self._home, self._once = home, Once()

    @property
    def store(self) -> HomeStore:
        return self._once("store", lambda: HomeStore(self._home))

    @property
    def saver(self) -> HomeSaver:
        return self._once("saver", lambda: HomeSaver(self._home))

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        path = self._home / "locks" / hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
        with locked(path, passing=True):
            yield

    def holds_anything(self) -> bool:
        """It makes no file."""
        memory, threads = ((self._home / name).exists() for name in (HomeStore.FILE, HomeSaver.FILE))
        return bool(memory and self.store.search((), limit=1)) or (threads and any(self.saver.list(None, limit=1)))
