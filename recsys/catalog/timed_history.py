"""A history of catalogue rows that also says when each was taken, for the rankers that read times."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .interactions import UserHistory


class TimedHistory(list[int]):
    """Rows, oldest first. To a ranker that reads no times it is a plain list.

    Attributes:
        times: (rows,) when the user took each, in seconds since 1970, or NaN if that is unknown.
        request_time: When they ask for the next, or NaN.
    """

    def __init__(self, rows: Sequence[int], times: ArrayLike, request_time: float | None = None) -> None:
        super().__init__(rows)
        self.times = np.asarray(times, float)
        self.request_time = math.nan if request_time is None else request_time


def attach_times(rows: Sequence[int], recorded: UserHistory, request_time: float | None) -> TimedHistory:
    """Return a user's rows, each with the time of their latest recorded interaction with it, if they have one."""
    latest_times = dict(zip(recorded.rows, recorded.times, strict=True))
    return TimedHistory(rows, [latest_times.get(row, math.nan) for row in rows], request_time)


def as_timed(history: Sequence[int]) -> TimedHistory:
    """Return the history itself if it has times, and otherwise with unknown ones."""
    if isinstance(history, TimedHistory):
        return history
    return TimedHistory(history, np.full(len(history), np.nan))


def renumber_rows(history: Sequence[int], new_rows: np.ndarray) -> TimedHistory:
    """Return the history with each row replaced by its entry in `new_rows`, and left out if that is -1."""
    timed = as_timed(history)
    rows = new_rows[np.asarray(timed, np.int64)]
    return TimedHistory(rows[rows >= 0].tolist(), timed.times[rows >= 0], timed.request_time)


def drop_rows_from(history: Sequence[int], row_count: int) -> TimedHistory:
    """Return the history without the rows from `row_count` on, which are external items."""
    timed = as_timed(history)
    rows = np.asarray(timed, np.int64)
    return TimedHistory(rows[rows < row_count].tolist(), timed.times[rows < row_count], timed.request_time)


def append_rows(history: Sequence[int], rows: Sequence[int]) -> TimedHistory:
    """Return the history followed by more rows, whose times are unknown."""
    timed = as_timed(history)
    return TimedHistory([*timed, *rows], np.append(timed.times, as_timed(rows).times), timed.request_time)
