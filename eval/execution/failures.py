"""Why a job failed or a run stopped, as plain data that can pass between processes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from traceback import format_exception
from typing import Literal

from typing_extensions import TypedDict

from ...core.errors import ModelError, RecgraphError
from ...core.files import atomic_write, find_disk_full_error
from ...core.notes import Note, note
from ...core.text import truncate

MAX_ERROR_LENGTH = 600
TRACEBACK_FILE = "traceback.txt"
StopCause = Literal["budget", "model", "method", "request"]


class ClusterError(RecgraphError):
    """The cluster failed, so the job has no result, good or bad."""


class RecommenderError(ModelError):
    """A call to a black box failed. `traceback` is that of a function's own error, and empty for a server's."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class StopReason(TypedDict):
    cause: StopCause
    reason: str


@dataclass(frozen=True)
class JobFailure:
    message: str
    cause: Literal["model", "method", "request"]
    lasting: bool
    """Whether every other job would fail too, as with no credit, a wrong key or a missing model."""
    traceback: str = ""
    """Where the method's code raised the error. It is empty if the message says all."""


def classify_failure(error: Exception) -> JobFailure:
    """Say whose fault an error is, and whether other jobs are worth trying."""
    if isinstance(error, RecommenderError):
        return JobFailure(str(error), "model", lasting=False, traceback=error.traceback)
    if isinstance(error, ModelError):  # no traceback: the provider's own error may quote a key
        return JobFailure(str(error), "model", error.lasting)
    if disk_full := find_disk_full_error(error):
        return JobFailure(str(disk_full), "method", lasting=True)
    if isinstance(error, RecgraphError):
        return JobFailure(str(error), "method", lasting=True, traceback=format_traceback(error.__cause__))
    message = truncate(f"{type(error).__name__}: {error}", MAX_ERROR_LENGTH)
    return JobFailure(message, "method", lasting=False, traceback=format_traceback(error))


def format_traceback(error: BaseException | None) -> str:
    """Return an error's traceback as Python prints it, or "" for None."""
    return "".join(format_exception(error)) if error else ""


def save_tracebacks(folder: Path, tracebacks: Mapping[str, str]) -> None:
    """Replace the folder's `TRACEBACK_FILE` with these, each under its heading. With none, remove the file."""
    path = folder / TRACEBACK_FILE
    if not tracebacks:
        path.unlink(missing_ok=True)
        return
    text = "\n".join(f"{heading}\n{traceback}" for heading, traceback in tracebacks.items())
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def point_to_traceback(folder: Path) -> str:
    """Return the sentence that says where `save_tracebacks` has written."""
    return f"The traceback is in {folder / TRACEBACK_FILE}."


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
