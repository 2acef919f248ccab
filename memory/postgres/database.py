"""LangGraph's Postgres store and saver, and the set-up of their tables."""

import asyncio
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp
from langgraph.store.postgres import PostgresStore

from ...core.errors import RecgraphError
from ...core.files import newer_format_error
from ..checkpointer import AsyncSaverMixin
from .connections import ConnectionPool
from .locks import AdvisoryLocks

FORMAT_VERSION = 1
MAX_LABEL_LENGTH = 600
"""PostgreSQL indexes a row's key only up to 2,704 bytes, so a longer label of a namespace is stored as its digest."""


class PostgresMemoryStore(PostgresStore):
    def __init__(self, connections: ConnectionPool) -> None:
        super().__init__(connections)  # type: ignore[arg-type]
        self._cursor = connections.cursor  # type: ignore[method-assign]

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return super().batch(map(_fitting, ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))


class PostgresCheckpointer(AsyncSaverMixin, PostgresSaver):
    def __init__(self, connections: ConnectionPool) -> None:
        super().__init__(connections)  # type: ignore[arg-type]
        self._cursor = connections.cursor  # type: ignore[method-assign]

    def list(self, *args: Any, **named: Any) -> Iterator[CheckpointTuple]:
        """Read at once, or a caller who stops halfway would keep a connection."""
        return iter([*super().list(*args, **named)])


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        self._connections = ConnectionPool(url)
        self._locks = AdvisoryLocks(self._connections)
        self.store, self.checkpointer = PostgresMemoryStore(self._connections), PostgresCheckpointer(self._connections)
        with self.lock("set-up"):  # two servers must not both create the tables
            self._set_up()

    def lock(self, name: str) -> AbstractContextManager[None]:
        return self._locks.lock(name)

    def execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """A statement of ours, with ? for each value."""
        with self._connections.cursor() as cursor:
            cursor.execute(statement.replace("?", "%s"), values)
            return [tuple(row.values()) for row in cursor] if cursor.description else []

    def _set_up(self) -> None:
        if (encoding := self.execute("SHOW server_encoding")[0][0]) != "UTF8":
            raise RecgraphError(
                f"The database of RECGRAPH_DATABASE_URL is in {encoding}, which can't hold all text. "
                "Create one with `createdb --encoding UTF8 --template template0`."
            )
        self.execute("CREATE TABLE IF NOT EXISTS recgraph_format (version integer NOT NULL)")
        ((found,),) = self.execute("SELECT coalesce(max(version), 0) FROM recgraph_format")
        if found > FORMAT_VERSION:
            raise newer_format_error("The database of RECGRAPH_DATABASE_URL", found, FORMAT_VERSION)
        self.store.setup()
        self.checkpointer.setup()
        if not found:
            self.execute(
                "CREATE INDEX IF NOT EXISTS recgraph_threads ON checkpoints USING gin (metadata jsonb_path_ops)"
            )
            self.execute("INSERT INTO recgraph_format VALUES (?)", FORMAT_VERSION)


def _fitting(op: Op) -> Op:
    match op:
        case GetOp() | PutOp():
            return op._replace(namespace=_shortened(op.namespace))
        case SearchOp():
            return op._replace(namespace_prefix=_shortened(op.namespace_prefix))
        case ListNamespacesOp():
            conditions = tuple(own._replace(path=_shortened(own.path)) for own in op.match_conditions or ())
            return op._replace(match_conditions=conditions)


def _shortened(namespace: Iterable[str]) -> tuple[str, ...]:
    return tuple(
        label if len(label) <= MAX_LABEL_LENGTH else f"={hashlib.sha256(label.encode()).hexdigest()}"
        for label in namespace
    )
