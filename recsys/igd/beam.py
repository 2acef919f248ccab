"""Beam search as the paper runs it: transformers' `generate`, with its default rule for stopping."""

from itertools import count

import numpy as np

from .batched_search import DecodingState, TrieSearch
from .settings import Decoding
from .trie import ROOT


def beam_search(reading: DecodingState, k: int, settings: Decoding, ahead: int) -> TrieSearch:
    """`ahead` is how much of each beam's run a pass reads. More saves passes, and is wasted on a beam that is then
    dropped. It changes no result."""
    trie, beams = reading.trie, max(settings.beams, k)
    running: dict[int, float] = {ROOT: 0.0}
    finished: list[tuple[int, float]] = []
    for length in count(1):
        if not running.keys() <= reading.log_probs.keys():
            yield [own for node in running for own in ([ROOT] if node == ROOT else reading.forced_path(node, ahead))]
        nodes = np.concatenate([np.arange(trie.first_child[node], trie.first_child[node + 1]) for node in running])
        scores = np.concatenate([score + reading.child_scores(node, settings.alpha) for node, score in running.items()])
        order = np.flatnonzero(reading.subtree_sizes(nodes))
        order = order[np.argsort(-scores[order], kind="stable")][: 2 * beams]
        ends, divisor = trie.first_child[nodes[order]] == trie.first_child[nodes[order] + 1], length**settings.penalty
        # A title that ends counts only if it is among the best `beams` of this step.
        finished += [(nodes[at], scores[at] / divisor) for at in order[:beams][ends[:beams]]]
        finished = sorted(finished, key=lambda own: -own[1])[:beams]
        floor = finished[-1][1] if len(finished) == beams else -np.inf
        going = order[~ends][:beams]
        if not len(going) or scores[going[0]] / divisor <= floor:
            break
        # Without a penalty scores only fall, so a beam under the floor can change nothing.
        running = {int(nodes[at]): scores[at] for at in going if settings.penalty or scores[at] > floor}
    return [
        (int(row), float(score))
        for leaf, score in finished
        for row in reading.allowed_rows[reading.subtree_slice(leaf)]
    ][:k]
