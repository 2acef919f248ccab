"""Progress bars, on standard error."""

from collections.abc import Iterable, Sized
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

from .terminal import escape_controls

T = TypeVar("T")
_CONSOLE = Console(stderr=True)
"""Shared by all bars, so that a nested bar is drawn below the outer one."""


def track_progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over `steps` with a progress bar, unless there is only one step.

    `total` is the number of steps, for an iterable that has no length.
    """
    step_count = len(steps) if isinstance(steps, Sized) else total
    if step_count == 1:
        return steps
    return track(steps, escape(escape_controls(description)), total, console=_CONSOLE)
