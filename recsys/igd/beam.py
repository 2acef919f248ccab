"""Beam search as the paper runs it: transformers' `generate`, with its default rule for stopping."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from .batched_search import DecodingState, ScoredRows, TrieSearch
from .settings import Decoding
from .trie import ROOT


def beam_search(state: DecodingState, k: int, settings: Decoding, lookahead: int) -> TrieSearch:
    """Search for the user's `k` best items with at least `k` beams.

    `lookahead` is how many nodes of each beam's forced path one pass expands. More saves passes,
    and is wasted on a beam that is then dropped. It changes no result.
    """
    trie = state.trie
    beam_count = max(settings.beams, k)
    beams: dict[int, float] = {ROOT: 0.0}  # the score of each unfinished prefix, by node
    finished: list[tuple[int, float]] = []  # leaves and their length-normalised scores, best first
    for length in count(1):
        if not beams.keys() <= state.log_probs.keys():
            yield _collect_forced_paths(state, beams, lookahead)

        children = np.concatenate([np.arange(trie.first_child[node], trie.first_child[node + 1]) for node in beams])
        scores = np.concatenate([score + state.child_scores(node, settings.alpha) for node, score in beams.items()])
        allowed = np.flatnonzero(state.subtree_sizes(children))
        candidates = allowed[np.argsort(-scores[allowed], kind="stable")][: 2 * beam_count]
        candidate_nodes = children[candidates]
        is_leaf = trie.first_child[candidate_nodes] == trie.first_child[candidate_nodes + 1]
        length_divisor = length**settings.penalty

        # A title that ends counts only if it is among the best `beam_count` of this step.
        for index in candidates[:beam_count][is_leaf[:beam_count]]:
            finished.append((children[index], scores[index] / length_divisor))
        finished = sorted(finished, key=lambda leaf_and_score: -leaf_and_score[1])[:beam_count]
        score_to_beat = finished[-1][1] if len(finished) == beam_count else -np.inf

        continuing = candidates[~is_leaf][:beam_count]
        if not len(continuing) or scores[continuing[0]] / length_divisor <= score_to_beat:
            break
        if not settings.penalty:
            # Scores then only fall, so a beam that is already too low can change nothing.
            continuing = continuing[scores[continuing] > score_to_beat]
        beams = {int(children[index]): scores[index] for index in continuing}

    results: ScoredRows = []
    for leaf, score in finished:
        # Items with the same title share a leaf.
        results += [(int(row), float(score)) for row in state.allowed_rows[state.subtree_slice(leaf)]]
    return results[:k]


def _collect_forced_paths(state: DecodingState, beams: Iterable[int], lookahead: int) -> list[int]:
    """Return the nodes to expand: each beam's own, and the start of its forced path."""
    nodes = []
    for node in beams:
        if node == ROOT:
            nodes.append(ROOT)
        else:
            nodes += state.forced_path(node, lookahead)
    return nodes
