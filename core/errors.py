"""The errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class RecgraphError(RuntimeError):
    """A problem whose message names its cause and its remedy. The command line prints it without a traceback.

    It is a RuntimeError because LangGraph's server hides the message of an error of any class that it doesn't know.
    """


class ModelError(RecgraphError):
    """A model could not be reached, or refused the call. An unusable reply is no error: it is repaired and noted."""

    lasting = False
    """Whether every other call would fail too, as with a wrong key or no credit."""


class TooLittleDataError(RecgraphError):
    """There is not enough to train on."""


class DatabaseError(RecgraphError):
    """The shared database could not be used. The request was not at fault, and may succeed later."""


def find_closest_name(given: str, known: Iterable[str]) -> str | None:
    """The known name that `given` is likely a slip for."""
    folded = {name.casefold(): name for name in known}
    near = get_close_matches(given.casefold(), folded, n=1, cutoff=0.7)
    return folded[near[0]] if near else None


def format_choices(given: str, known: Iterable[str], most: int = 20) -> str:
    """The remedy for an unknown name: the nearest known one if there is one, and what else there is."""
    names = list(known)
    guess = "" if (meant := find_closest_name(given, names)) is None else f"Did you mean {meant!r}? "
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"{guess}Choose from: {', '.join(names[:most])}{more}."
