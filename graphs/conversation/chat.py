"""A conversation on a kept thread, for the terminal, the server and Python."""

import re
import secrets
from collections import deque
from collections.abc import Generator, Iterator
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple

from ...core.errors import RecgraphError
from ...recsys.words import clipped
from ..context import Context
from ..options import check_options
from ..registry import conversing
from ..resources import Resources
from ..steps.intake import checked_request, checked_text
from .state import Reply
from .threads import Thread, Threads

Event = dict[str, Any]
_NAME = re.compile(r"[\w.:@-]{1,100}")
_REPORTED = ("items", "constraints", "notes", "usage", "question")


class Chat:
    """With no `thread` it makes a new one. A thread belongs to the user and the data set of its first turn.
    A turn that fails or is interrupted leaves the thread as it was."""

    def __init__(
        self,
        context: Context | None = None,
        *,
        user: str | None = None,
        thread: str | None = None,
        method: str = "shield",
        k: int | None = None,
    ) -> None:
        given = checked_request({"user": user, "k": k})
        if thread is not None and not (isinstance(thread, str) and _NAME.fullmatch(thread)):
            raise RecgraphError(
                f"{clipped(str(thread), 40)!r} can't name a thread. Use 1 to 100 letters, digits and any of _ . : @ -"
            )
        self.context, self.method, self.thread = context or Context(), method, thread or secrets.token_hex(6)
        self.user, self._k = given.get("user", "").strip() or None, given.get("k")
        self._graph = conversing(method)
        self._resources = Resources(self.context)
        self._threads = Threads(self._resources, self.user)

    def say(self, text: str) -> Reply:
        """One turn. The last of the result's `messages` is the reply."""
        (last,) = deque(self._turn(text), maxlen=1)
        return last["result"]

    def stream(self, text: str) -> Generator[Event]:
        """One turn, as events: "step" as each node starts, "text" for each piece of the reply, and "done" once the
        turn is kept. The pieces add up to the reply."""
        for event in self._turn(text):
            if result := event.get("result"):
                done = {"event": "done", "reply": result["messages"][-1].text, "thread": self.thread}
                yield done | {key: result[key] for key in _REPORTED}
            else:
                yield event

    def prepare(self) -> None:
        """Check the model's name and load the data now, so that a mistake in them shows before the first message."""
        self._resources.check_model()
        check_options(self.context.options)
        _ = self._resources.engine.vocabulary

    def messages(self) -> list[dict[str, str]]:
        """The thread's last messages, as {"role": "user" or "assistant", "content"}. Empty if it is new."""
        last = self._load()
        kept = last.checkpoint["channel_values"]["messages"] if last else []
        return [dict(message) for message in kept]

    def threads(self) -> list[Thread]:
        """This user's threads on this data set, the latest first."""
        return self._threads.all(self._resources.source.name)

    def forget(self) -> bool:
        """Erase the thread, and say whether there was one. What it put in memory stays."""
        existed = self._owned() is not None
        self._threads.erase(self.thread)
        return existed

    def _turn(self, text: str) -> Iterator[Event]:
        if not isinstance(text, str):
            raise RecgraphError(f"The message is a {type(text).__name__}. Give text.")
        said = {"role": "user", "content": checked_text(text, "message")}
        with self._threads.holding(self.thread):
            last = self._load()
            kept = last.checkpoint["channel_values"] if last else {"messages": []}
            labels: Any = last.metadata if last else {"opening": "", "method": self.method}
            given = {"user": self.user, "k": self._k, **kept, "messages": [*kept["messages"], said]}
            if labels["method"] != self.method:
                given["conversation"] = kept["conversation"] | {"own": {}}
            result = yield from self._run(given)
            messages = [
                {"role": "user" if message.type == "human" else "assistant", "content": str(message.text)}
                for message in result["messages"]
            ]
            self._threads.keep(
                self.thread,
                {"messages": messages, "conversation": result["conversation"]},
                last,
                data=self._resources.source.name,
                method=self.method,
                opening=labels["opening"] or clipped(text, 60) * bool(result["items"]),
            )
        yield {"result": result}

    def _run(self, given: dict[str, Any]) -> Generator[Event, None, dict[str, Any]]:
        state, gap = {}, ""
        for mode, chunk in self._graph.stream(given, context=self.context, stream_mode=["tasks", "custom", "values"]):
            if mode == "values":
                state = chunk
            elif mode == "custom":
                yield {"event": "text", "text": gap + chunk["text"]}
                gap = "\n"
            elif "input" in chunk:
                yield {"event": "step", "name": chunk["name"]}
        return {key: state[key] for key in self._graph.output_channels}

    def _owned(self) -> CheckpointTuple | None:
        last = self._threads.load(self.thread)
        if last and last.metadata.get("owner") != self._threads.owner:
            raise RecgraphError(
                f"The thread {self.thread!r} is another user's. Name the user who began it, or start another thread."
            )
        return last

    def _load(self) -> CheckpointTuple | None:
        last = self._owned()
        if last and (data := last.metadata.get("data")) != self._resources.source.name:
            raise RecgraphError(
                f"The thread {self.thread!r} is about {data}. Name that as the data, or start another thread."
            )
        return last
