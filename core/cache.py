"""Live objects that are kept between runs."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock, RLock
from typing import Any, TypeVar

T = TypeVar("T")


class LRUCache:
    """A bounded cache in which each thing is made once, however many threads ask, and none waits for another thing."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, Lock()
        self._slots: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def get_or_create(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            lock, made = self._slots.setdefault(key, (Lock(), []))
        with lock:
            try:
                if not made:
                    made.append(make())
            finally:
                self._settle(key, keep=bool(made))
        return made[0]

    def ensure_capacity(self, size: int) -> None:
        self._size = max(self._size, size)

    def _settle(self, key: Hashable, keep: bool) -> None:
        """Only a success pushes the least recently used out, so that a mistyped name unloads nothing."""
        with self._lock:
            if keep and key in self._slots:
                self._slots.move_to_end(key)
            else:
                self._slots.pop(key, None)
            while keep and len(self._slots) > self._size:
                self._slots.popitem(last=False)


class LazyValues:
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
