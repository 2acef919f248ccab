"""The checkpointer that keeps conversations' threads in SQLite, and async support for synchronous ones."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from ..core.files import FileIdentity, file_lock, open_database, report_sqlite_errors, sqlite_transaction

FORMAT_VERSION = 1
_PRUNE_STATEMENTS = {
    "keep_latest": """DELETE FROM {table} AS pruned WHERE thread_id = ? AND checkpoint_id < (
        SELECT max(checkpoint_id) FROM checkpoints
        WHERE thread_id = pruned.thread_id AND checkpoint_ns = pruned.checkpoint_ns)""",
    "delete": "DELETE FROM {table} WHERE thread_id = ?",
}


class AsyncSaverMixin(BaseCheckpointSaver[str]):
    """Async methods that run a checkpointer's synchronous ones in a thread, so `ainvoke` works on any event loop."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for checkpoint in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
            yield checkpoint

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.put_writes, *args, **kwargs)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aprune(self, *args: Any, **kwargs: Any) -> None:
        await asyncio.to_thread(self.prune, *args, **kwargs)


class SqliteCheckpointer(AsyncSaverMixin, SqliteSaver):
    """LangGraph's SQLite checkpointer, on a file in recgraph's home folder that processes may share."""

    FILE_NAME = "threads.sqlite"

    def __init__(self, home: Path) -> None:
        path = home / self.FILE_NAME
        super().__init__(open_database(path, FORMAT_VERSION))
        self._file = FileIdentity(path)
        with file_lock(path), report_sqlite_errors(path):  # two processes must not both create the tables
            # LangGraph would turn the write-ahead log on, and that keeps a copy of what a user
            # erases.
            self.conn.set_authorizer(_ignore_pragmas)
            self.setup()
            self.conn.set_authorizer(None)

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        """Yield a cursor within one transaction.

        LangGraph passes `transaction=False` when it only reads.
        """
        with (
            self.lock,
            sqlite_transaction(self.conn, self._file, writing=transaction),
            closing(self.conn.cursor()) as cursor,
        ):
            yield cursor

    def list(self, *args: Any, **kwargs: Any) -> Iterator[CheckpointTuple]:
        """List checkpoints, reading them all at once: a caller who stopped halfway would block every writer."""
        return iter([*super().list(*args, **kwargs)])

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keep only each thread's latest checkpoint, or with the strategy "delete" none."""
        statement = _PRUNE_STATEMENTS[strategy]
        with self.cursor() as cursor:
            for table in ("writes", "checkpoints"):
                cursor.executemany(statement.format(table=table), [(str(thread),) for thread in thread_ids])


def _ignore_pragmas(action: int, *_: object) -> int:
    return sqlite3.SQLITE_IGNORE if action == sqlite3.SQLITE_PRAGMA else sqlite3.SQLITE_OK
