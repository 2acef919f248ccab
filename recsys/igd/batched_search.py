"""What the model has read for one user, and the loop that reads for many users' searches at once."""

from collections.abc import Generator, Sequence

import numpy as np
import torch

from ...core.errors import RecgraphError
from .tree_attention import TokenForest
from .trie import ROOT, Trie

ScoredRows = list[tuple[int, float]]
"""Catalogue rows and their scores, best first."""
TrieSearch = Generator[list[int], None, ScoredRows]
"""It yields the nodes that it needs read, each after its parent, and goes on once they are."""


class DecodingState:
    """One user's part of the trie: which items are allowed, and the model's odds below each node read so far."""

    def __init__(self, trie: Trie, prompt: Sequence[int], allowed: np.ndarray) -> None:
        self.trie, self.prompt = trie, prompt
        kept = allowed[trie.rows]
        self.allowed_rows = trie.rows[kept]
        """The allowed rows, in the trie's order."""
        self._before = np.concatenate([[0], np.cumsum(kept)])
        self.log_probs: dict[int, np.ndarray] = {}
        """For each node that has been read, those of its children, over the whole vocabulary."""
        self.slot_paths: dict[int, tuple[int, ...]] = {}

    def subtree_slice(self, node: int) -> slice:
        """The node's part of `rows`."""
        return slice(self._before[self.trie.low[node]], self._before[self.trie.high[node]])

    def subtree_sizes(self, nodes: slice | np.ndarray) -> np.ndarray:
        """How many allowed items each node has under it."""
        return self._before[self.trie.high[nodes]] - self._before[self.trie.low[nodes]]

    def child_scores(self, node: int, alpha: float) -> np.ndarray:
        """What each child adds to a score: (1 - alpha * g) * log p."""
        return (1 - alpha * self.trie.scale[self.trie.children(node)].astype(float)) * self.log_probs[node]

    def forced_path(self, node: int, most: int) -> list[int]:
        """The node, and those below it that need no decision, since all its allowed items are under them."""
        part = self.subtree_slice(node)
        first, last = (
            self.trie.title_path(self.allowed_rows[part.start]).tolist(),
            self.trie.title_path(self.allowed_rows[part.stop - 1]).tolist(),
        )
        depth = first.index(node)
        return [own for own, other in zip(first[depth:-1], last[depth:], strict=False) if own == other][:most]


def run_searches(forest: TokenForest, searches: Sequence[tuple[DecodingState, TrieSearch]]) -> list[ScoredRows]:
    """Run the searches side by side, with one pass of the model for a round of all. They may share readings."""
    found: dict[int, ScoredRows] = {}
    while len(found) < len(searches):
        needed: dict[DecodingState, dict[int, None]] = {}
        for number, (reading, search) in enumerate(searches):
            while number not in found:
                try:
                    nodes = [node for node in next(search) if node not in reading.log_probs]
                except StopIteration as end:
                    found[number] = end.value
                    break
                if nodes:
                    needed.setdefault(reading, {}).update(dict.fromkeys(nodes))
                    break
        if needed:
            _read(forest, {reading: list(nodes) for reading, nodes in needed.items()})
    return [found[number] for number in range(len(searches))]


def _read(forest: TokenForest, needed: dict[DecodingState, list[int]]) -> None:
    trees = [_planted(forest, reading, nodes) for reading, nodes in needed.items()]
    each = [(reading, node) for reading, nodes in needed.items() for node in nodes]
    logits = forest.compute_logits(trees, [reading.slot_paths[node][-1] for reading, node in each])
    children = [reading.trie.token[reading.trie.children(node)] for reading, node in each]
    sizes = [len(tokens) for tokens in children]
    cells = torch.from_numpy(np.stack([np.repeat(np.arange(len(each)), sizes), np.concatenate(children)]))
    logits -= logits.amax(1, keepdim=True)  # in place: a second table this large costs more than the arithmetic
    rows, columns = cells.to(logits.device)
    log_probs = (logits[rows, columns] - logits.exp_().sum(1).log()[rows]).cpu().numpy()
    if not np.isfinite(log_probs).all():
        raise RecgraphError(
            "The tuned model gives some titles a score that is not finite, so its weights are damaged or overflow. "
            "Tune it again, with a lower learning rate."
        )
    for (reading, node), own in zip(each, np.split(log_probs, np.cumsum(sizes)[:-1]), strict=True):
        reading.log_probs[node] = own


def _planted(forest: TokenForest, reading: DecodingState, nodes: list[int]) -> list[tuple[int, ...]]:
    """The lineages of the nodes' tokens. The root stands for the whole prompt."""
    trie, tree = reading.trie, []
    for node in nodes:
        lineage = () if node == ROOT else reading.slot_paths[trie.parent[node]]
        for token in reading.prompt if node == ROOT else [int(trie.token[node])]:
            lineage = (*lineage, forest.add_token(token))
            tree.append(lineage)
        reading.slot_paths[node] = lineage
    return tree
