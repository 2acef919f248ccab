"""Replies kept on disk, so that a call is paid for once."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any

from ..core.errors import RecgraphError
from ..core.files import open_database
from .backend import ModelReply, Usage

_FORMAT = 1


class SqlReplyCache:
    """Prompts and owners are stored as digests only. The statements suit both SQLite and PostgreSQL."""

    def __init__(self, run: Callable[..., list[Any]], table: str = "recgraph_replies") -> None:
        """`run` takes a statement and its values, and returns the rows."""
        self._run, self._table = run, table
        run(f"CREATE TABLE IF NOT EXISTS {table} (owner TEXT, key TEXT, reply TEXT, PRIMARY KEY (owner, key))")

    def get(self, owner: str, key: object) -> ModelReply | None:
        """The owner's reply to `key`, which is any JSON data."""
        rows = self._run(f"SELECT reply FROM {self._table} WHERE owner = ? AND key = ?", _digest(owner), _digest(key))
        return ModelReply(**json.loads(rows[0][0])) if rows else None

    def put(self, owner: str, key: object, reply: ModelReply) -> None:
        self._put([(_digest(owner), _digest(key), json.dumps(asdict(reply)))])

    def total_usage(self, owner: str) -> Usage:
        """What the owner's replies cost when they were made."""
        rows = self._run(f"SELECT reply FROM {self._table} WHERE owner = ?", _digest(owner))
        replies = [json.loads(text) for (text,) in rows]
        return Usage(
            calls=len(replies),
            input_tokens=sum(reply["input_tokens"] for reply in replies),
            output_tokens=sum(reply["output_tokens"] for reply in replies),
            cost_usd=sum(reply["cost_usd"] for reply in replies),
        )

    def forget(self, owner: str) -> int:
        """Erase the owner's replies, and return how many there were."""
        return len(self._run(f"DELETE FROM {self._table} WHERE owner = ? RETURNING key", _digest(owner)))

    def _put(self, rows: Sequence[tuple[str, ...]]) -> None:
        self._run(
            f"INSERT INTO {self._table} VALUES {', '.join(['(?, ?, ?)'] * len(rows))} "
            "ON CONFLICT (owner, key) DO UPDATE SET reply = excluded.reply",
            *chain.from_iterable(rows),
        )


class SqliteReplyCache(SqlReplyCache):
    """In a SQLite file. Safe between threads and between processes."""

    def __init__(self, path: Path, durable: bool = True) -> None:
        """One that is not `durable` is one process's scratch: it never waits for the disk, so it outlasts a kill but
        not a power cut, and what it forgets is gone only once it is closed."""
        self._path = path
        self._lock = Lock()
        self._database = open_database(path, _FORMAT)
        if not durable:
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = OFF"):
                self._execute(f"PRAGMA {setting}")
        super().__init__(self._execute, "replies")

    def move_to(self, other: SqlReplyCache) -> int:
        """Hand every reply over, and count them."""
        moved = 0
        while rows := self._run("SELECT rowid, owner, key, reply FROM replies ORDER BY rowid LIMIT 500"):
            other._put([row[1:] for row in rows])
            self._run("DELETE FROM replies WHERE rowid <= ?", rows[-1][0])
            moved += len(rows)
        return moved

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise RecgraphError(
                    f"Can't use the reply cache {self._path}: {error}. Check the disk, or delete the file."
                ) from error


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()
