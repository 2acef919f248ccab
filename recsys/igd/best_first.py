"""Best-first search: exact if it runs to its end, and quick if a budget stops it.

Scores only fall along a path, so an item whose prefix is worse than the k-th finished item is out. Among the others,
the search reads on where the prefix's score plus a guess at the rest is highest.
"""

import math

import numpy as np

from ..search import best
from .reading import Found, Reading, Search
from .settings import Decoding
from .trie import ROOT

WIDTH = 32
"""Tokens in one round, for ten items."""
RUN = 4
"""The most of one run of only children in a round: the rest is wasted if the model doubts the title by then."""


def best_first(reading: Reading, k: int, settings: Decoding, guide: np.ndarray) -> Search:
    """`guide` is a guess at each node's score. It orders the work, and is no part of any result."""
    items = _Items(reading, settings, guide)
    budget = math.inf if settings.decoder == "exact" else settings.budget
    width = max(WIDTH, min(3 * k, 512)) * (2 if settings.decoder == "exact" else 1)
    nodes, spent = [ROOT], 0
    while nodes:
        yield nodes
        for node in nodes:
            items.advance(node)
        spent += len(nodes)
        nodes = items.next_nodes(k, width, finishing=spent >= budget or k >= len(reading.rows))
    return items.found(k)


class _Items:
    """For each allowed item, the deepest node of its title that has a score, and that score."""

    def __init__(self, reading: Reading, settings: Decoding, guide: np.ndarray) -> None:
        self._reading, self._alpha, self._guide = reading, settings.alpha, guide
        trie, rows = reading.trie, reading.rows
        self._leaves, self._divisors = trie.leaves[rows], trie.lengths[rows] ** settings.penalty
        self._whole = guide[self._leaves]
        self._nodes, self._scores = np.full(len(rows), ROOT), np.zeros(len(rows))

    def advance(self, node: int) -> None:
        reading = self._reading
        children, under = reading.trie.children(node), reading.under(node)
        sizes = reading.sizes(children)
        self._scores[under] += np.repeat(reading.steps(node, self._alpha), sizes)
        self._nodes[under] = np.repeat(np.arange(children.start, children.stop), sizes)

    def next_nodes(self, k: int, width: int, finishing: bool) -> list[int]:
        """Once the search is finishing, only the k items that look best go on."""
        bounds, finished = self._scores / self._divisors, self._nodes == self._leaves
        floor = np.partition(bounds[finished], -k)[-k] if finished.sum() >= k else -np.inf
        guesses = (self._scores + self._whole - self._guide[self._nodes]) / self._divisors
        hopeful = ~finished & (bounds >= floor)
        if finishing:
            hopeful &= np.isin(np.arange(len(hopeful)), best(guesses, hopeful | finished, k))
        if not len(places := np.flatnonzero(hopeful)):
            return []
        frontier, starts = np.unique(self._nodes[places], return_index=True)
        order = np.argsort(starts)
        promise = np.maximum.reduceat(guesses[places], starts[order])
        nodes: list[int] = []
        for node in frontier[order][best(promise, np.ones(len(promise), bool), width)].tolist():
            nodes += self._reading.run(node, RUN)
            if len(nodes) >= width:
                break
        return nodes[:width]

    def found(self, k: int) -> Found:
        scores = self._scores / self._divisors
        return [(int(self._reading.rows[at]), float(scores[at])) for at in best(scores, self._nodes == self._leaves, k)]
