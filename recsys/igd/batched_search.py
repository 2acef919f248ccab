"""One user's decoding state, and the loop that runs many searches with shared forward passes.

To *expand* a trie node is to run the model on its prefix, which gives the log-probabilities of its
children. A search never calls the model: it yields the nodes that it needs expanded.
"""

from collections.abc import Generator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch

from ...core.errors import RecgraphError
from .tree_attention import SlotPath, TokenForest
from .trie import ROOT, Trie

ScoredRows = list[tuple[int, float]]
"""Catalogue rows and their scores, best first."""
TrieSearch = Generator[list[int], None, ScoredRows]
"""A search, which yields nodes to expand, parents first, and resumes once they are expanded."""


class DecodingState:
    """One user's view of the trie: the allowed items, and the model's output so far."""

    def __init__(self, trie: Trie, prompt: Sequence[int], allowed: np.ndarray) -> None:
        """`prompt` is token ids, and `allowed` is a boolean mask over the catalogue's rows."""
        self.trie = trie
        self.prompt = prompt
        is_allowed = allowed[trie.rows]
        self.allowed_rows = trie.rows[is_allowed]
        """The allowed rows, in the trie's order."""
        self._allowed_before = np.concatenate([[0], np.cumsum(is_allowed)])
        """For each index of `trie.rows`, how many of the rows before it are allowed."""
        self.log_probs: dict[int, np.ndarray] = {}
        """Each expanded node's children's log-probabilities, normalised over the vocabulary."""
        self.slot_paths: dict[int, SlotPath] = {}
        """For each expanded node, the forest's slots that hold the prompt and the node's prefix."""

    def subtree_slice(self, node: int) -> slice:
        """Return the slice of `allowed_rows` that lies under the node."""
        start = self._allowed_before[self.trie.low[node]]
        stop = self._allowed_before[self.trie.high[node]]
        return slice(start, stop)

    def subtree_sizes(self, nodes: slice | np.ndarray) -> np.ndarray:
        """Return how many allowed items each node has under it."""
        starts = self._allowed_before[self.trie.low[nodes]]
        stops = self._allowed_before[self.trie.high[nodes]]
        return stops - starts

    def child_scores(self, node: int, alpha: float) -> np.ndarray:
        """Return what each child of an expanded node adds to a score: (1 - alpha * g) * log p.

        g is the child's information gain, min-max scaled among its siblings.
        """
        scaled_gains = self.trie.scale[self.trie.children(node)].astype(float)
        return (1 - alpha * scaled_gains) * self.log_probs[node]

    def forced_path(self, node: int, max_length: int) -> list[int]:
        """Return the node, and the chain below it that all its allowed items pass through.

        These need no decision, so one pass can expand them all. A leaf is never included.
        """
        subtree = self.subtree_slice(node)
        # The rows are sorted by their tokens, so what the first and the last share, all share.
        first_path = self.trie.title_path(self.allowed_rows[subtree.start]).tolist()
        last_path = self.trie.title_path(self.allowed_rows[subtree.stop - 1]).tolist()
        depth = first_path.index(node)
        pairs = zip(first_path[depth:-1], last_path[depth:], strict=False)
        shared_nodes = [first for first, last in pairs if first == last]
        return shared_nodes[:max_length]


def run_searches(forest: TokenForest, searches: Sequence[tuple[DecodingState, TrieSearch]]) -> list[ScoredRows]:
    """Run the searches side by side, with one forward pass a round, and return their results.

    Searches may share a state. A node that one of them has expanded then costs the others nothing.

    Raises:
        RecgraphError: The model gave a log-probability that is not finite.
    """
    results: dict[int, ScoredRows] = {}
    while len(results) < len(searches):
        requested: dict[DecodingState, dict[int, None]] = {}  # the inner dicts are ordered sets
        for index, (state, search) in enumerate(searches):
            if index in results:
                continue
            try:
                nodes = _next_unexpanded_nodes(state, search)
            except StopIteration as stop:
                results[index] = stop.value
            else:
                requested.setdefault(state, {}).update(dict.fromkeys(nodes))
        if requested:
            _expand_nodes(forest, {state: list(nodes) for state, nodes in requested.items()})
    return [results[index] for index in range(len(searches))]


def _next_unexpanded_nodes(state: DecodingState, search: TrieSearch) -> list[int]:
    """Resume the search until it asks for new nodes, or ends and raises StopIteration."""
    while True:
        nodes = [node for node in next(search) if node not in state.log_probs]
        if nodes:
            return nodes


def _expand_nodes(forest: TokenForest, requested: dict[DecodingState, list[int]]) -> None:
    """Run one forward pass, and store the requested nodes' log-probabilities in their states."""
    trees = []
    expansions = []
    for state, nodes in requested.items():
        trees.append(_add_to_forest(forest, state, nodes))
        expansions += [(state, node) for node in nodes]
    last_slots = [state.slot_paths[node][-1] for state, node in expansions]
    logits = forest.compute_logits(trees, last_slots)  # (expansions, vocabulary)

    child_tokens = [state.trie.token[state.trie.children(node)] for state, node in expansions]
    child_counts = [len(tokens) for tokens in child_tokens]
    logit_rows = np.repeat(np.arange(len(expansions)), child_counts)
    indices = torch.from_numpy(np.stack([logit_rows, np.concatenate(child_tokens)]))
    rows, columns = indices.to(logits.device)

    # Log-softmax at the children only, and in place: a second table this large costs more than the
    # arithmetic. So the children's logits must be taken before `exp_` overwrites them.
    logits -= logits.amax(1, keepdim=True)
    child_logits = logits[rows, columns]
    log_normalizers = logits.exp_().sum(1).log()
    log_probs = (child_logits - log_normalizers[rows]).cpu().numpy()
    if not np.isfinite(log_probs).all():
        raise RecgraphError(
            "The tuned model gives some titles a score that is not finite, "
            "so its weights are damaged or overflow. Tune it again, with a lower learning rate."
        )

    spans = pairwise(accumulate(child_counts, initial=0))
    for (state, node), (start, stop) in zip(expansions, spans, strict=True):
        state.log_probs[node] = log_probs[start:stop]


def _add_to_forest(forest: TokenForest, state: DecodingState, nodes: list[int]) -> list[SlotPath]:
    """Add the nodes' tokens, or for the root the whole prompt, and return the new slots' paths."""
    trie = state.trie
    new_paths = []
    for node in nodes:
        if node == ROOT:
            path: SlotPath = ()
            tokens = state.prompt
        else:
            path = state.slot_paths[trie.parent[node]]
            tokens = [int(trie.token[node])]
        for token in tokens:
            path = (*path, forest.add_token(token))
            new_paths.append(path)
        state.slot_paths[node] = path
    return new_paths
