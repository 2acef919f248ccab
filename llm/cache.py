"""The cache of model replies, so that a call is paid for once."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any, Self, cast

from ..core.errors import DatabaseError
from ..core.files import FileIdentity, is_damaged_database, open_database, report_sqlite_errors
from ..core.hashing import hash_json
from .backend import ModelReply, Usage
from .usage import sum_usage

_FORMAT_VERSION = 1
_TABLE = "CREATE TABLE IF NOT EXISTS {} (owner TEXT, key TEXT, reply TEXT, PRIMARY KEY (owner, key))"


class SqlReplyCache:
    """Replies in an SQL table, by owner and key. The statements suit both SQLite and PostgreSQL.

    An owner is a tag, such as a user's, under which replies are found, counted and erased.
    Owners and keys, which hold the prompts, are stored as digests only.
    """

    def __init__(self, run: Callable[..., list[Any]], table: str = "recgraph_replies") -> None:
        """Create the table if it is missing.

        `run` takes a statement and its values, and returns the rows.
        """
        self._run = run
        self._table = table
        self._admit: Callable[[], AbstractContextManager[bool]] = lambda: nullcontext(True)
        run(_TABLE.format(table))

    def get(self, owner: str, key: object) -> ModelReply | None:
        """Return the owner's reply under `key`, which is any JSON data, or None if there is none."""
        query = f"SELECT reply FROM {self._table} WHERE owner = ? AND key = ?"
        rows = self._run(query, _digest(owner), _digest(key))
        if not rows:
            return None
        return ModelReply(**json.loads(rows[0][0]))

    def put(self, owner: str, key: object, reply: ModelReply) -> None:
        """Store a reply, replacing any that the owner has under `key`."""
        with self._admit() as is_admitted:
            if is_admitted:
                self._upsert_rows([(_digest(owner), _digest(key), json.dumps(asdict(reply)))])

    def total_usage(self, owner: str) -> Usage:
        """Return what the owner's replies cost when they were generated."""
        rows = self._run(f"SELECT reply FROM {self._table} WHERE owner = ?", _digest(owner))
        return cast(Usage, sum_usage(ModelReply(**json.loads(text)).usage() for (text,) in rows))

    def forget(self, owner: str) -> int:
        """Erase the owner's replies, and return how many there were."""
        statement = f"DELETE FROM {self._table} WHERE owner = ? RETURNING key"
        return len(self._run(statement, _digest(owner)))

    def guard(self, admit: Callable[[], AbstractContextManager[bool]]) -> Self:
        """Return a view of the cache that stores a reply only inside `admit()`, and only if that yields True."""
        view = copy(self)
        view._admit = admit
        return view

    def _upsert_rows(self, rows: Sequence[tuple[str, ...]]) -> None:
        placeholders = ", ".join(["(?, ?, ?)"] * len(rows))
        self._run(
            f"INSERT INTO {self._table} VALUES {placeholders} "
            "ON CONFLICT (owner, key) DO UPDATE SET reply = excluded.reply",
            *chain.from_iterable(rows),
        )


class SqliteReplyCache(SqlReplyCache):
    """A reply cache in a SQLite file, which threads and processes may share.

    If the file is deleted, replaced or damaged, the cache goes on with the new one or with an empty one.
    """

    _database: sqlite3.Connection

    def __init__(self, path: Path, durable: bool = True) -> None:
        """Open the file, or create it.

        A cache that is not `durable` is one process's scratch file. It never waits for the disk, so
        it survives a kill but not a power cut, and what it forgets is gone only once it is closed.
        """
        self._path = path
        self._lock = Lock()
        self._is_durable = durable
        self._file: FileIdentity | None = None
        super().__init__(self._execute, "replies")

    def move_to(self, other: SqlReplyCache) -> int:
        """Move every reply to another cache, and return how many there were."""
        next_batch = "SELECT rowid, owner, key, reply FROM replies ORDER BY rowid LIMIT 500"
        moved = 0
        while rows := self._run(next_batch):
            other._upsert_rows([row[1:] for row in rows])
            last_rowid = rows[-1][0]
            self._run("DELETE FROM replies WHERE rowid <= ?", last_rowid)
            moved += len(rows)
        return moved

    def close(self) -> None:
        """Close the file, once any statement that is running has ended."""
        with self._lock:
            self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._try_statement(statement, values)
            except DatabaseError as error:
                was_replaced = self._file is not None and not self._file.is_intact()
                if not was_replaced:
                    if not is_damaged_database(error) and not self._has_lost_table(error):
                        raise
                    self._path.unlink(missing_ok=True)
            return self._try_statement(statement, values)

    @staticmethod
    def _has_lost_table(error: DatabaseError) -> bool:
        """Return whether the file was emptied in place."""
        return "no such table" in str(error.__cause__)

    def _try_statement(self, statement: str, values: Sequence[object]) -> list[Any]:
        with report_sqlite_errors(self._path, "Check the disk, or delete the file."):
            if not self._file or not self._file.is_intact():
                self._connect()
            return self._database.execute(statement, values).fetchall()

    def _connect(self) -> None:
        if self._file:
            self._database.close()
            self._file = None
        self._database = open_database(self._path, _FORMAT_VERSION)
        if not self._is_durable:
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = OFF"):
                self._database.execute(f"PRAGMA {setting}")
        self._database.execute(_TABLE.format("replies"))
        self._file = FileIdentity(self._path)


def _digest(data: object) -> str:
    return hash_json(data, length=64)
