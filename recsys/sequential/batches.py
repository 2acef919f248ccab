"""Users' sequences, split for validation and cut into batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

VALIDATION_SHARE = 0.05
MAX_VALIDATION_USERS = 2000


@dataclass(frozen=True)
class SequenceBatch:
    inputs: np.ndarray
    """Windows by positions, padded on the right."""
    prediction_positions: np.ndarray
    """The positions of the flattened inputs that are followed by a target."""
    target_indices: np.ndarray
    """Where each of those targets is in `Sequences.items`."""
    sequence_starts: np.ndarray
    """Where its user's sequence starts there."""


class PackedSequences:
    """Sequences laid end to end. A target is an item that is new to its user, and not their first."""

    def __init__(self, sequences: Sequence[np.ndarray]) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.items = np.concatenate(sequences)
        self.is_target = np.zeros(len(self.items), bool)
        for start, sequence in zip(self.starts, sequences, strict=True):
            self.is_target[start + np.unique(sequence, return_index=True)[1]] = True
        self.is_target[self.starts] = False
        self.target_count = int(self.is_target.sum())

    def cut_windows(self, length: int, random: np.random.Generator) -> np.ndarray:
        """Rows of (the sequence's start, the window's start, its end), which hold every input once.

        A long sequence is cut at a random offset, so an item has other predecessors in view in each epoch.
        """
        found = []
        offsets = random.integers(1, length + 1, len(self.starts)).tolist()
        for start, inputs, offset in zip(self.starts.tolist(), (self.lengths - 1).tolist(), offsets, strict=True):
            cuts = [0, *(range(offset, inputs, length) if inputs > length else ()), inputs]
            found += [(start, start + begin, start + end) for begin, end in pairwise(cuts) if end > begin]
        return np.array(found)

    def make_batch(self, windows: np.ndarray) -> SequenceBatch:
        starts, begins, ends = windows.T[:, :, None]
        places = begins + np.arange((ends - begins).max())
        real = places < ends
        places = np.minimum(places, ends - 1)
        asked = np.flatnonzero(real & self.is_target[places + 1])
        return SequenceBatch(self.items[places], asked, places.ravel()[asked] + 1, starts[asked // places.shape[1], 0])


@dataclass(frozen=True)
class ValidationSplit:
    training: PackedSequences
    histories: list[np.ndarray]
    """What each validation user did before their target."""
    targets: np.ndarray


def hold_out_validation(sequences: Sequence[np.ndarray], random: np.random.Generator) -> ValidationSplit:
    """Hold out the last target of a sample of users. The others' latest interactions are worth more as training."""
    whole = PackedSequences(sequences)
    places = np.maximum.reduceat(np.where(whole.is_target, np.arange(len(whole.items)), 0), whole.starts)
    most = min(math.ceil(VALIDATION_SHARE * whole.target_count), MAX_VALIDATION_USERS)
    users = np.sort(random.permutation(np.flatnonzero(places))[:most])
    kept = list(sequences)
    for user in users:
        kept[user] = whole.items[whole.starts[user] : places[user]].copy()
    return ValidationSplit(PackedSequences(kept), [kept[user] for user in users], whole.items[places[users]])


def group_by_length(lengths: np.ndarray, positions: int) -> list[np.ndarray]:
    """Group indexes so that like lengths go together, and a padded group has about this many positions."""
    order = np.argsort(-lengths, kind="stable")
    groups, start = [], 0
    while start < len(order):
        size = max(round(positions / lengths[order[start]]), 1)
        groups.append(order[start : start + size])
        start += size
    return groups


def pad_sequences(histories: Sequence[np.ndarray]) -> np.ndarray:
    table = np.zeros((len(histories), max(map(len, histories))), np.int64)
    for row, history in zip(table, histories, strict=True):
        row[: len(history)] = history
    return table
