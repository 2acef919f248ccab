"""Storing conversations between turns. A thread's checkpoint holds its last messages and its conversation."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from typing_extensions import TypedDict

from ...core.errors import DiskFullError
from ...memory.erasures import WriteGuard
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
        self._user = user
        self._guards: dict[str, WriteGuard] = {}
        self._space = resources.memory("", data="*").cache_owner
        self.owner = resources.memory(user or "", data="*").cache_owner

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Hold the thread for one turn, across processes. If the user is erased meanwhile, `save` stores nothing."""
        with self._resources.hold_lock(self._get_thread_id(name)):
            self._guards[name] = self._resources.guard_writes(self._user)
            try:
                yield
            finally:
                del self._guards[name]

    def load(self, name: str) -> CheckpointTuple | None:
        """Return the thread's latest checkpoint, or None if it is new. The caller must check who owns it."""
        return self._resources.checkpointer.get_tuple(self._build_config(name))

    def save(self, name: str, values: dict[str, Any], previous: CheckpointTuple | None, **labels: str) -> None:
        """Save a finished turn as one checkpoint. Its working state stays out, so it is saved whole or not at all.

        Args:
            name: The thread's name. The caller holds its `lock`.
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
        with self._guards[name].admit("stated") as is_admitted:
            if not is_admitted:
                # An erasure between `load` and the graph's first step leaves the graph free to cache replies.
                self._resources.replies.forget(self.owner)
                return
            checkpointer.put(self._build_config(name), checkpoint, metadata, checkpoint["channel_versions"])
        if step % PRUNE_INTERVAL == 0:
            with suppress(DiskFullError):  # the turn is saved, and a later one prunes
                checkpointer.prune([self._get_thread_id(name)])

    def list_threads(self, data: str | None = None) -> list[ThreadSummary]:
        """Return the user's threads on one data set, or on all if `data` is None, the latest first."""
        summaries = sorted(self._summarize_checkpoints(), key=lambda summary: summary["time"])
        latest = {summary["thread"]: summary for summary in summaries}
        return [summary for summary in reversed(latest.values()) if data in (None, summary["data"])]

    def delete(self, name: str) -> None:
        """Delete the thread. Wait for any turn that is under way, which would otherwise bring it back."""
        thread_id = self._get_thread_id(name)
        with self._resources.hold_lock(thread_id):
            self._resources.checkpointer.delete_thread(thread_id)

    def erase(self, data: str | None) -> int:
        """Delete the user's threads on one data set, or with None on all, and return how many there were.

        Call it within `ErasureRecord.erasing`. It waits for no turn, since none that is under way will be saved.
        """
        threads = self.list_threads(data)
        for summary in threads:
            self._resources.checkpointer.delete_thread(self._get_thread_id(summary["thread"]))
        return len(threads)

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
