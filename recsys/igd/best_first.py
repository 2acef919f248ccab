"""Best-first search: exact if it runs to its end, and quick if a budget stops it.

Scores only fall along a path, so an item whose prefix is worse than the k-th finished item is out. Among the others,
the search reads on where the prefix's score plus a guess at the rest is highest.
"""

import math
from itertools import chain, islice

import numpy as np

from ..retrieval.topk import top_k_rows
from .batched_search import DecodingState, ScoredRows, TrieSearch
from .settings import Decoding
from .trie import ROOT

TOKENS_PER_ROUND = 32
"""Tokens in one round, for ten items."""
MAX_TOKENS_PER_ROUND = 512
MAX_FORCED_PATH_LENGTH = 4
"""The most of one run of only children in a round: the rest is wasted if the model doubts the title by then."""


def best_first_search(reading: DecodingState, k: int, settings: Decoding, guide: np.ndarray) -> TrieSearch:
    """`guide` is a guess at each node's score. It orders the work, and is no part of any result."""
    items = _Items(reading, settings, guide)
    budget = math.inf if settings.decoder == "exact" else settings.budget * max(k, 10) / 10
    width = max(TOKENS_PER_ROUND, min(3 * k, MAX_TOKENS_PER_ROUND // 2)) * (2 if settings.decoder == "exact" else 1)
    nodes, spent = [ROOT] if len(reading.allowed_rows) else [], 0
    while nodes:
        yield nodes
        for node in nodes:
            items.advance(node)
        spent += len(nodes)
        if spent >= budget or k >= len(reading.allowed_rows):
            items.settle(k)
        nodes = items.next_nodes(k, width)
    return items.found(k)


def exhaustive_search(reading: DecodingState, settings: Decoding) -> TrieSearch:
    """All the allowed items, which needs no guess."""
    return best_first_search(
        reading, len(reading.allowed_rows), settings, np.broadcast_to(0.0, len(reading.trie.token))
    )


class _Items:
    """For each allowed item, the deepest node of its title that has a score, and that score."""

    def __init__(self, reading: DecodingState, settings: Decoding, guide: np.ndarray) -> None:
        self._reading, self._alpha, self._guide = reading, settings.alpha, guide
        trie, rows = reading.trie, reading.allowed_rows
        self._leaves, self._divisors = trie.leaves[rows], trie.title_lengths[rows] ** settings.penalty
        self._whole = guide[self._leaves]
        self._nodes, self._scores = np.full(len(rows), ROOT), np.zeros(len(rows))
        self._open, self._settled = np.ones(len(rows), bool), False

    def advance(self, node: int) -> None:
        reading = self._reading
        children, under = reading.trie.children(node), reading.subtree_slice(node)
        sizes = reading.subtree_sizes(children)
        self._scores[under] += np.repeat(reading.child_scores(node, self._alpha), sizes)
        self._nodes[under] = np.repeat(np.arange(children.start, children.stop), sizes)

    def settle(self, k: int) -> None:
        """From now on only the k items that look best are read, and to their ends."""
        if not self._settled:
            self._open = np.isin(np.arange(len(self._open)), top_k_rows(self._guesses(), self._open, k))
            self._settled = True

    def next_nodes(self, k: int, width: int) -> list[int]:
        bounds, finished = self._scores / self._divisors, self._nodes == self._leaves
        self._open &= bounds >= (np.partition(bounds[finished], -k)[-k] if finished.sum() >= k else -np.inf)
        if not len(places := np.flatnonzero(self._open & ~finished)):
            return []
        if self._settled:
            paths = (self._reading.trie.title_path(row)[:-1] for row in self._reading.allowed_rows[places])
            rests = (path[path >= node].tolist() for path, node in zip(paths, self._nodes[places], strict=True))
            return list(dict.fromkeys(chain.from_iterable(rests)))[:MAX_TOKENS_PER_ROUND]
        starts = np.flatnonzero(np.diff(self._nodes[places], prepend=-1))  # a node's items are neighbours
        promise = np.maximum.reduceat(self._guesses()[places], starts)
        frontier = self._nodes[places[starts[top_k_rows(promise, np.ones(len(promise), bool), width)]]]
        return list(
            islice(
                chain.from_iterable(
                    self._reading.forced_path(node, MAX_FORCED_PATH_LENGTH) for node in frontier.tolist()
                ),
                width,
            )
        )

    def _guesses(self) -> np.ndarray:
        return (self._scores + self._whole - self._guide[self._nodes]) / self._divisors

    def found(self, k: int) -> ScoredRows:
        scores = self._scores / self._divisors
        return [
            (int(self._reading.allowed_rows[at]), float(scores[at]))
            for at in top_k_rows(scores, self._nodes == self._leaves, k)
        ]
