"""Parts that are slow to make."""

from collections.abc import Callable, Hashable
from threading import RLock
from typing import Any, TypeVar

T = TypeVar("T")


class Once:
    """Makes each named part at first use, and only once, however many threads ask."""

    def __init__(self) -> None:
        self._parts: dict[Hashable, Any] = {}
        self._lock = RLock()

    def __call__(self, name: Hashable, make: Callable[[], T]) -> T:
        if name not in self._parts:
            with self._lock:
                if name not in self._parts:
                    self._parts[name] = make()
        return self._parts[name]
