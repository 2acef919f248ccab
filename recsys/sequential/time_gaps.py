"""The time between a user's interactions, as an input of a sequence model.

Each position has two gaps: the time since the interaction before it, and the time until the next, which for the last
position is the request. A gap is rounded to a power of two seconds, and has a learned vector.
"""

from collections.abc import Sequence

import numpy as np

from ..catalog.timed_history import as_timed

UNKNOWN_GAP = 0
_NO_EARLIER_EVENT = 1
_SAME_SECOND = 2
GAP_BUCKET_COUNT = 28
"""The last bucket is for about a year, or more."""

# The shares of what is hidden in training, so that one model serves whatever times a request has.
_WINDOWS_WITHOUT_TIMES = 0.1
_WINDOWS_WITHOUT_REQUEST_TIME = 0.5
_POSITIONS_WITHOUT_TIMES = 0.02


def compute_gaps_before(times: np.ndarray) -> np.ndarray:
    """Return the bucket of the gap before each of one user's times, which are seconds or NaN."""
    seconds = np.diff(times, prepend=times[:1]).clip(min=0)
    buckets = (_SAME_SECOND + np.round(np.log2(1 + seconds))).clip(max=GAP_BUCKET_COUNT - 1)
    buckets[:1] = _NO_EARLIER_EVENT
    return np.where(np.isnan(seconds), UNKNOWN_GAP, buckets).astype(np.int64)


def compute_gaps(history: Sequence[int]) -> np.ndarray:
    """Return the buckets of the gaps before and after each item of a history, (items, 2).

    Without the request's time, all the gaps after are unknown, as they are in training.
    """
    timed = as_timed(history)
    before = compute_gaps_before(np.append(timed.times, timed.request_time))
    gaps = np.column_stack([before[:-1], before[1:]])
    if before[-1] == UNKNOWN_GAP:
        gaps[:, 1] = UNKNOWN_GAP
    return gaps


def hide_gaps(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a training batch's gaps, (windows, length, 2), with a random part of them unknown."""
    windows, length, _ = gaps.shape
    hidden = gaps.copy()
    hidden[rng.random(windows) < _WINDOWS_WITHOUT_TIMES] = UNKNOWN_GAP
    hidden[rng.random(windows) < _WINDOWS_WITHOUT_REQUEST_TIME, :, 1] = UNKNOWN_GAP
    hidden[rng.random((windows, length)) < _POSITIONS_WITHOUT_TIMES] = UNKNOWN_GAP
    return hidden
