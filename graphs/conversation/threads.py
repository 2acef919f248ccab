"""Storing conversations between turns. A thread's checkpoint holds its last messages and its conversation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from typing_extensions import TypedDict

from ..runtime.resources import Resources

PRUNE_INTERVAL = 5
"""Old checkpoints are pruned once in this many turns: it is a second write, which can take longer than the turn."""


class ThreadSummary(TypedDict):
    """One entry in a user's list of threads."""

    thread: str
    data: str
    method: str
    time: str
    """When its last turn was saved."""
    turns: int
    opening: str
    """The start of the first message that was answered with a list."""


class ThreadStore:
    """One user's threads in one memory space. Anonymous threads belong to the user None."""

    def __init__(self, resources: Resources, user: str | None) -> None:
        self._resources = resources
        self._space = resources.memory("", data="*").cache_owner
        self.owner = resources.memory(user or "", data="*").cache_owner

    def lock(self, name: str) -> AbstractContextManager[Any]:
        """Return the lock that lets a thread take one turn at a time, across processes."""
        return self._resources.hold_lock(self._get_thread_id(name))

    def load(self, name: str) -> CheckpointTuple | None:
        """Return the thread's latest checkpoint, or None if it is new. The caller must check who owns it."""
        return self._resources.checkpointer.get_tuple(self._build_config(name))

    def save(self, name: str, values: dict[str, Any], previous: CheckpointTuple | None, **labels: str) -> None:
        """Save a finished turn as one checkpoint. Its working state stays out, so it is saved whole or not at all.

        Args:
            name: The thread's name.
            values: The channel values, which must include "messages".
            previous: What `load` returned before the turn.
            **labels: Metadata for the thread's summary: `data`, `method` and `opening`.
        """
        checkpointer = self._resources.checkpointer
        previous_version = None
        step = 1
        if previous:
            previous_version = str(previous.checkpoint["channel_versions"]["messages"])
            step = previous.metadata["step"] + 1
        checkpoint = empty_checkpoint()
        version = checkpointer.get_next_version(previous_version, None)
        checkpoint["channel_values"] = values
        checkpoint["channel_versions"] = dict.fromkeys(values, version)
        metadata: Any = {"source": "update", "step": step, "owner": self.owner, "name": name, **labels}
        checkpointer.put(self._build_config(name), checkpoint, metadata, checkpoint["channel_versions"])
        if step % PRUNE_INTERVAL == 0:
            checkpointer.prune([self._get_thread_id(name)])

    def list_threads(self, data: str | None = None) -> list[ThreadSummary]:
        """Return the user's threads on one data set, or on all if `data` is None, the latest first."""
        summaries = sorted(self._summarize_checkpoints(), key=lambda summary: summary["time"])
        latest = {summary["thread"]: summary for summary in summaries}
        return [summary for summary in reversed(latest.values()) if data in (None, summary["data"])]

    def delete(self, name: str) -> None:
        """Delete the thread. Wait for any turn that is under way, which would otherwise bring it back."""
        with self.lock(name):
            self._resources.checkpointer.delete_thread(self._get_thread_id(name))

    def _summarize_checkpoints(self) -> Iterator[ThreadSummary]:
        for saved in self._resources.checkpointer.list(None, filter={"owner": self.owner}):
            metadata: Any = saved.metadata
            yield {
                "thread": metadata["name"],
                "data": metadata["data"],
                "method": metadata["method"],
                "time": saved.checkpoint["ts"],
                "turns": metadata["step"],
                "opening": metadata["opening"],
            }

    def _get_thread_id(self, name: str) -> str:
        return f"{self._space}/{name}"

    def _build_config(self, name: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self._get_thread_id(name), "checkpoint_ns": ""}}
