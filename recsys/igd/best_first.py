"""Best-first search of the trie: exact if it runs to its end, and fast if a budget stops it.

Scores only fall along a path, so an item whose prefix is worse than the k-th finished item is pruned.
Among the others, the search expands those whose prefix's score, plus a heuristic estimate for the
rest of the title, is highest. The k-th best of those estimates is a first threshold: a prefix below
it will probably be pruned, so it waits until the true threshold is known.
"""

import math

import numpy as np

from ..retrieval.topk import top_k_rows
from .batched_search import DecodingState, ScoredRows, TrieSearch
from .settings import Decoding
from .trie import ROOT

TOKENS_PER_ROUND = 32
"""How many nodes one round expands, for ten items."""
MAX_TOKENS_PER_ROUND = 512
MAX_FORCED_PATH_LENGTH = 16
"""The limit in one round."""


def best_first_search(
    state: DecodingState, k: int, settings: Decoding, heuristic: np.ndarray, is_well_tuned: bool = False
) -> TrieSearch:
    """Search for the user's `k` best items.

    `heuristic`, (nodes,), estimates the score of each node's prefix. It orders the work, and is no
    part of any returned score. If the model `is_well_tuned`, the estimates are good enough for fewer, wider rounds.
    """
    frontier = _Frontier(state, settings, heuristic)
    round_size = max(TOKENS_PER_ROUND, min(3 * k, MAX_TOKENS_PER_ROUND // 2))
    if settings.decoder == "exact" or is_well_tuned:
        round_size *= 2
    budget = math.inf if settings.decoder == "exact" else settings.budget * max(k, 10) / 10

    expanded_count = 0
    nodes = [ROOT] if len(state.allowed_rows) else []
    while nodes:
        yield nodes
        frontier.advance(nodes)
        expanded_count += len(nodes)
        if expanded_count >= budget or k >= len(state.allowed_rows):
            frontier.commit_to_best(k)
        nodes = frontier.select_next_nodes(k, round_size)
    return frontier.get_best_finished(k)


def exhaustive_search(state: DecodingState, settings: Decoding) -> TrieSearch:
    """Score all the allowed items, which needs no heuristic."""
    no_heuristic = np.broadcast_to(0.0, len(state.trie.token))
    return best_first_search(state, len(state.allowed_rows), settings, no_heuristic)


class _Frontier:
    """For each allowed item, the deepest node of its title that has a score, and that score.

    The per-item arrays are in the order of `state.allowed_rows`.
    """

    def __init__(self, state: DecodingState, settings: Decoding, heuristic: np.ndarray) -> None:
        self._state = state
        self._alpha = settings.alpha
        self._heuristic = heuristic
        rows = state.allowed_rows
        self._leaves = state.trie.leaves[rows]
        self._length_divisors = state.trie.title_lengths[rows] ** settings.penalty
        self._leaf_heuristics = heuristic[self._leaves]
        self._nodes = np.full(len(rows), ROOT)
        self._scores = np.zeros(len(rows))
        self._is_candidate = np.ones(len(rows), bool)
        self._is_committed = False

    def advance(self, nodes: list[int]) -> None:
        """Move the items under newly expanded nodes down to their children, and add the scores. Parents come first."""
        state = self._state
        for node in nodes:
            children = state.trie.children(node)
            subtree = state.subtree_slice(node)
            if children.stop - children.start == 1:  # most nodes, and alpha plays no part in them
                self._scores[subtree] += state.log_probs[node][0]
                self._nodes[subtree] = children.start
                continue
            sizes = state.subtree_sizes(children)
            self._scores[subtree] += state.child_scores(node, self._alpha).repeat(sizes)
            self._nodes[subtree] = np.arange(children.start, children.stop).repeat(sizes)

    def commit_to_best(self, k: int) -> None:
        """Drop all but the `k` items that look best, which are then expanded to their ends."""
        if self._is_committed:
            return
        best = top_k_rows(self._estimate_final_scores(), self._is_candidate, k)
        self._is_candidate = np.isin(np.arange(len(self._is_candidate)), best)
        self._is_committed = True

    def select_next_nodes(self, k: int, round_size: int) -> list[int]:
        """Prune the items that can't reach the top `k`, and return the nodes to expand, if any."""
        upper_bounds = self._scores / self._length_divisors
        is_finished = self._nodes == self._leaves
        kth_score = -np.inf
        if is_finished.sum() >= k:
            kth_score = np.partition(upper_bounds[is_finished], -k)[-k]
        self._is_candidate &= upper_bounds >= kth_score

        unfinished = np.flatnonzero(self._is_candidate & ~is_finished)
        if not len(unfinished):
            return []
        if self._is_committed:
            return self._collect_remaining_nodes(unfinished)[:MAX_TOKENS_PER_ROUND]
        return self._select_promising_nodes(unfinished, k, round_size)

    def get_best_finished(self, k: int) -> ScoredRows:
        """Return the `k` best of the items whose whole title has been scored."""
        scores = self._scores / self._length_divisors
        best = top_k_rows(scores, self._nodes == self._leaves, k)
        return [(int(self._state.allowed_rows[item]), float(scores[item])) for item in best]

    def _collect_remaining_nodes(self, items: np.ndarray) -> list[int]:
        """Return the nodes that are left to expand in these items' titles, without repeats."""
        nodes = []
        for row, current_node in zip(self._state.allowed_rows[items], self._nodes[items], strict=True):
            path = self._state.trie.title_path(row)[:-1]
            nodes += path[path >= current_node].tolist()  # node numbers grow with depth
        return list(dict.fromkeys(nodes))

    def _select_promising_nodes(self, items: np.ndarray, k: int, round_size: int) -> list[int]:
        """Return the nodes of those items that can beat the k-th best estimate, best first, with their forced paths."""
        estimates = self._estimate_final_scores()
        threshold = np.partition(estimates[self._is_candidate], -k)[-k]
        # The least that an item's prefix may score, before its length is divided out.
        floors = threshold * self._length_divisors[items]
        is_open = self._scores[items] / self._length_divisors[items] >= threshold
        items, floors = items[is_open], floors[is_open]

        # The items at one node are adjacent, and the best of their estimates is the node's.
        item_nodes = self._nodes[items]
        group_starts = np.flatnonzero(np.diff(item_nodes, prepend=-1))
        node_estimates = np.maximum.reduceat(estimates[items], group_starts)
        margins = np.maximum.reduceat(self._scores[items] - floors, group_starts)
        nodes: list[int] = []
        for group in top_k_rows(node_estimates, np.ones(len(group_starts), bool), round_size):
            nodes += self._follow_forced_path(int(item_nodes[group_starts[group]]), float(margins[group]))
            if len(nodes) >= round_size:
                break
        return nodes

    def _follow_forced_path(self, node: int, margin: float) -> list[int]:
        """Return the node, and as much of the chain below it as is expected to cost less than `margin`."""
        path = self._state.forced_path(node, MAX_FORCED_PATH_LENGTH)
        expected_costs = self._heuristic[node] - self._heuristic[path[1:]]
        return path[: 1 + np.count_nonzero(expected_costs <= margin)]

    def _estimate_final_scores(self) -> np.ndarray:
        """Return each item's score so far plus the heuristic for the rest, normalised for length."""
        rest = np.minimum(self._leaf_heuristics - self._heuristic[self._nodes], 0)
        return (self._scores + rest) / self._length_divisors
