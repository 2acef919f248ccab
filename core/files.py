"""File locks, atomic writes, and versioned JSON and SQLite files that processes can share."""

import errno
import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock

from .errors import DatabaseError, DiskFullError, RecgraphError

_NO_ROOM_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a quota, or a limit on a file's size, only as a failed write.
_NO_ROOM_SQLITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_TRUNCATE")
_RUST_ERRNO = re.compile(r"\(os error (\d+)\)|Os \{ code: (\d+)")
"""Polars and safetensors give the system's error only in their message."""


def find_disk_full_error(error: BaseException, path: Path | None = None) -> DiskFullError | None:
    """Return the error to report if `error`, or one that caused it, is a lack of room, and else None.

    Args:
        error: Any error.
        path: What was being written, if that is known.
    """
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, DiskFullError):
            return cause
        if reason := _describe_lack_of_room(cause):
            target = path or getattr(cause, "filename", None) or "a file"
            disk_full = DiskFullError(f"Can't write {target}: {reason}. Free some disk space, and try again.")
            disk_full.strerror = reason
            return disk_full
        cause = cause.__cause__
    return None


def _describe_lack_of_room(error: BaseException) -> str | None:
    if isinstance(error, sqlite3.Error):
        return str(error) if getattr(error, "sqlite_errorname", "") in _NO_ROOM_SQLITE_ERRORS else None
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return "no temporary folder has room"
    is_from_rust = isinstance(error, OSError) or type(error).__module__.startswith(("polars", "safetensors"))
    if number is None and is_from_rust and (match := _RUST_ERRNO.search(str(error))):
        number = int(match[1] or match[2])
    return os.strerror(number) if number in _NO_ROOM_ERRNOS else None


@contextmanager
def report_full_disk(path: Path | None = None) -> Iterator[None]:
    """Turn a lack of room for what the block writes into `DiskFullError`. Its message names `path`, if given."""
    try:
        yield
    except DiskFullError:
        raise
    except Exception as error:
        if disk_full := find_disk_full_error(error, path):
            raise disk_full from None
        raise


@contextmanager
def report_sqlite_errors(path: Path, remedy: str = "Check the disk, or restore the file.") -> Iterator[None]:
    """Turn SQLite's errors in the block into `DiskFullError`, or else into a `DatabaseError` with this remedy."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise find_disk_full_error(error, path) or DatabaseError(f"Can't use {path}: {error}. {remedy}") from error


class FileIdentity:
    """Tells whether a path still leads to the file that was opened there.

    A process can go on using a file that has been deleted, but no other sees its writes, and they end with it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._identity = self._read_identity()

    def is_intact(self) -> bool:
        """Return whether the file has been neither deleted nor replaced."""
        return self._read_identity() == self._identity

    def require_intact(self) -> None:
        """Raise `DatabaseError` if the file has been deleted or replaced."""
        if not self.is_intact():
            raise DatabaseError(
                f"{self.path} was deleted or replaced while in use, so what it held is lost unless you have a copy. "
                "Stop this program, restore the file if you can, and start again."
            )

    def _read_identity(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino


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
        if disk_full := find_disk_full_error(error, path):
            raise disk_full from error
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
    """Yield a temporary path to write to, which replaces `path` if the block ends without error.

    Raises:
        DiskFullError: There is no room for the file. `path` is left as it was.
    """
    temporary = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with report_full_disk(path):
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def append_line(path: Path, line: str) -> None:
    """Append a line, with its line break, to a file that has no other writer: all of it, or nothing.

    Raises:
        DiskFullError: There is no room for the line.
    """
    rest = line.encode()
    with report_full_disk(path), path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(size)
            raise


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
    with file_lock(path), report_full_disk(path):
        path.touch(mode=0o600)
        connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            connection.execute("PRAGMA secure_delete = ON")
            (file_version,) = connection.execute("PRAGMA user_version").fetchone()
            if file_version == 0:
                connection.execute(f"PRAGMA user_version = {version}")
        except sqlite3.DatabaseError as error:
            connection.close()
            if isinstance(error, sqlite3.OperationalError):
                raise DatabaseError(f"Can't use {path}: {error}. Check the disk.") from error
            raise DatabaseError(f"{path} is damaged ({error}). Restore it, or move it away to start anew.") from error
        if file_version > version:
            connection.close()
            raise newer_format_error(path, file_version, version)
    return connection


def is_damaged_database(error: BaseException) -> bool:
    """Return whether an error of `open_database` or `report_sqlite_errors` says that the file is damaged."""
    return getattr(error.__cause__, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


@contextmanager
def sqlite_transaction(connection: sqlite3.Connection, file: FileIdentity, writing: bool) -> Iterator[None]:
    """Run the block as one transaction: commit it at the end, or roll it back on an error.

    Args:
        connection: A connection from `open_database`.
        file: The file that it was opened on.
        writing: Whether to take the write lock at once. A transaction that read first would fail,
            instead of waiting, when it met another writer.

    Raises:
        DatabaseError: SQLite reported an error, or the file has been deleted or replaced.
    """
    file.require_intact()
    with report_sqlite_errors(file.path), connection:
        connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        yield
    file.require_intact()
