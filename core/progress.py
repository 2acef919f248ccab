"""Progress: as bars on standard error, and as events for a listener such as a graph's stream."""

import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from typing import Any, TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

from .terminal import escape_controls

T = TypeVar("T")
_CONSOLE = Console(stderr=True)
"""Shared by all bars, so that a nested bar is drawn below the outer one."""
_MIN_SECONDS_BETWEEN_EVENTS = 0.25

progress_listener: ContextVar[Callable[[dict[str, Any]], None] | None] = ContextVar("progress_listener", default=None)
"""Takes each event of the work that is done in this context."""


def report_progress(step: str, done: int | None = None, total: int | None = None, **details: Any) -> None:
    """Tell the listener, if there is one, that a step has begun, or how many of its parts are done."""
    listener = progress_listener.get()
    if listener is None:
        return
    text = step
    if done is not None:
        text += f": {done:,}"
    if total is not None:
        text += f" of {total:,}"
    listener({"text": text, "step": step, "done": done, "total": total, **details})


class ProgressReporter:
    """Reports a step's first count, its last, and a few a second in between."""

    def __init__(self, step: str, total: int | None) -> None:
        self._step = step
        self._total = total
        self._next_time = 0.0

    def update(self, done: int, *, force: bool = False, **details: Any) -> None:
        """Report that so many parts are done, unless the last event is too recent and this one is not forced."""
        now = time.monotonic()
        if force or done == self._total or now >= self._next_time:
            self._next_time = now + _MIN_SECONDS_BETWEEN_EVENTS
            report_progress(self._step, done, self._total, **details)


def track_progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `steps` with a progress bar, and tell the listener how far it is.

    `total` is the number of steps, for an iterable that has no length.
    """
    if isinstance(steps, Sized):
        total = len(steps)
    steps = show_progress_bar(steps, description, total)
    if progress_listener.get() is None:
        return steps
    return _report_steps(steps, ProgressReporter(description, total))


def show_progress_bar(steps: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    """Iterate over `total` steps with a progress bar, unless there is only one."""
    if total == 1:
        return steps
    return track(steps, escape(escape_controls(description)), total, console=_CONSOLE)


def _report_steps(steps: Iterable[T], reporter: ProgressReporter) -> Iterator[T]:
    reporter.update(0)
    for done, step in enumerate(steps, 1):
        yield step
        reporter.update(done)
