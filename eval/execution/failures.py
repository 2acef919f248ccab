"""Why a unit of work failed, or a run stopped, as plain data that can pass between processes."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import TypedDict

from ...core.errors import ModelError, RecgraphError
from ...core.text import clipped

PATIENCE = 10
"""A run ends after this many failures in a row."""


class Stop(TypedDict):
    cause: Literal["budget", "model", "method", "request"]
    reason: str


@dataclass(frozen=True)
class Failure:
    message: str
    cause: Literal["model", "method", "request"]
    lasting: bool
    """Whether every other case would fail too, as with no credit, a wrong key or a missing model."""


def failure_of(error: Exception) -> Failure:
    if isinstance(error, ModelError):
        return Failure(str(error), "model", error.lasting)
    if isinstance(error, RecgraphError):
        return Failure(str(error), "method", lasting=True)
    return Failure(clipped(f"{type(error).__name__}: {error}", 600), "method", lasting=False)
