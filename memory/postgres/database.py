"""LangGraph's Postgres store and checkpointer, and the set-up of their tables."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp
from langgraph.store.postgres import PostgresStore

from ...core.errors import RecgraphError
from ...core.files import newer_format_error
from ...core.hashing import hash_bytes
from ...core.postgres import ConnectionPool
from ..checkpointer import AsyncSaverMixin
from .locks import AdvisoryLocks

FORMAT_VERSION = 1
MAX_LABEL_LENGTH = 600
"""PostgreSQL indexes a row's key only up to 2,704 bytes, so a longer label of a namespace is stored as its digest."""


class PostgresMemoryStore(PostgresStore):
    """LangGraph's Postgres store, on a `ConnectionPool`."""

    def __init__(self, connections: ConnectionPool) -> None:
        super().__init__(connections)  # type: ignore[arg-type]
        self._cursor = connections.cursor  # type: ignore[method-assign]

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations, with each label that exceeds `MAX_LABEL_LENGTH` replaced by its digest."""
        return super().batch(map(_shorten_namespaces, ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run `batch` in a thread."""
        return await asyncio.to_thread(self.batch, list(ops))


class PostgresCheckpointer(AsyncSaverMixin, PostgresSaver):
    """LangGraph's Postgres checkpointer, on a `ConnectionPool`."""

    def __init__(self, connections: ConnectionPool) -> None:
        super().__init__(connections)  # type: ignore[arg-type]
        self._cursor = connections.cursor  # type: ignore[method-assign]

    def list(self, *args: Any, **kwargs: Any) -> Iterator[CheckpointTuple]:
        """List checkpoints, reading them all at once: a caller who stopped halfway would keep a connection."""
        return iter([*super().list(*args, **kwargs)])


class PostgresDatabase:
    """Memory, threads and locks in PostgreSQL. Constructing it connects, and creates any tables that are missing."""

    def __init__(self, url: str) -> None:
        self._connections = ConnectionPool(url)
        self._locks = AdvisoryLocks(self._connections)
        self.store = PostgresMemoryStore(self._connections)
        self.checkpointer = PostgresCheckpointer(self._connections)
        with self.lock("set-up"):  # two servers must not both create the tables
            self._set_up()

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Hold the lock of this name, among all servers that share the database."""
        return self._locks.lock(name)

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run one of recgraph's statements, which has a ? for each value, and return its rows, if any."""
        return self._connections.execute(statement, *values)

    def _set_up(self) -> None:
        encoding = self.execute("SHOW server_encoding")[0][0]
        if encoding != "UTF8":
            raise RecgraphError(
                f"The database of RECGRAPH_DATABASE_URL is in {encoding}, which can't hold all text. "
                "Create one with `createdb --encoding UTF8 --template template0`."
            )
        self.execute("CREATE TABLE IF NOT EXISTS recgraph_format (version integer NOT NULL)")
        ((stored_version,),) = self.execute("SELECT coalesce(max(version), 0) FROM recgraph_format")
        if stored_version > FORMAT_VERSION:
            raise newer_format_error("The database of RECGRAPH_DATABASE_URL", stored_version, FORMAT_VERSION)
        self.store.setup()
        self.checkpointer.setup()
        if not stored_version:
            self.execute(
                "CREATE INDEX IF NOT EXISTS recgraph_threads ON checkpoints USING gin (metadata jsonb_path_ops)"
            )
            self.execute("INSERT INTO recgraph_format VALUES (?)", FORMAT_VERSION)


def _shorten_namespaces(op: Op) -> Op:
    match op:
        case GetOp() | PutOp():
            return op._replace(namespace=_shorten_labels(op.namespace))
        case SearchOp():
            return op._replace(namespace_prefix=_shorten_labels(op.namespace_prefix))
        case ListNamespacesOp():
            conditions = []
            for condition in op.match_conditions or ():
                conditions.append(condition._replace(path=_shorten_labels(condition.path)))
            return op._replace(match_conditions=tuple(conditions))


def _shorten_labels(namespace: Iterable[str]) -> tuple[str, ...]:
    labels = []
    for label in namespace:
        if len(label) > MAX_LABEL_LENGTH:
            labels.append(f"={hash_bytes(label.encode(), length=64)}")
        else:
            labels.append(label)
    return tuple(labels)
