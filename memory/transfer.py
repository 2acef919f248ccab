"""Carrying memory and threads from one database to another. Nothing is erased before it has arrived, so a move that
is cut short loses nothing, and can be run again."""

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from .database import Database

BATCH_SIZE = 500


def move_entries(source: BaseStore, target: BaseStore) -> int:
    """Of an entry that both hold, the later stays."""
    moved = 0
    while items := source.search((), limit=BATCH_SIZE):
        held = target.batch([GetOp(item.namespace, item.key) for item in items])
        later = [
            item
            for item, other in zip(items, held, strict=True)
            if not isinstance(other, Item) or _written(item) > _written(other)
        ]
        target.batch([PutOp(item.namespace, item.key, item.value, index=False) for item in later])
        source.batch([PutOp(item.namespace, item.key, None) for item in items])
        moved += len(items)
    return moved


def move_threads(source: Database, target: Database) -> tuple[int, int]:
    """How many moved, and how many stay behind because the target has another thread of the name."""
    threads = {kept.config["configurable"]["thread_id"] for kept in source.checkpointer.list(None)}
    moved = 0
    for thread in sorted(threads):
        with source.lock(thread), target.lock(thread):
            if _copy_thread(thread, source.checkpointer, target.checkpointer):
                source.checkpointer.delete_thread(thread)
                moved += 1
    return moved, len(threads) - moved


def _copy_thread(thread: str, source: BaseCheckpointSaver, target: BaseCheckpointSaver) -> bool:
    own, others = (list(saver.list({"configurable": {"thread_id": thread}})) for saver in (source, target))
    if {kept.checkpoint["id"] for kept in others} - {kept.checkpoint["id"] for kept in own}:
        return False
    for kept in reversed(own):
        root = kept.config | {"configurable": {**kept.config["configurable"], "checkpoint_id": None}}
        target.put(kept.parent_config or root, kept.checkpoint, kept.metadata, kept.checkpoint["channel_versions"])
    return True


def _written(item: Item) -> str:
    """An entry's own time, if it has one: a store's is when it was moved there."""
    return str(item.value.get("time") or item.updated_at.isoformat())
