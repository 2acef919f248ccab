"""A conversation on a kept thread, for the terminal, the server and Python."""

import re
import secrets
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, cast

from langgraph.checkpoint.base import CheckpointTuple

from ...core.errors import RecgraphError
from ...core.text import truncate
from ..context import Context
from ..conversation.state import Reply
from ..conversation.threads import ThreadStore, ThreadSummary
from ..nodes.intake import validate_request, validate_text
from ..registry import load_chat_graph
from ..runtime.options import check_options
from ..runtime.resources import Resources

ChatEvent = dict[str, Any]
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
        given = validate_request({"user": user, "k": k})
        if thread is not None and not (isinstance(thread, str) and _NAME.fullmatch(thread)):
            raise RecgraphError(
                f"{truncate(str(thread), 40)!r} can't name a thread. Use 1 to 100 letters, digits and any of _ . : @ -"
            )
        self.context, self.method, self.thread = context or Context(), method, thread or secrets.token_hex(6)
        self.user, self._k = given.get("user", "").strip() or None, given.get("k")
        self._graph = load_chat_graph(method)
        self._resources = Resources(self.context)
        self._threads = ThreadStore(self._resources, self.user)

    def say(self, text: str) -> Reply:
        """One turn. The last of the result's `messages` is the reply."""
        with self._turn(text) as (given, result):
            result |= self._graph.invoke(given, context=self.context)
        return cast(Reply, result)

    def stream(self, text: str) -> Generator[ChatEvent]:
        """One turn, as events: "step" as each node starts, "text" for each piece of the reply, and "done" once the
        turn is kept. The pieces add up to the reply."""
        with self._turn(text) as (given, result):
            result |= yield from self._events(given)
        done = {"event": "done", "reply": str(result["messages"][-1].text), "thread": self.thread}
        yield done | {key: result.get(key) for key in _REPORTED}

    def prepare(self, models: bool = False) -> None:
        """Check the model's name and load the data now, so that a mistake in them shows before the first message.
        With `models`, load those too: a library whose import is interrupted in a turn can't be imported again."""
        self._resources.check_model()
        check_options(self.context.options)
        engine = self._resources.engine
        _ = engine.vocabulary
        if models:
            engine.search("warming up", engine.allowed_mask([]), 1)
        if models and self._resources.has_model:
            self._resources.model(owner="")

    def messages(self) -> list[dict[str, str]]:
        """The thread's last messages, as {"role": "user" or "assistant", "content"}. Empty if it is new."""
        last = self._load()
        kept = last.checkpoint["channel_values"]["messages"] if last else []
        return [dict(message) for message in kept]

    def threads(self) -> list[ThreadSummary]:
        """This user's threads on this data set, the latest first."""
        return self._threads.list_threads(self._resources.source.name)

    def forget(self) -> bool:
        """Erase the thread, and say whether there was one. What it put in memory stays."""
        existed = self._owned() is not None
        self._threads.delete(self.thread)
        return existed

    @contextmanager
    def _turn(self, text: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Holds the thread. Gives the graph's input and a place for its output, and keeps that if nothing fails."""
        if not isinstance(text, str):
            raise RecgraphError(f"The message is a {type(text).__name__}. Give text.")
        said = {"role": "user", "content": validate_text(text, "message")}
        with self._threads.lock(self.thread):
            last = self._load()
            kept = last.checkpoint["channel_values"] if last else {"messages": []}
            labels: Any = last.metadata if last else {"opening": "", "method": self.method}
            given = {"user": self.user, "k": self._k, **kept, "messages": [*kept["messages"], said]}
            if labels["method"] != self.method:
                given["conversation"] = kept["conversation"] | {"own": {}}
            result: dict[str, Any] = {}
            yield given, result
            messages = [
                {"role": "user" if message.type == "human" else "assistant", "content": str(message.text)}
                for message in result["messages"]
            ]
            self._threads.save(
                self.thread,
                {"messages": messages, "conversation": result["conversation"]},
                last,
                data=self._resources.source.name,
                method=self.method,
                opening=labels["opening"] or truncate(text, 60) * bool(result["items"]),
            )

    def _events(self, given: dict[str, Any]) -> Generator[ChatEvent, None, dict[str, Any]]:
        """The text comes from the nodes' results. To stream what they write on the way, LangGraph would run them in
        another thread, which Ctrl-C can't stop."""
        state: dict[str, Any] = {}
        sent = ""
        for mode, chunk in self._graph.stream(given, context=self.context, stream_mode=["tasks", "values"]):
            if mode == "values":
                state = chunk
            elif "input" in chunk:
                yield {"event": "step", "name": chunk["name"]}
            elif (said := "\n".join(chunk["result"].get("said", ()))).startswith(sent):
                yield from _pieces(said[len(sent) :])
                sent = said
        yield from _pieces(str(state["messages"][-1].text).removeprefix(sent))
        return {key: state.get(key) for key in self._graph.output_channels}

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


def _pieces(text: str) -> Iterator[ChatEvent]:
    """A line each, with the break before it."""
    return ({"event": "text", "text": piece} for piece in re.split(r"(?=\n)", text) if piece)
