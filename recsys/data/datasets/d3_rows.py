"""The rows of the D3 and IGD papers: each interaction after a user's first, with the items just before it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

HISTORY_WINDOW = 10
"""A row keeps this many earlier items."""


class SequenceRow(NamedTuple):
    user: str | None
    history: tuple[str, ...]
    target: str


def split_by_time(interactions: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Each user's interactions together, oldest first; and where among them each part's targets are, split 8:1:1.

    The column `earlier` says how many of the interactions before one are its history. As in the authors' files, equal
    times keep their order within a user, and users keep the order in which they first appear.
    """
    position = pl.int_range(pl.len(), dtype=pl.UInt32)
    events = interactions.with_columns(first=position).with_columns(pl.col("first").min().over("user"))
    events = events.sort("first", "time", maintain_order=True)
    events = events.with_columns(earlier=position.over("first").clip(upper_bound=HISTORY_WINDOW)).drop("first")
    rows = events.select("time", "earlier", at=position).filter(pl.col("earlier") > 0)
    targets = rows.sort("time", maintain_order=True)["at"]
    valid, test = len(targets) * 8 // 10, len(targets) * 9 // 10
    return events, {"train": targets[:valid], "valid": targets[valid:test], "test": targets[test:]}


def rebuild_sequences(rows: Iterable[SequenceRow]) -> tuple[list[tuple[str | None, list[str]]], int]:
    """The users and sequences that give these rows, and how many rows with a longer history follow from no other.

    A row extends a sequence of its user that ends with its history. Where rows name no user, two people with the same
    history can be swapped, which gives the same rows. A row that comes before the one it follows waits for it.
    """
    found: list[tuple[str | None, list[str]]] = []
    ending: defaultdict[tuple[str | None, tuple[str, ...]], list[list[str]]] = defaultdict(list)
    early: defaultdict[tuple[str | None, tuple[str, ...]], deque[str]] = defaultdict(deque)

    def extend(user: str | None, sequence: list[str], target: str) -> None:
        sequence.append(target)
        while targets := early.get(key := (user, tuple(sequence[-HISTORY_WINDOW:]))):
            sequence.append(targets.popleft())
        ending[key].append(sequence)

    def start(user: str | None, history: tuple[str, ...], target: str) -> None:
        found.append((user, sequence := list(history)))
        extend(user, sequence, target)

    for user, history, target in rows:
        if len(history) == 1:
            start(user, history, target)
        elif waiting := ending.get((user, history)):
            extend(user, waiting.pop(), target)
            if not waiting:
                del ending[user, history]
        else:
            early[user, history].append(target)
    whole = len(found)
    for user, history in sorted(early, key=lambda key: len(key[1])):
        while targets := early[user, history]:
            start(user, history, targets.popleft())
    return found, len(found) - whole
