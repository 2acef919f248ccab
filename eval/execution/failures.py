"""Why a job failed or a run stopped, as plain data that can pass between processes."""

from dataclasses import dataclass
from typing import Literal

from typing_extensions import TypedDict

from ...core.errors import ModelError, RecgraphError
from ...core.files import find_disk_full_error
from ...core.notes import Note, note
from ...core.text import truncate

MAX_ERROR_LENGTH = 600
StopCause = Literal["budget", "model", "method", "request"]


class ClusterError(RecgraphError):
    """The cluster failed, so the job has no result, good or bad."""


class StopReason(TypedDict):
    cause: StopCause
    reason: str


@dataclass(frozen=True)
class JobFailure:
    message: str
    cause: Literal["model", "method", "request"]
    lasting: bool
    """Whether every other job would fail too, as with no credit, a wrong key or a missing model."""


def classify_failure(error: Exception) -> JobFailure:
    """Say whose fault an error is, and whether other jobs are worth trying."""
    if isinstance(error, ModelError):
        return JobFailure(str(error), "model", error.lasting)
    if disk_full := find_disk_full_error(error):
        return JobFailure(str(disk_full), "method", lasting=True)
    if isinstance(error, RecgraphError):
        return JobFailure(str(error), "method", lasting=True)
    message = truncate(f"{type(error).__name__}: {error}", MAX_ERROR_LENGTH)
    return JobFailure(message, "method", lasting=False)


def report_stop(stop: StopReason, advice: str) -> Note:
    """Return a note if the run only reached its budget, and otherwise raise its error.

    `advice` ends the message, and says how to go on.
    """
    message = f"The run has stopped. {stop['reason']} {advice}"
    if stop["cause"] == "budget":
        return note("max_cost", message)
    if stop["cause"] == "model":
        raise ModelError(message)
    raise RecgraphError(message)
