"""The errors that a user can act on, and "did you mean" hints for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches

from .terminal import escape_lines


class RecgraphError(RuntimeError):
    """A problem whose message names its cause and its remedy.

    The command line prints it without a traceback. It is a RuntimeError because LangGraph's server
    hides the message of an error of any class that it doesn't know.
    """


class ModelError(RecgraphError):
    """A model could not be reached, or refused the call.

    An unusable reply does not raise it: such a reply is repaired, and the answer gets a note.
    """

    lasting = False
    """Whether every other call would fail too, as with a wrong key or no credit."""

    def __str__(self) -> str:
        """Return the message, which may quote a server, with its control characters shown as text."""
        return escape_lines(super().__str__())


class TooLittleDataError(RecgraphError):
    """The data set has too few interactions to train on."""


class DatabaseError(RecgraphError):
    """A database could not be used. The request was not at fault, and may succeed later."""


class DiskFullError(DatabaseError, OSError):
    """A write failed for lack of room: the disk is full, or a quota or a limit on a file's size is reached.

    It is an OSError too, so that whatever cleans up after a failed write does so after this one.
    """


def find_closest_name(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that `name` is probably a typo for, ignoring case, or None."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7)
    if not matches:
        return None
    return by_folded[matches[0]]


def format_choices(name: str, known: Iterable[str], max_shown: int = 20) -> str:
    """Return the remedy for an unknown name: the closest known name, if any, and the choices."""
    names = list(known)
    choices = ", ".join(names[:max_shown])
    if len(names) > max_shown:
        choices += f" and {len(names) - max_shown:,} more"
    closest = find_closest_name(name, names)
    if closest is None:
        return f"Choose from: {choices}."
    return f"Did you mean {closest!r}? Choose from: {choices}."
