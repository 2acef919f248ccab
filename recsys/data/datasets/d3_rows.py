"""Converts between users' sequences and the rows of the D3 and IGD papers.

Each interaction after a user's first is one row's target, with the items just before it as history.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

HISTORY_WINDOW = 10
"""A row keeps this many earlier items."""

_HistoryKey = tuple[str | None, tuple[str, ...]]
"""A user and a history."""


class SequenceRow(NamedTuple):
    """A target item's id, after the ids of its history. `user` is None if the file names none."""

    user: str | None
    history: tuple[str, ...]
    target: str


def split_by_time(interactions: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Split the targets 8:1:1 by time into "train", "valid" and "test".

    As in the authors' files, equal times keep their order within a user, and users keep the order
    in which they first appear.

    Returns:
        The interactions, grouped by user and oldest first, with a column `earlier` that says how
        many of those before one are its history; and each part's targets, as positions among them.
    """
    position = pl.int_range(pl.len(), dtype=pl.UInt32)
    history_length = position.over("first").clip(upper_bound=HISTORY_WINDOW)
    ordered = (
        interactions.with_columns(first=position)
        .with_columns(pl.col("first").min().over("user"))  # where the user first appears
        .sort("first", "time", maintain_order=True)
        .with_columns(earlier=history_length)
        .drop("first")
    )
    rows = ordered.select("time", "earlier", at=position).filter(pl.col("earlier") > 0)
    targets = rows.sort("time", maintain_order=True)["at"]
    valid_start = len(targets) * 8 // 10
    test_start = len(targets) * 9 // 10
    return ordered, {
        "train": targets[:valid_start],
        "valid": targets[valid_start:test_start],
        "test": targets[test_start:],
    }


def rebuild_sequences(
    rows: Iterable[SequenceRow],
) -> tuple[list[tuple[str | None, list[str]]], int]:
    """Recover the sequences that give these rows.

    A row extends a sequence of its user that ends with its history. A row that comes before the one
    it follows waits for it. Where rows name no user, two people with the same history can be
    swapped, which gives the same rows.

    Returns:
        Each sequence with its user, and the number of loose rows: those that start a sequence
        although their history has several items, since they follow from no other row.
    """
    sequences: list[tuple[str | None, list[str]]] = []
    sequences_by_ending: defaultdict[_HistoryKey, list[list[str]]] = defaultdict(list)
    waiting_targets: defaultdict[_HistoryKey, deque[str]] = defaultdict(deque)

    def extend(user: str | None, sequence: list[str], target: str) -> None:
        """Append the target, and then any targets that were waiting for it."""
        while True:
            sequence.append(target)
            ending = (user, tuple(sequence[-HISTORY_WINDOW:]))
            targets = waiting_targets.get(ending)
            if not targets:
                break
            target = targets.popleft()
        sequences_by_ending[ending].append(sequence)

    def start(user: str | None, history: tuple[str, ...], target: str) -> None:
        sequence = list(history)
        sequences.append((user, sequence))
        extend(user, sequence, target)

    for user, history, target in rows:
        if len(history) == 1:
            start(user, history, target)
        elif candidates := sequences_by_ending.get((user, history)):
            extend(user, candidates.pop(), target)
            if not candidates:
                del sequences_by_ending[user, history]
        else:
            waiting_targets[user, history].append(target)

    # The rows that still wait are loose. The shortest histories go first, as others may follow them.
    complete_count = len(sequences)
    for user, history in sorted(waiting_targets, key=lambda key: len(key[1])):
        targets = waiting_targets[user, history]
        while targets:
            start(user, history, targets.popleft())
    return sequences, len(sequences) - complete_count
