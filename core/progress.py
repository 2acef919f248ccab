"""Progress bars, on standard error."""

from collections.abc import Iterable, Sized
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
_CONSOLE = Console(stderr=True)
"""One for all bars, so that a bar that starts under another is drawn below it."""


def track_progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """A single step gets no bar."""
    if (len(steps) if isinstance(steps, Sized) else total) == 1:
        return steps
    return track(steps, description, total, console=_CONSOLE)
