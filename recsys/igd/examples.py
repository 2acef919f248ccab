"""What tuning reads: runs of a user's titles, and the steps that they are dealt into."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from .trie import Trie

_POOL = 50
"""Examples are sorted by length within this many steps: enough to leave little padding, and still a random order."""


class TuningExamples:
    """Each is `items[start:stop]`, and its titles from `first` on are targets."""

    def __init__(self, items: np.ndarray, spans: np.ndarray) -> None:
        """`spans` has a row for each example: where its user begins, its start, its first target and its stop."""
        self.items, self._spans = items, spans
        self.user_start, self.start, self.first_target, self.stop = spans.T

    @classmethod
    def from_sequences(cls, sequences: Sequence[np.ndarray], history: int) -> Self:
        """Every interaction after a user's first is a target once. A run begins with the last title of the one
        before, so a target has from 1 to `history` titles before it."""
        spans, at = [], 0
        for end in np.cumsum([len(own) for own in sequences]).tolist():
            spans += [(at, start, start + 1, min(start + history + 1, end)) for start in range(at, end - 1, history)]
            at = end
        return cls(np.concatenate([np.zeros(0, int), *sequences]), np.array(spans, int).reshape(-1, 4))

    def as_single_targets(self, history: int) -> "TuningExamples":
        """The same targets as the paper has them: one an example, after up to `history` earlier titles."""
        sizes = self.target_counts
        targets = np.repeat(self.first_target - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        users = np.repeat(self.user_start, sizes)
        return TuningExamples(
            self.items, np.column_stack([users, np.maximum(users, targets - history), targets, targets + 1])
        )

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, chosen: np.ndarray | slice) -> "TuningExamples":
        return TuningExamples(self.items, self._spans[chosen])

    @property
    def target_counts(self) -> np.ndarray:
        return self.stop - self.first_target

    def count_tokens(self, trie: Trie) -> np.ndarray:
        spans = zip(self.start.tolist(), self.stop.tolist(), strict=True)
        return np.array([trie.title_lengths[self.items[start:stop]].sum() for start, stop in spans], int)

    def split_validation(self, most: int, random: np.random.Generator) -> tuple["TuningExamples", "TuningExamples"]:
        """Those to train on, and those held out: a twentieth of the targets, or `most` if that is less."""
        order = random.permutation(len(self))
        held = np.searchsorted(np.cumsum(self.target_counts[order]), min(self.target_counts.sum() / 20, most)) + 1
        return self[np.sort(order[held:])], self[order[:held]]

    def shuffle_into_batches(self, tokens: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
        """One epoch, as the examples of each step. A step has about `size` targets, in examples of like length."""
        order = random.permutation(len(self))
        pools = (np.cumsum(self.target_counts[order]) - 1) // (size * _POOL)
        order = order[np.lexsort((tokens[order], pools))]
        steps = np.split(order, np.flatnonzero(np.diff((np.cumsum(self.target_counts[order]) - 1) // size)) + 1)
        return [steps[at] for at in random.permutation(len(steps))]

    def iter_micro_batches(self, trie: Trie, most: int) -> Iterator["TuningExamples"]:
        """Groups that have at most `most` tokens when they are padded, or one example."""
        tokens = self.count_tokens(trie)
        order = np.argsort(-tokens, kind="stable")
        while len(order):
            size = max(most // tokens[order[0]], 1)
            yield self[order[:size]]
            order = order[size:]
