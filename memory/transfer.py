"""Moving memory and threads from one database to another.

Nothing is erased before it has arrived, so a move that is interrupted loses nothing, and can be run
again.
"""

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from .database import Database

BATCH_SIZE = 500


def move_entries(source: BaseStore, target: BaseStore) -> int:
    """Move every entry, and return how many there were.

    Of an entry that both stores hold, the newer stays.
    """
    moved = 0
    while items := source.search((), limit=BATCH_SIZE):
        target_items = target.batch([GetOp(item.namespace, item.key) for item in items])
        writes = []
        for item, target_item in zip(items, target_items, strict=True):
            if not isinstance(target_item, Item) or _get_timestamp(item) > _get_timestamp(target_item):
                writes.append(PutOp(item.namespace, item.key, item.value, index=False))
        target.batch(writes)
        source.batch([PutOp(item.namespace, item.key, None) for item in items])
        moved += len(items)
    return moved


def move_threads(source: Database, target: Database) -> tuple[int, int]:
    """Move every thread.

    Return how many moved, and how many stayed because the target has another of the name.
    """
    threads = {saved.config["configurable"]["thread_id"] for saved in source.checkpointer.list(None)}
    moved = 0
    for thread in sorted(threads):
        with source.lock(thread), target.lock(thread):
            if _copy_thread(thread, source.checkpointer, target.checkpointer):
                source.checkpointer.delete_thread(thread)
                moved += 1
    return moved, len(threads) - moved


def _copy_thread(thread: str, source: BaseCheckpointSaver, target: BaseCheckpointSaver) -> bool:
    """Copy a thread's checkpoints, oldest first.

    Copy none and return False if the target has any others in it.
    """
    config: RunnableConfig = {"configurable": {"thread_id": thread}}
    checkpoints = list(source.list(config))
    source_ids = {saved.checkpoint["id"] for saved in checkpoints}
    target_ids = {saved.checkpoint["id"] for saved in target.list(config)}
    if target_ids - source_ids:
        return False
    for saved in reversed(checkpoints):
        root = saved.config | {"configurable": {**saved.config["configurable"], "checkpoint_id": None}}
        parent = saved.parent_config or root
        target.put(parent, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
    return True


def _get_timestamp(item: Item) -> str:
    """Return the time in the entry's value, if it has one, since the store's is only when it was moved there."""
    return str(item.value.get("time") or item.updated_at.isoformat())
