"""Timing a piece of work without the one-off loading and training that it happens to set off."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import Self


class Stopwatch:
    """Counts the wall time of its `with` block, except while any thread of that work is in `exclude_from_timing`."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._seconds = 0.0
        self._pauses = 1
        self._resumed_at = 0.0

    def __enter__(self) -> Self:
        self._token = running_stopwatch.set(self)
        self.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()
        running_stopwatch.reset(self._token)

    @property
    def seconds(self) -> float:
        """The time counted, which is whole once the block has ended."""
        return self._seconds

    def pause(self) -> None:
        """Stop counting, until `resume` has been called as often as this."""
        with self._lock:
            if not self._pauses:
                self._seconds += time.perf_counter() - self._resumed_at
            self._pauses += 1

    def resume(self) -> None:
        """Undo one `pause`."""
        with self._lock:
            self._pauses -= 1
            self._resumed_at = time.perf_counter()


running_stopwatch: ContextVar[Stopwatch | None] = ContextVar("running_stopwatch", default=None)


@contextmanager
def exclude_from_timing() -> Iterator[None]:
    """Mark a block or a function as loading, which is done once for all requests. It pauses any running stopwatch."""
    stopwatch = running_stopwatch.get()
    if stopwatch is None:
        yield
        return
    stopwatch.pause()
    try:
        yield
    finally:
        stopwatch.resume()
