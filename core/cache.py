"""Thread-safe in-memory caches for objects that are expensive to create."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock, RLock
from typing import Any, TypeVar

from .stopwatch import exclude_from_timing

T = TypeVar("T")


class LRUCache:
    """A bounded cache that creates each value once, however many threads ask for it.

    Each key has its own lock, so a thread never waits while another key's value is being created.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = Lock()
        # For each key, its lock and a list that is empty until it holds the value.
        self._entries: OrderedDict[Hashable, tuple[Lock, list[Any]]] = OrderedDict()

    def get_or_create(self, key: Hashable, create: Callable[[], T]) -> T:
        """Return the value for `key`, calling `create` on a miss. A failure is not cached."""
        with self._lock:
            key_lock, holder = self._entries.setdefault(key, (Lock(), []))
        with key_lock:
            try:
                if not holder:
                    holder.append(create())
            finally:
                self._record_use(key, succeeded=bool(holder))
        return holder[0]

    def ensure_capacity(self, size: int) -> None:
        """Let the cache hold at least `size` values."""
        self._size = max(self._size, size)

    def _record_use(self, key: Hashable, succeeded: bool) -> None:
        """Mark `key` as the most recently used, or forget it if its value could not be created.

        Only a success evicts other values, so that a mistyped name unloads nothing.
        """
        with self._lock:
            if not succeeded:
                self._entries.pop(key, None)
                return
            if key in self._entries:
                self._entries.move_to_end(key)
            while len(self._entries) > self._size:
                self._entries.popitem(last=False)


class LazyValues:
    """Named values, each created at first use and only once, however many threads ask for it.

    Creating one, or waiting for it, counts as loading and not as the time of the request that came first.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = RLock()

    def __call__(self, name: Hashable, create: Callable[[], T]) -> T:
        """Return the value called `name`, calling `create` the first time."""
        if name not in self._values:
            with exclude_from_timing(), self._lock:
                if name not in self._values:
                    self._values[name] = create()
        return self._values[name]
