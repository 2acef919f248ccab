"""Users' sequences, split for validation and cut into training batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..catalog.timed_history import TimedHistory
from .time_gaps import compute_gaps_before

VALIDATION_SHARE = 0.05
MAX_VALIDATION_USERS = 2000


@dataclass(frozen=True)
class SequenceBatch:
    """The windows of one training step, and where their targets are."""

    inputs: np.ndarray
    """(windows, length): the items of each window, padded on the right."""
    gaps: np.ndarray | None
    """(windows, length, 2): the buckets of the time before and after each item, if the sequences have times."""
    prediction_positions: np.ndarray
    """(targets,): the positions in the flattened `inputs` that are followed by a target."""
    target_indices: np.ndarray
    """(targets,): each target's index in `PackedSequences.items`."""
    sequence_starts: np.ndarray
    """(targets,): the index in `PackedSequences.items` at which each target's sequence starts."""


class PackedSequences:
    """All users' sequences, concatenated into one array.

    A target is an interaction with an item that is new to its user, other than the user's first.

    Attributes:
        items: (interactions,) the concatenated sequences.
        is_target: (interactions,) whether each of them is a target.
        starts: (users,) where each user's sequence starts in `items`.
        lengths: (users,) the length of each user's sequence.
        gaps: (interactions,) the bucket of the time before each, or None if no times were given.
    """

    def __init__(self, sequences: Sequence[np.ndarray], times: Sequence[np.ndarray] | None = None) -> None:
        self.gaps = None
        if times is not None:
            self.gaps = np.concatenate([compute_gaps_before(user_times) for user_times in times])
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.items = np.concatenate(sequences)
        self.is_target = np.zeros(len(self.items), bool)
        for start, sequence in zip(self.starts, sequences, strict=True):
            _, first_occurrences = np.unique(sequence, return_index=True)
            self.is_target[start + first_occurrences] = True
        self.is_target[self.starts] = False
        self.target_count = int(self.is_target.sum())

    def cut_windows(self, max_length: int, rng: np.random.Generator) -> np.ndarray:
        """Cut the sequences into windows that hold each item once, except a user's last.

        A long sequence is cut at a random offset, so an item has different predecessors in view in
        each epoch.

        Returns:
            (windows, 3) indices into `items`: the sequence's start, the window's start and its stop.
        """
        offsets = rng.integers(1, max_length + 1, len(self.starts)).tolist()
        input_counts = (self.lengths - 1).tolist()
        windows = []
        for start, input_count, offset in zip(self.starts.tolist(), input_counts, offsets, strict=True):
            cuts = [0]
            if input_count > max_length:
                cuts += range(offset, input_count, max_length)
            cuts.append(input_count)
            for begin, end in pairwise(cuts):
                if end > begin:
                    windows.append((start, start + begin, start + end))
        return np.array(windows)

    def make_batch(self, windows: np.ndarray) -> SequenceBatch:
        """Build a padded batch from some rows of `cut_windows`."""
        sequence_starts, window_starts, window_stops = windows.T[:, :, None]  # each (windows, 1)
        length = (window_stops - window_starts).max()
        indices = window_starts + np.arange(length)
        is_real = indices < window_stops
        indices = np.minimum(indices, window_stops - 1)  # padding repeats a window's last item
        positions = np.flatnonzero(is_real & self.is_target[indices + 1])
        gaps = None
        if self.gaps is not None:
            gaps = np.stack([self.gaps[indices], self.gaps[indices + 1]], axis=-1)
        return SequenceBatch(
            inputs=self.items[indices],
            gaps=gaps,
            prediction_positions=positions,
            target_indices=indices.ravel()[positions] + 1,
            sequence_starts=sequence_starts[positions // length, 0],
        )


@dataclass(frozen=True)
class ValidationSplit:
    """The training sequences, and one held-out target for each validation user."""

    training: PackedSequences
    histories: Sequence[Sequence[int]]
    """Each validation user's items before their target."""
    targets: np.ndarray
    """(validation users,): the held-out items."""


def hold_out_validation(
    sequences: Sequence[np.ndarray], rng: np.random.Generator, times: Sequence[np.ndarray] | None = None
) -> ValidationSplit:
    """Hold out the last target of a random sample of users. `times` has the time of each entry of `sequences`.

    The other users' latest interactions are worth more as training data.
    """
    packed = PackedSequences(sequences)
    # The index of each user's last target, or 0 for a user who has none.
    last_targets = np.maximum.reduceat(np.where(packed.is_target, np.arange(len(packed.items)), 0), packed.starts)
    max_users = min(math.ceil(VALIDATION_SHARE * packed.target_count), MAX_VALIDATION_USERS)
    eligible_users = np.flatnonzero(last_targets)
    users = np.sort(rng.permutation(eligible_users)[:max_users])
    training = list(sequences)
    for user in users:
        training[user] = packed.items[packed.starts[user] : last_targets[user]].copy()
    histories = [training[user].tolist() for user in users]
    if times is not None:
        times = [user_times[: len(sequence)] for user_times, sequence in zip(times, training, strict=True)]
        histories = [TimedHistory(history, times[user]) for history, user in zip(histories, users, strict=True)]
    return ValidationSplit(
        training=PackedSequences(training, times),
        histories=histories,
        targets=packed.items[last_targets[users]],
    )


def group_by_length(lengths: np.ndarray, batch_positions: int) -> list[np.ndarray]:
    """Split the indices of `lengths` into groups of similar length, longest first.

    Once padded, each group has about `batch_positions` positions.
    """
    order = np.argsort(-lengths, kind="stable")
    groups = []
    start = 0
    while start < len(order):
        longest = lengths[order[start]]
        size = max(round(batch_positions / longest), 1)
        groups.append(order[start : start + size])
        start += size
    return groups


def pad_sequences(histories: Sequence[np.ndarray]) -> np.ndarray:
    """Stack the histories as (histories, longest, ...), padded on the right with zeros."""
    padded = np.zeros((len(histories), max(map(len, histories)), *histories[0].shape[1:]), np.int64)
    for row, history in zip(padded, histories, strict=True):
        row[: len(history)] = history
    return padded
