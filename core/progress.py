"""Progress bars, on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
_CONSOLE = Console(stderr=True)
"""One for all bars, so that a bar that starts under another is drawn below it."""


def progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return track(steps, description, total, console=_CONSOLE)
