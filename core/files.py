"""File locks, atomic writes, and versioned JSON and SQLite files that processes can share."""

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
    path: Path,
    remedy: str = "Set RECGRAPH_HOME to a folder that you can write to.",
    delete_on_release: bool = False,
) -> Iterator[None]:
    """Hold the lock for `path`, so that one process builds it while the others wait.

    Args:
        path: The file or folder to guard. The lock file lies beside it, with `.lock` appended.
        remedy: What the error advises if the lock file can't be written.
        delete_on_release: Whether to delete the lock file on release. That is safe, because filelock starts
            again if the file that it has locked is gone.

    Raises:
        RecgraphError: The lock file can't be written.
    """
    # Not thread-local: a generator that holds the lock may end on another thread.
    lock = FileLock(f"{path}.lock", thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise RecgraphError(f"Can't write to {path.parent}: {error.strerror}. {remedy}") from error
    try:
        yield
    finally:
        if delete_on_release:
            # Windows can't remove an open file. There, filelock removes it after the release.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` if the block ends without error."""
    temporary = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def newer_format_error(path: Path | str, file_version: int, version: int) -> RecgraphError:
    """Return the error for a file whose format is newer than this release's `version`."""
    return RecgraphError(f"{path} has format {file_version} and this release reads {version}. Upgrade recgraph.")


def read_versioned_json(path: Path, version: int) -> dict[str, Any]:
    """Read a JSON object that recgraph wrote, with its format version under the key `format`.

    Raises:
        RecgraphError: The file is missing or damaged, or its format is newer than `version`.
    """
    try:
        content = json.loads(path.read_bytes())
        file_version = int(content["format"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RecgraphError(f"{path} is damaged, or is not recgraph's. Restore it, or move it away.") from error
    if file_version > version:
        raise newer_format_error(path, file_version, version)
    return content


def open_database(path: Path, version: int) -> sqlite3.Connection:
    """Open a SQLite file in autocommit mode. A new one is readable by its owner only.

    Deleted rows are overwritten, and there is no write-ahead log to keep a copy, so what a user
    erases is gone. The caller serialises the threads that share the connection.

    Raises:
        RecgraphError: The file is damaged, or its format is newer than `version`.
    """
    with file_lock(path):
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            connection.execute("PRAGMA secure_delete = ON")
            (file_version,) = connection.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            connection.close()
            raise RecgraphError(f"{path} is damaged ({error}). Restore it, or move it away to start anew.") from error
        if file_version > version:
            connection.close()
            raise newer_format_error(path, file_version, version)
        if file_version == 0:
            connection.execute(f"PRAGMA user_version = {version}")
    return connection


@contextmanager
def sqlite_transaction(connection: sqlite3.Connection, path: Path, writing: bool) -> Iterator[None]:
    """Run the block as one transaction: commit it at the end, or roll it back on an error.

    Args:
        connection: A connection from `open_database`.
        path: The database's file, for the error message.
        writing: Whether to take the write lock at once. A transaction that read first would fail,
            instead of waiting, when it met another writer.

    Raises:
        RecgraphError: SQLite reported an error.
    """
    try:
        with connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield
    except sqlite3.DatabaseError as error:
        raise RecgraphError(f"Can't use {path}: {error}. Check the disk, or restore the file.") from error
