"""Sending a run's progress to its graph's `custom` stream."""

from collections.abc import Callable
from contextvars import copy_context
from functools import wraps
from typing import ParamSpec, TypeVar

from langgraph.config import get_stream_writer

from ...core.progress import progress_listener

P = ParamSpec("P")
T = TypeVar("T")


def stream_progress(node: Callable[P, T]) -> Callable[P, T]:
    """Make a node write all the progress that is reported during it to the stream.

    The events of a run within a run, such as a sweep's on the validation cases, go to the outer one's stream.
    """

    @wraps(node)
    def streaming_node(*args: P.args, **kwargs: P.kwargs) -> T:
        if progress_listener.get():
            return node(*args, **kwargs)
        write = get_stream_writer()
        # The writer finds its node in the context variables, which a job's thread lacks.
        node_context = copy_context()
        token = progress_listener.set(lambda event: node_context.copy().run(write, event))
        try:
            return node(*args, **kwargs)
        finally:
            progress_listener.reset(token)

    return streaming_node
