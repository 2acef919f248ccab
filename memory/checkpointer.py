"""Conversations' threads in SQLite under home, as LangGraph's checkpoints."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from ..core.files import file_lock, open_database, sqlite_transaction

FORMAT_VERSION = 1
_EARLIER = """DELETE FROM {} AS own WHERE thread_id = ? AND checkpoint_id < (
    SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = own.thread_id AND checkpoint_ns = own.checkpoint_ns)"""


class AsyncSaverMixin(BaseCheckpointSaver[str]):
    """Lets a synchronous saver serve `ainvoke` too, on any event loop."""

    async def aget_tuple(self, *args: Any, **named: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **named)

    async def alist(self, *args: Any, **named: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await asyncio.to_thread(lambda: list(self.list(*args, **named))):
            yield found

    async def aput(self, *args: Any, **named: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **named)

    async def aput_writes(self, *args: Any, **named: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **named)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aprune(self, *args: Any, **named: Any) -> None:
        await asyncio.to_thread(self.prune, *args, **named)


class SqliteCheckpointer(AsyncSaverMixin, SqliteSaver):
    FILE_NAME = "threads.sqlite"

    def __init__(self, home: Path) -> None:
        self._path = home / self.FILE_NAME
        super().__init__(open_database(self._path, FORMAT_VERSION))
        with file_lock(self._path):  # two processes must not both create the tables
            # LangGraph would turn the write-ahead log on, and that keeps a copy of what a user erases.
            self.conn.set_authorizer(lambda action, *_: sqlite3.SQLITE_IGNORE * (action == sqlite3.SQLITE_PRAGMA))
            self.setup()
            self.conn.set_authorizer(None)

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with (
            self.lock,
            sqlite_transaction(self.conn, self._path, writing=transaction),
            closing(self.conn.cursor()) as cursor,
        ):
            yield cursor

    def list(self, *args: Any, **named: Any) -> Iterator[CheckpointTuple]:
        """Read at once, or a caller who stops halfway would keep every writer out."""
        return iter([*super().list(*args, **named)])

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keep only each thread's latest checkpoint, or with the strategy "delete" none."""
        statement = {"keep_latest": _EARLIER, "delete": "DELETE FROM {} WHERE thread_id = ?"}[strategy]
        with self.cursor() as cursor:
            for table in ("writes", "checkpoints"):
                cursor.executemany(statement.format(table), [(str(thread),) for thread in thread_ids])
