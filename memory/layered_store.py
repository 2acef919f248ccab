"""Users' memory in two stores at once: that of a graph which ours runs inside, and recgraph's own."""

import asyncio
from collections.abc import Iterable
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchOp


def layer_stores(parent: BaseStore | None, home: BaseStore) -> BaseStore:
    """Return the store of a run whose runtime has the store `parent`, or has none."""
    if parent is None or parent is home:
        return home
    return LayeredStore(parent, home)


class LayeredStore(BaseStore):
    """Reads and deletes in both stores, so that an entry holds wherever it was stored.

    A new entry goes to the parent's store. An existing one is rewritten where it is: a copy in the other store would
    outlive its removal. Where both have a key, the entry with the later `time` counts.

    It serves `UserMemory`, whose searches are neither paged nor ranked.
    """

    def __init__(self, parent: BaseStore, home: BaseStore) -> None:
        self._parent = parent
        self._stores = (parent, home)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the operations in order, and return their results."""
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run `batch` in a thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Any:
        if isinstance(op, PutOp):
            holders = [store for store in self._stores if store.get(op.namespace, op.key)]
            for store in holders or [self._parent]:
                store.batch([op])
            return None
        results: list[Any] = [store.batch([op])[0] for store in self._stores]
        if isinstance(op, GetOp):
            return max(filter(None, results), key=_get_time, default=None)
        found = [*results[0], *results[1]]
        if isinstance(op, ListNamespacesOp):
            return sorted(set(found))
        assert isinstance(op, SearchOp)
        latest = {(item.namespace, item.key): item for item in sorted(found, key=_get_time)}
        return list(latest.values())[: op.limit]


def _get_time(item: Item) -> str:
    return item.value["time"]
