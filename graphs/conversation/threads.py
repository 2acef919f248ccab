"""Where conversations are kept between turns: a checkpoint holds the last messages and the conversation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from typing_extensions import TypedDict

from ..runtime.resources import Resources

PRUNE_INTERVAL = 5
"""Turns. Pruning is a second write to the disk, which can take longer than the turn."""


class ThreadSummary(TypedDict):
    thread: str
    data: str
    method: str
    time: str
    turns: int
    opening: str
    """The start of its first message that asked for something."""


class ThreadStore:
    """A user's threads in one memory space. Those of no user are the user None's."""

    def __init__(self, resources: Resources, user: str | None) -> None:
        self._resources = resources
        self._space = resources.memory("", data="*").cache_owner
        self.owner = resources.memory(user or "", data="*").cache_owner

    def lock(self, name: str) -> AbstractContextManager[Any]:
        return self._resources.hold_lock(self._key(name))

    def load(self, name: str) -> CheckpointTuple | None:
        """Whoever's it is."""
        return self._resources.checkpointer.get_tuple(self._config(name))

    def save(self, name: str, values: dict[str, Any], last: CheckpointTuple | None, **labels: str) -> None:
        """A turn's working state stays out, so that a turn is kept whole or not at all."""
        saver, checkpoint = self._resources.checkpointer, empty_checkpoint()
        version = saver.get_next_version(str(last.checkpoint["channel_versions"]["messages"]) if last else None, None)
        checkpoint["channel_values"], checkpoint["channel_versions"] = values, dict.fromkeys(values, version)
        step = last.metadata["step"] + 1 if last else 1
        metadata: Any = {"source": "update", "step": step, "owner": self.owner, "name": name}
        saver.put(self._config(name), checkpoint, metadata | labels, checkpoint["channel_versions"])
        if step % PRUNE_INTERVAL == 0:
            saver.prune([self._key(name)])

    def list_threads(self, data: str | None = None) -> list[ThreadSummary]:
        """The latest first; of one data set, or of all."""
        found = {own["thread"]: own for own in sorted(self._summaries(), key=lambda own: own["time"])}
        return [own for own in reversed(found.values()) if data in (None, own["data"])]

    def delete(self, name: str) -> None:
        """It waits for a turn that is under way, which would bring the thread back."""
        with self.lock(name):
            self._resources.checkpointer.delete_thread(self._key(name))

    def _summaries(self) -> Iterator[ThreadSummary]:
        for kept in self._resources.checkpointer.list(None, filter={"owner": self.owner}):
            labels: Any = kept.metadata
            yield {
                "thread": labels["name"],
                "data": labels["data"],
                "method": labels["method"],
                "time": kept.checkpoint["ts"],
                "turns": labels["step"],
                "opening": labels["opening"],
            }

    def _key(self, name: str) -> str:
        return f"{self._space}/{name}"

    def _config(self, name: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self._key(name), "checkpoint_ns": ""}}
