"""The rows of the D3 and IGD papers: each interaction after a user's first, with the items just before it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

HISTORY = 10
"""A row keeps this many earlier items."""


class Row(NamedTuple):
    user: str | None
    history: tuple[str, ...]
    target: str


def joined(rows: Iterable[Row]) -> tuple[list[tuple[str | None, list[str]]], int]:
    """The users and sequences that give these rows, and how many rows with a longer history follow from no other.

    A row extends a sequence of its user that ends with its history. Where rows name no user, two people with the same
    history can be swapped, which gives the same rows. A row that comes before the one it follows waits for it.
    """
    found: list[tuple[str | None, list[str]]] = []
    ending: defaultdict[tuple[str | None, tuple[str, ...]], list[list[str]]] = defaultdict(list)
    early: defaultdict[tuple[str | None, tuple[str, ...]], deque[str]] = defaultdict(deque)

    def extend(user: str | None, sequence: list[str], target: str) -> None:
        sequence.append(target)
        while targets := early.get(key := (user, tuple(sequence[-HISTORY:]))):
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
