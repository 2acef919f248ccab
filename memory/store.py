"""The store that holds memory where the runtime brings none: SQLite under home."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..core.files import locked, open_database

FORMAT = 1


class HomeStore(SqliteStore):
    def __init__(self, home: Path) -> None:
        path = home / "memory.sqlite"
        super().__init__(open_database(path, FORMAT))
        with locked(path):  # two processes must not both create the tables
            self.setup()

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """LangGraph's server calls its store asynchronously."""
        return await asyncio.to_thread(self.batch, list(ops))
