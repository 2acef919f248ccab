"""Tuning examples, which are spans of users' sequences, and their grouping into batches."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from .trie import Trie

_STEPS_PER_SORT_POOL = 50
"""Examples are sorted by length within this many steps: little padding, and still a random order."""


class TuningExamples:
    """A set of examples. Each is `items[start:stop]`, whose titles from `first_target` on are targets.

    Attributes:
        items: (interactions,) all users' sequences of catalogue rows, concatenated.
        user_start: (examples,) where the sequence of each example's user starts in `items`.
        start: (examples,) where each example starts in `items`.
        first_target: (examples,) the index of its first target.
        stop: (examples,) the index after its last target.
    """

    def __init__(self, items: np.ndarray, spans: np.ndarray) -> None:
        """`spans` is (examples, 4), with the columns `user_start`, `start`, `first_target`, `stop`."""
        self.items = items
        self._spans = spans
        self.user_start, self.start, self.first_target, self.stop = spans.T

    @classmethod
    def from_sequences(cls, sequences: Sequence[np.ndarray], history: int) -> Self:
        """Build packed examples, in which every interaction after a user's first is a target once.

        An example begins with the last title of the one before, so a target has from 1 to `history`
        titles before it.
        """
        spans = []
        user_start = 0
        for sequence in sequences:
            user_stop = user_start + len(sequence)
            for start in range(user_start, user_stop - 1, history):
                stop = min(start + history + 1, user_stop)
                spans.append((user_start, start, start + 1, stop))
            user_start = user_stop
        items = np.concatenate([np.zeros(0, int), *sequences])
        return cls(items, np.array(spans, int).reshape(-1, 4))

    def as_single_targets(self, history: int) -> "TuningExamples":
        """Return the paper's layout: one target an example, after up to `history` titles."""
        counts = self.target_counts
        earlier_targets = np.cumsum(counts) - counts
        # This concatenates range(first_target, stop) over the examples.
        targets = np.repeat(self.first_target - earlier_targets, counts) + np.arange(counts.sum())
        user_starts = np.repeat(self.user_start, counts)
        starts = np.maximum(user_starts, targets - history)
        return TuningExamples(self.items, np.column_stack([user_starts, starts, targets, targets + 1]))

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, indices: np.ndarray | slice) -> "TuningExamples":
        return TuningExamples(self.items, self._spans[indices])

    @property
    def target_counts(self) -> np.ndarray:
        """The number of targets in each example, (examples,)."""
        return self.stop - self.first_target

    def count_tokens(self, trie: Trie) -> np.ndarray:
        """Return the number of title tokens in each example, (examples,)."""
        spans = zip(self.start.tolist(), self.stop.tolist(), strict=True)
        counts = [trie.title_lengths[self.items[start:stop]].sum() for start, stop in spans]
        return np.array(counts, int)

    def split_validation(self, max_targets: int, rng: np.random.Generator) -> tuple["TuningExamples", "TuningExamples"]:
        """Return the training examples and the validation examples.

        Validation gets a twentieth of the targets, or `max_targets` if that is less, rounded up to
        whole examples.
        """
        order = rng.permutation(len(self))
        validation_targets = min(self.target_counts.sum() / 20, max_targets)
        validation_size = np.searchsorted(np.cumsum(self.target_counts[order]), validation_targets) + 1
        return self[np.sort(order[validation_size:])], self[order[:validation_size]]

    def shuffle_into_batches(
        self, token_counts: np.ndarray, batch_size: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Return one epoch, as the indices of each step's examples.

        A step has about `batch_size` targets, in examples of similar length. `token_counts` is the
        result of `count_tokens`.
        """
        order = rng.permutation(len(self))
        pool_numbers = (np.cumsum(self.target_counts[order]) - 1) // (batch_size * _STEPS_PER_SORT_POOL)
        order = order[np.lexsort((token_counts[order], pool_numbers))]
        batch_numbers = (np.cumsum(self.target_counts[order]) - 1) // batch_size
        batches = np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1)
        return [batches[index] for index in rng.permutation(len(batches))]

    def iter_micro_batches(self, trie: Trie, max_tokens: int) -> Iterator["TuningExamples"]:
        """Yield groups of at most `max_tokens` tokens once padded, or else of a single example."""
        token_counts = self.count_tokens(trie)
        remaining = np.argsort(-token_counts, kind="stable")
        while len(remaining):
            longest = token_counts[remaining[0]]
            size = max(max_tokens // longest, 1)
            yield self[remaining[:size]]
            remaining = remaining[size:]
