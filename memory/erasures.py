"""The record of erasures, which keeps work that is under way from bringing an erased user back.

Each scope that can be erased has a mark, which an erasure changes. Work reads the marks before it reads anything of
the user, and writes only while they are unchanged. Writes and erasures hold the user's lock, so a write either comes
first and is erased, or comes later and is refused. The record holds only digests and times.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Literal, TypeVar
from uuid import uuid4

from ..core.hashing import hash_json
from ..core.sql import SqlDatabase

T = TypeVar("T")
ALL_DATA = "*"
WriteKind = Literal["stated", "derived", "lesson"]
"""What a write holds, which decides the erasures that refuse it.

- `stated`: the user's own words, as in feedback, a rule or a thread. Forgetting the user refuses it.
- `derived`: what was made from their memory, as a reply or a profile is. Removing one entry refuses it too.
- `lesson`: what training has learned. Forgetting the user in any memory space refuses it.
"""
Marks = dict[str, str]
"""The mark of each scope that has ever been erased, by the scope's digest: a time in nanoseconds, and a nonce."""

_TABLE = "CREATE TABLE IF NOT EXISTS recgraph_erasures (scope TEXT PRIMARY KEY, mark TEXT NOT NULL)"
_arrival_time: ContextVar[int | None] = ContextVar("arrival_time", default=None)


def keep_arrival_time(work: Callable[[], T]) -> Callable[[], T]:
    """Return work that counts as begun now, so that an erasure while it waits in a queue refuses its writes too."""
    arrival_time = time.time_ns()

    def run() -> T:
        token = _arrival_time.set(arrival_time)
        try:
            return work()
        finally:
            _arrival_time.reset(token)

    return run


class ErasureRecord:
    """The erasures of one user, in one memory space and on one data set.

    Args:
        database: Holds the record, for all processes. Reading doesn't create it.
        lock: Returns the lock of a name, among the same processes.
        space: The memory space.
        user: The user's name.
        data: The data set's name, or `ALL_DATA` to erase on all.
    """

    def __init__(
        self,
        database: SqlDatabase,
        lock: Callable[[str], AbstractContextManager[None]],
        space: str,
        user: str,
        data: str,
    ) -> None:
        self._database = database
        self._lock = lock
        self._user = user
        # For each kind, the first scope is the one that an erasure of `data` marks.
        self._scopes: dict[WriteKind, list[str]] = {
            "stated": [_hash_scope(user, space, data), _hash_scope(user, space, ALL_DATA)],
            "derived": [_hash_scope(user, space)],
            "lesson": [_hash_scope(user, None, data), _hash_scope(user, None, ALL_DATA)],
        }

    def read_marks(self) -> Marks:
        """Return the marks as they are now."""
        if not self._database.exists():
            return {}
        self._database.create_tables(_TABLE)
        scopes = [scope for kind_scopes in self._scopes.values() for scope in kind_scopes]
        statement = f"SELECT scope, mark FROM recgraph_erasures WHERE scope IN ({', '.join('?' * len(scopes))})"
        return dict(self._database.execute(statement, *scopes))

    def read_start_marks(self) -> Marks:
        """Return the marks for work that starts now, less those made since it arrived, which so count as changes."""
        marks = self.read_marks()
        arrival_time = _arrival_time.get()
        if arrival_time is None:
            return marks
        # A time that is still to come is from a server whose clock is ahead, and says nothing.
        waiting_times = range(arrival_time, time.time_ns())
        return {scope: mark for scope, mark in marks.items() if int(mark.split()[0]) not in waiting_times}

    def has_changed(self, marks: Marks, kind: WriteKind) -> bool:
        """Return whether an erasure since `marks` were read refuses this kind of write."""
        current = self.read_marks()
        return any(current.get(scope) != marks.get(scope) for scope in self._scopes[kind])

    def hold_lock(self) -> AbstractContextManager[None]:
        """Return the user's lock. It is not reentrant."""
        return self._lock(f"erasure {_hash_scope(self._user)}")

    @contextmanager
    def erasing(self, whole_user: bool) -> Iterator[None]:
        """Run a block that erases the user, or else only some of their entries, and record it.

        The marks change last, since work that begins during the block may still read what it erases.
        """
        kinds: list[WriteKind] = list(self._scopes) if whole_user else ["derived"]
        statement = "INSERT INTO recgraph_erasures VALUES (?, ?) ON CONFLICT (scope) DO UPDATE SET mark = excluded.mark"
        with self.hold_lock():
            try:
                yield
            finally:
                self._database.create_tables(_TABLE)
                mark = f"{time.time_ns()} {uuid4().hex}"
                self._database.insert(statement, [(self._scopes[kind][0], mark) for kind in kinds])


class WriteGuard:
    """Admits the writes of one piece of work for a user, unless they have been erased since it began.

    Args:
        record: The user's erasures. With None every write is admitted.
        marks: The marks when the work began, by default those of now.

    Attributes:
        refused: The kinds of write that have been refused.
    """

    def __init__(self, record: ErasureRecord | None = None, marks: Marks | None = None) -> None:
        self._record = record
        if marks is None:
            marks = record.read_start_marks() if record else {}
        self.marks = marks
        self.refused: set[WriteKind] = set()

    def is_erased(self, kind: WriteKind) -> bool:
        """Return whether a write of this kind would be refused now."""
        return self._record is not None and self._record.has_changed(self.marks, kind)

    @contextmanager
    def admit(self, kind: WriteKind) -> Iterator[bool]:
        """Yield whether the block may write. No erasure of the user runs until it ends."""
        with ExitStack() as stack:
            if self._record:
                stack.enter_context(self._record.hold_lock())
            is_erased = self.is_erased(kind)
            if is_erased:
                self.refused.add(kind)
            yield not is_erased


def _hash_scope(*parts: str | None) -> str:
    return hash_json(parts, length=32)
