"""Why a unit of work failed, or a run stopped, as plain data that can pass between processes."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import TypedDict

from ...core.errors import ModelError, RecgraphError
from ...core.text import truncate

MAX_CONSECUTIVE_FAILURES = 10
"""A run ends after this many failures in a row."""


class StopReason(TypedDict):
    cause: Literal["budget", "model", "method", "request"]
    reason: str


@dataclass(frozen=True)
class TaskFailure:
    message: str
    cause: Literal["model", "method", "request"]
    lasting: bool
    """Whether every other case would fail too, as with no credit, a wrong key or a missing model."""


def classify_failure(error: Exception) -> TaskFailure:
    if isinstance(error, ModelError):
        return TaskFailure(str(error), "model", error.lasting)
    if isinstance(error, RecgraphError):
        return TaskFailure(str(error), "method", lasting=True)
    return TaskFailure(truncate(f"{type(error).__name__}: {error}", 600), "method", lasting=False)
