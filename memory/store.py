"""The store that holds memory where the runtime brings none: SQLite under home."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..core.files import locked, open_database, transacting

FORMAT = 1


class HomeStore(SqliteStore):
    FILE = "memory.sqlite"

    def __init__(self, home: Path) -> None:
        self._path = home / self.FILE
        super().__init__(open_database(self._path, FORMAT))
        with locked(self._path):  # two processes must not both create the tables
            self.setup()

    @contextmanager
    def _cursor(self, *, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        """LangGraph's would commit half of a batch that fails, and leave a commit that fails open."""
        with self.lock, transacting(self.conn, self._path, writing=False), closing(self.conn.cursor()) as cursor:
            yield cursor

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """LangGraph's server calls its store asynchronously."""
        return await asyncio.to_thread(self.batch, list(ops))
