"""Replies kept on disk, so that a call is paid for once."""

import hashlib
import json
import sqlite3
from dataclasses import asdict
from pathlib import Path
from threading import Lock

from ..core.errors import RecgraphError
from ..core.files import open_database
from .backend import Reply, Usage

_FORMAT = 1


class ReplyCache:
    """Prompts and owners are stored as digests only. Safe between threads and between processes."""

    def __init__(self, path: Path, durable: bool = True) -> None:
        """One that is not `durable` is one process's scratch: it never waits for the disk, so it outlasts a kill but
        not a power cut, and what it forgets is gone only once it is closed."""
        self._path = path
        self._lock = Lock()
        self._database = open_database(path, _FORMAT)
        if not durable:
            for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = OFF"):
                self._run(f"PRAGMA {setting}")
        self._run("CREATE TABLE IF NOT EXISTS replies (owner TEXT, key TEXT, reply TEXT, PRIMARY KEY (owner, key))")

    def get(self, owner: str, key: object) -> Reply | None:
        """The owner's reply to `key`, which is any JSON data."""
        rows = self._run("SELECT reply FROM replies WHERE owner = ? AND key = ?", _digest(owner), _digest(key))
        return Reply(**json.loads(rows[0][0])) if rows else None

    def put(self, owner: str, key: object, reply: Reply) -> None:
        row = _digest(owner), _digest(key), json.dumps(asdict(reply))
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", *row)

    def spent(self, owner: str) -> Usage:
        """What the owner's replies cost when they were made."""
        replies = [
            json.loads(text) for (text,) in self._run("SELECT reply FROM replies WHERE owner = ?", _digest(owner))
        ]
        return Usage(
            calls=len(replies),
            input_tokens=sum(reply["input_tokens"] for reply in replies),
            output_tokens=sum(reply["output_tokens"] for reply in replies),
            cost_usd=sum(reply["cost_usd"] for reply in replies),
        )

    def forget(self, owner: str) -> int:
        """Erase the owner's replies, and return how many there were."""
        return len(self._run("DELETE FROM replies WHERE owner = ? RETURNING key", _digest(owner)))

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: str) -> list[tuple[str]]:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise RecgraphError(
                    f"Can't use the reply cache {self._path}: {error}. Check the disk, or delete the file."
                ) from error


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()
