"""Writes that are atomic, and safe between processes."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock

from .errors import RecgraphError


@contextmanager
def file_lock(
    path: Path, remedy: str = "Set RECGRAPH_HOME to a folder that you can write to.", passing: bool = False
) -> Iterator[None]:
    """Hold the lock for `path`, so that one process builds it while the others wait. A `passing` lock leaves no file:
    filelock starts again if the one that it has locked is gone."""
    lock = FileLock(f"{path}.lock", thread_local=False)  # a generator that holds it may end on another thread
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise RecgraphError(f"Can't write to {path.parent}: {error.strerror}. {remedy}") from error
    try:
        yield
    finally:
        if passing:
            with suppress(OSError):  # Windows removes no open file, and there filelock does so afterwards
                Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def newer_format_error(path: Path | str, found: int, version: int) -> RecgraphError:
    return RecgraphError(f"{path} has format {found} and this release reads {version}. Upgrade recgraph.")


def read_versioned_json(path: Path, version: int) -> dict[str, Any]:
    """A JSON object of ours that states its `format`. One from a later release is refused."""
    try:
        content = json.loads(path.read_bytes())
        found = int(content["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RecgraphError(f"{path} is damaged, or is not recgraph's. Restore it, or move it away.") from error
    if found > version:
        raise newer_format_error(path, found, version)
    return content


def open_database(path: Path, version: int) -> sqlite3.Connection:
    """Open a private SQLite file in autocommit mode, refusing one from a later release.

    Deleted rows are overwritten, and there is no write-ahead log to keep a copy, so what a user erases is gone.
    The caller serialises the threads that share the connection.
    """
    with file_lock(path):
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            connection.execute("PRAGMA secure_delete = ON")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            connection.close()
            raise RecgraphError(f"{path} is damaged ({error}). Restore it, or move it away to start anew.") from error
        if found > version:
            connection.close()
            raise newer_format_error(path, found, version)
        if found == 0:
            connection.execute(f"PRAGMA user_version = {version}")
    return connection


@contextmanager
def sqlite_transaction(connection: sqlite3.Connection, path: Path, writing: bool) -> Iterator[None]:
    """All of it or none. A writer takes its lock first: one who read first would fail instead of waiting."""
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield
    except sqlite3.DatabaseError as error:
        raise RecgraphError(f"Can't use {path}: {error}. Check the disk, or restore the file.") from error
