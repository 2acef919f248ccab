"""Marks on what a running process uses, so that `recgraph clean` leaves it alone.

A process lists its marks in a file under home, and holds that file's lock until it ends, however it ends.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from threading import Lock
from uuid import uuid4

from filelock import FileLock, Timeout

_FOLDER = "leases"


class _Lease:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{uuid4().hex}.jsonl"
        self._lock = _make_lock(self._path)
        self._lock.acquire()
        self._names: set[str] = set()

    def add(self, name: str) -> None:
        if name not in self._names:
            with self._path.open("a", encoding="ascii") as file:
                file.write(json.dumps(name) + "\n")
            self._names.add(name)


_leases: dict[tuple[Path, int], _Lease] = {}
_leases_lock = Lock()


def mark_in_use(home: Path, name: str) -> None:
    """Mark a data set's name, or a folder's resolved path, as in use until this process ends.

    Nothing happens if home can't be written to, since nothing in it can then be removed either.
    """
    key = (home, os.getpid())
    with _leases_lock, suppress(OSError):
        if key not in _leases:
            _leases[key] = _Lease(home / _FOLDER)
        _leases[key].add(name)


def list_in_use(home: Path) -> set[str]:
    """Return what running processes have marked, and delete the marks of those that have ended."""
    names: set[str] = set()
    for path in (home / _FOLDER).glob("*.jsonl"):
        lock = _make_lock(path)
        try:
            with lock.acquire(blocking=False):
                path.unlink(missing_ok=True)
            Path(lock.lock_file).unlink(missing_ok=True)
        except Timeout:
            with suppress(FileNotFoundError):
                *whole_lines, _ = path.read_text("ascii").split("\n")
                names.update(map(json.loads, whole_lines))
    return names


def _make_lock(path: Path) -> FileLock:
    return FileLock(f"{path}.lock", thread_local=False)
