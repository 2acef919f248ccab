"""Progress bars, on standard error."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(steps: Sequence[T], description: str) -> Iterable[T]:
    return track(steps, description, console=Console(stderr=True))
