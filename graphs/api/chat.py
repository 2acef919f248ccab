"""A conversation on a stored thread, for the terminal, the server and Python."""

import re
import secrets
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, cast

from langgraph.checkpoint.base import CheckpointTuple

from ...core.errors import RecgraphError
from ...core.sql import open_live_database
from ...core.text import truncate
from ...recsys.data.served_requests import ServedRequests
from ..context import Context
from ..conversation.state import Controls, Reply
from ..conversation.threads import ThreadStore, ThreadSummary
from ..nodes.intake import POPULARITY, validate_request, validate_text
from ..registry import load_chat_graph
from ..runtime.options import check_options
from ..runtime.resources import Resources

ChatEvent = dict[str, Any]
"""An event of `Chat.stream`. Its key "event" is "step", "text" or "done"."""
Observer = Callable[[str, Any], None]
"""Is called with the mode and the chunk of each part of a graph's stream, in the modes "updates" and "values"."""
_THREAD_NAME = re.compile(r"[\w.:@-]{1,100}")
_DONE_EVENT_KEYS = ("items", "constraints", "notes", "usage", "request_id", "question")
_MAX_OPENING_LENGTH = 60


class ForeignThreadError(RecgraphError):
    """A thread's name is taken by another user, or on another data set."""


class Chat:
    """A conversation with a recommender, on a thread that is stored between turns.

    A thread belongs to the user and the data set of its first turn. It takes one turn at a time, and a turn that
    fails or is interrupted leaves it as it was.

    Args:
        context: The data set, model and options to run with. None takes the defaults.
        user: Whose memory and history to use. None is an anonymous user, whose opinions last only for the thread.
        thread: The name of the thread to resume or start: 1 to 100 letters, digits and any of `_ . : @ -`.
            None starts a thread with a random name, which the attribute `thread` holds.
        method: A conversational method, by its name or as `module:object`.
        k: How many items a list holds, from 1 to 1,000. None keeps the thread's number, which starts at 5.

    Raises:
        RecgraphError: If `user`, `thread` or `k` is invalid, or `method` is no conversational method.
    """

    def __init__(
        self,
        context: Context | None = None,
        *,
        user: str | None = None,
        thread: str | None = None,
        method: str = "shield",
        k: int | None = None,
    ) -> None:
        inputs = validate_request({"user": user, "k": k})
        if thread is not None and not (isinstance(thread, str) and _THREAD_NAME.fullmatch(thread)):
            raise RecgraphError(
                f"{truncate(str(thread), 40)!r} can't name a thread. Use 1 to 100 letters, digits and any of _ . : @ -"
            )
        self.context = context or Context()
        self.method = method
        self.thread = thread or secrets.token_hex(6)
        self.user = inputs.get("user", "").strip() or None
        self._k = inputs.get("k")
        self._graph = load_chat_graph(method)
        self._resources = Resources(self.context)
        self._threads = ThreadStore(self._resources, self.user)

    def say(self, text: str, controls: Controls | None = None) -> Reply:
        """Take one turn, and save it to the thread.

        Args:
            text: The user's message, of up to 2,000 characters. With `controls` it may be empty.
            controls: Any of `ignore`, `filters`, `sort`, `like`, `facets`, `offset` and `repeats`. With them, the
                output's `conversation` has the last list's `counts`.

        Returns:
            The graph's output: `items`, `constraints`, `notes`, `usage`, `question`, `conversation` and `messages`,
            the last of which is the reply.

        Raises:
            RecgraphError: If the message is invalid, or the thread is another user's or about another data set.
            ModelError: If the model can't be reached, or refuses the call.
        """
        with self._open_turn(text, controls) as (inputs, output):
            output.update(self._graph.invoke(inputs, context=self.context))
        return cast(Reply, output)

    def stream(
        self, text: str, controls: Controls | None = None, observe: Observer | None = None
    ) -> Generator[ChatEvent]:
        """Take one turn as `say` does, and yield its events. A stream that is closed early saves no turn.

        Args:
            text: The user's message, of up to 2,000 characters.
            controls: As `say` takes them.
            observe: Is shown the graph's updates and states.

        Yields:
            `{"event": "step", "name"}` as each node starts, and `{"event": "text", "text"}` for each piece of the
            reply; the pieces add up to it. Last, once the turn is saved, comes `{"event": "done", "reply", "thread",
            "items", "constraints", "notes", "usage", "request_id", "question"}`. With `controls` that also has the
            last list's ids as `listed`, its `sort`, and once there is a list its `total` and `facets`.

        Raises:
            RecgraphError: If the message is invalid, or the thread is another user's or about another data set.
            ModelError: If the model can't be reached, or refuses the call.
        """
        with self._open_turn(text, controls) as (inputs, output):
            output |= yield from self._stream_graph(inputs, observe)
        done = {"event": "done", "reply": str(output["messages"][-1].text), "thread": self.thread}
        if controls is not None:
            done |= _describe_list(output)
        yield done | {key: output.get(key) for key in _DONE_EVENT_KEYS}

    def read(self, observe: Observer | None = None) -> dict[str, Any] | None:
        """Return the thread as it stands, once any turn that is under way has ended. This changes nothing.

        Args:
            observe: Is shown the graph's updates and states while the last list is read from today's catalogue.

        Returns:
            `messages`, `method`, and the last list as `items`, `listed`, `sort`, and if it was counted `total` and
            `facets`; or None if the thread is new. `items` lacks those of `listed` that no longer fit.

        Raises:
            RecgraphError: If the thread is another user's, or about another data set.
        """
        with self._threads.lock(self.thread):
            saved = self._load_thread()
        if not saved:
            return None
        inputs = self._build_inputs(saved, "", {"again": True})
        for mode, chunk in self._graph.stream(inputs, context=self.context, stream_mode=["updates", "values"]):
            if observe:
                observe(mode, chunk)
            if mode == "values":
                state = chunk
        return _describe_list(state) | {
            "messages": saved.checkpoint["channel_values"]["messages"],
            "method": saved.metadata.get("method"),
            "items": state["items"],
            "listed": list(state["draft"]["listed"]),
        }

    def prepare(self, models: bool = False) -> None:
        """Check the model's name and the options and load the data, so that a mistake shows before the first message.

        Args:
            models: Whether to load the encoder and the language model too. A library whose import is interrupted
                in a turn can't be imported again.

        Raises:
            RecgraphError: If the model's name, an option or the data is wrong.
        """
        self._resources.check_model()
        check_options(self.context.options)
        engine = self._resources.engine
        _ = engine.vocabulary
        if models:
            engine.search("warming up", engine.allowed_mask([]), 1)
            if self._resources.get_model_name_for(self.method) != "none":
                self._resources.model(owner="")

    def messages(self) -> list[dict[str, str]]:
        """Return the thread's last 40 messages, oldest first.

        Returns:
            A `{"role": "user" or "assistant", "content"}` for each message. A new thread has none.

        Raises:
            RecgraphError: If the thread is another user's, or about another data set.
        """
        saved = self._load_thread()
        if not saved:
            return []
        return [dict(message) for message in saved.checkpoint["channel_values"]["messages"]]

    def threads(self) -> list[ThreadSummary]:
        """Return this user's threads on this data set, the latest first.

        Returns:
            A `{"thread", "data", "method", "time", "turns", "opening"}` for each thread.
        """
        return self._threads.list_threads(self._resources.source.name)

    def forget(self) -> bool:
        """Erase the thread, and its turns in the log of requests. What it put in the user's memory stays.

        Returns:
            Whether there was a thread to erase.

        Raises:
            RecgraphError: If the thread is another user's.
        """
        existed = self._load_users_thread() is not None
        self._threads.delete(self.thread)
        ServedRequests(open_live_database(self._resources.settings)).forget_thread(self.user, self.thread)
        return existed

    @contextmanager
    def _open_turn(self, text: str, controls: Controls | None) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Lock the thread, and yield the graph's input and a dictionary to fill with its output.

        The output is saved if the block raises nothing.
        """
        if not isinstance(text, str):
            raise RecgraphError(f"The message is a {type(text).__name__}. Give text.")
        text = validate_text(text, "message")
        with self._threads.lock(self.thread):
            saved = self._load_thread()
            inputs = self._build_inputs(saved, text, controls)
            output: dict[str, Any] = {}
            yield inputs, output

            opening = str(saved.metadata.get("opening", "")) if saved else ""
            if not opening and output["items"]:
                opening = truncate(text, _MAX_OPENING_LENGTH)
            messages = [
                {"role": "user" if message.type == "human" else "assistant", "content": str(message.text)}
                for message in output["messages"]
            ]
            if controls and not text:  # nobody spoke, and a further page is no reply
                reply = [] if controls.get("offset") else messages[-1:]
                messages = messages[:-2] + reply
            self._threads.save(
                self.thread,
                {"messages": messages, "conversation": output["conversation"]},
                saved,
                data=self._resources.source.name,
                method=self.method,
                opening=opening,
            )

    def _build_inputs(self, saved: CheckpointTuple | None, text: str, controls: Controls | None) -> dict[str, Any]:
        inputs: dict[str, Any] = {"user": self.user, "k": self._k, "messages": [], "controls": controls}
        if saved:
            inputs.update(saved.checkpoint["channel_values"])
            if saved.metadata.get("method") != self.method:  # one method's private state means nothing to another
                inputs["conversation"] = inputs["conversation"] | {"own": {}}
        inputs["messages"] = [*inputs["messages"], {"role": "user", "content": text}]
        return inputs

    def _stream_graph(
        self, inputs: dict[str, Any], observe: Observer | None
    ) -> Generator[ChatEvent, None, dict[str, Any]]:
        """Run the graph, yield its "step" and "text" events, and return its output.

        The text comes from the nodes' results. To stream what they write on the way, LangGraph would run them in
        another thread, which Ctrl-C can't stop.
        """
        state: dict[str, Any] = {}
        sent = ""
        modes: Any = ["tasks", "updates", "values"]
        for mode, chunk in self._graph.stream(inputs, context=self.context, stream_mode=modes):
            if observe and mode != "tasks":
                observe(mode, chunk)
            if mode == "values":
                state = chunk
            elif mode == "updates":
                continue
            elif "input" in chunk:
                yield {"event": "step", "name": chunk["name"]}
            else:
                reply_so_far = "\n".join(chunk["result"].get("said", ()))
                if reply_so_far.startswith(sent):
                    yield from _split_into_text_events(reply_so_far.removeprefix(sent))
                    sent = reply_so_far
        reply = str(state["messages"][-1].text)
        yield from _split_into_text_events(reply.removeprefix(sent))
        return {key: state.get(key) for key in self._graph.output_channels}

    def _load_users_thread(self) -> CheckpointTuple | None:
        """Return the thread's latest checkpoint, or None if it is new. Raise if it is another user's."""
        saved = self._threads.load(self.thread)
        if saved and saved.metadata.get("owner") != self._threads.owner:
            raise ForeignThreadError(
                f"The thread {self.thread!r} is another user's. Name the user who began it, or start another thread."
            )
        return saved

    def _load_thread(self) -> CheckpointTuple | None:
        """Return the thread's latest checkpoint, or None if it is new. Raise if its user or data set differs."""
        saved = self._load_users_thread()
        if not saved:
            return None
        data = saved.metadata.get("data")
        if data != self._resources.source.name:
            raise ForeignThreadError(
                f"The thread {self.thread!r} is about {data}. Name that as the data, or start another thread."
            )
        return saved


def _describe_list(output: dict[str, Any]) -> dict[str, Any]:
    """Return the ids, the order and the counts of the last list, after a turn that may have left it as it was."""
    conversation = output["conversation"]
    sort = [
        {"field": preference["field"] or POPULARITY, "order": "desc" if preference["sign"] > 0 else "asc"}
        for preference in conversation["wishes"]["leanings"]
        if preference.get("exact")
    ]
    return {"listed": list(conversation["listed"]), "sort": sort, **conversation.get("counts", {})}


def _split_into_text_events(text: str) -> Iterator[ChatEvent]:
    """Return an event for each line, with the line break before it."""
    return ({"event": "text", "text": piece} for piece in re.split(r"(?=\n)", text) if piece)
