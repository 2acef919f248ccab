"""The SQLite store that holds users' memory when LangGraph's runtime supplies no store."""

import asyncio
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..core.files import FileIdentity, file_lock, open_database, report_sqlite_errors, sqlite_transaction

FORMAT_VERSION = 1


class SqliteMemoryStore(SqliteStore):
    """LangGraph's SQLite store, on a file in recgraph's home folder that processes may share."""

    FILE_NAME = "memory.sqlite"

    def __init__(self, home: Path) -> None:
        path = home / self.FILE_NAME
        super().__init__(open_database(path, FORMAT_VERSION))
        self._file = FileIdentity(path)
        with file_lock(path), report_sqlite_errors(path):  # two processes must not both create the tables
            if not self.conn.execute("SELECT 1 FROM sqlite_master").fetchall():
                self._create_tables()
            self.setup()

    def _create_tables(self) -> None:
        """Create all tables in one transaction. LangGraph's set-up takes several, and can't resume between some."""
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as template:
            SqliteStore(template).setup()
            template.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            template.backup(self.conn)

    @contextmanager
    def _cursor(self, *, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        """Yield a cursor within one transaction.

        LangGraph's version would commit half of a batch that fails, and leave the transaction open
        if its commit fails.
        """
        with (
            self.lock,
            sqlite_transaction(self.conn, self._file, writing=False),
            closing(self.conn.cursor()) as cursor,
        ):
            yield cursor

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run `batch` in a thread, for LangGraph's server, which calls its store asynchronously."""
        return await asyncio.to_thread(self.batch, list(ops))
