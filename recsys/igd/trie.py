"""The trie of a catalogue's titles, in flat arrays, with each token's information gain."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import entr

from ...core.errors import RecgraphError
from ..index_store import Arrays, load_or_build
from .tokenizer import MAX_TITLE_TOKENS, TitleTokenizer

ROOT = 0
_NODE_DTYPES = {
    "token": np.int32,
    "parent": np.int32,
    "low": np.int32,
    "high": np.int32,
    "mass": np.float32,
    "entropy": np.float32,
    "gain": np.float32,
    "scale": np.float32,
    "zero_gain": np.bool_,
}
"""The arrays of `Trie` that have one entry for each node, and their stored types."""


@dataclass(frozen=True, eq=False)
class Trie:
    """A prefix tree of tokenised titles.

    A node is a prefix, and stands for its last token. Nodes are numbered level by level, so siblings
    are adjacent. Every title ends with an end token, so none is a prefix of another. Equal titles
    share a leaf.
    """

    tokenizer: str
    """The fingerprint of the tokenizer that it was built with."""

    token: np.ndarray
    """(nodes,): the node's last token."""
    parent: np.ndarray
    """(nodes,): the node's parent, or -1 for the root."""
    first_child: np.ndarray
    """(nodes + 1,): a node's children run from its entry up to the next node's."""
    low: np.ndarray
    high: np.ndarray
    """(nodes,) each: the items under a node are `rows[low:high]`."""
    mass: np.ndarray
    """(nodes,): the sum of p over the items under the node, where p is an item's share of targets."""
    entropy: np.ndarray
    """(nodes,): the sum of -p ln p over the items under the node."""
    gain: np.ndarray
    """(nodes,): the information gain, which is the parent's entropy minus the node's."""
    scale: np.ndarray
    """(nodes,): the gain, min-max scaled among siblings."""
    zero_gain: np.ndarray
    """(nodes,): whether the node is an only child."""

    levels: np.ndarray
    """(depths + 1,): the first node of each depth, and then the number of nodes."""
    rows: np.ndarray
    """The catalogue rows in the trie, sorted by their tokens, and then by falling count."""
    starts: np.ndarray
    """(catalogue rows + 1,): where each row's title begins in `tokens` and `paths`."""
    tokens: np.ndarray
    """(title tokens,): the tokens of all the catalogue's titles, concatenated."""
    paths: np.ndarray
    """(title tokens,): the node of each token in `tokens`, or -1 for an item that is left out."""

    @classmethod
    def build(cls, tokenizer: TitleTokenizer, titles: Sequence[str], counts: np.ndarray) -> Self:
        """Build the titles' trie, weighted by `counts`. An item whose count is 0 is left out."""
        tokens, starts = tokenizer.encode_titles(titles)
        return cls(tokenizer.fingerprint, **build_trie_arrays(tokens, starts, counts))

    @classmethod
    def load_or_build(cls, folder: Path, tokenizer: TitleTokenizer, titles: Sequence[str], counts: np.ndarray) -> Self:
        """Load the trie of these titles and counts from `folder`, building it if it is missing."""
        digest = hashlib.sha256("\0".join(titles).encode())
        digest.update(counts.astype("<f8").tobytes())
        recipe = {
            "tokenizer": tokenizer.fingerprint,
            "items": digest.hexdigest()[:16],
            "longest": str(MAX_TITLE_TOKENS),
        }

        def build_arrays() -> Arrays:
            tokens, starts = tokenizer.encode_titles(titles)
            return build_trie_arrays(tokens, starts, counts)

        return cls(tokenizer.fingerprint, **load_or_build(folder, "trie", recipe, build_arrays))

    def title_tokens(self, row: int) -> np.ndarray:
        """Return the tokens of a catalogue row's title, with its end token."""
        return self.tokens[self.starts[row] : self.starts[row + 1]]

    def title_path(self, row: int) -> np.ndarray:
        """Return the node of each token of a catalogue row's title. The root is not included."""
        return self.paths[self.starts[row] : self.starts[row + 1]]

    def children(self, node: int) -> slice:
        """Return the node's children, as a slice of the per-node arrays."""
        return slice(self.first_child[node], self.first_child[node + 1])

    @cached_property
    def title_lengths(self) -> np.ndarray:
        """The number of tokens in each catalogue row's title."""
        return np.diff(self.starts)

    @cached_property
    def leaves(self) -> np.ndarray:
        """Each catalogue row's last node, or -1 if the item is left out."""
        return self.paths[self.starts[1:] - 1]

    @property
    def collision_count(self) -> int:
        """The number of items that share their title with another."""
        leaves = self.leaves[self.rows]
        return int((self.high[leaves] - self.low[leaves] > 1).sum())

    @property
    def zero_gain_share(self) -> float:
        """The share of all the titles' tokens that have no information gain."""
        return float(self.zero_gain[self.paths[self.paths >= 0]].mean())

    def sum_along_paths(self, values: np.ndarray) -> np.ndarray:
        """Return, for each node, the sum of `values`, (nodes,), from below the root down to it."""
        sums = np.zeros(len(values), np.float32)
        for start, stop in pairwise(self.levels[1:]):
            sums[start:stop] = sums[self.parent[start:stop]] + values[start:stop]
        return sums


def count_targets(sequences: Sequence[np.ndarray], item_count: int, smoothing: float) -> np.ndarray:
    """Return how often each item follows another in a sequence, plus `smoothing`, (item_count,)."""
    targets = np.concatenate([np.zeros(0, int), *(sequence[1:] for sequence in sequences)])
    return np.bincount(targets, minlength=item_count) + smoothing


def build_trie_arrays(tokens: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Arrays:
    """Build the arrays of a `Trie`, moving all the titles down one level at a time.

    Args:
        tokens: (title tokens,) all the titles' tokens, concatenated.
        starts: (catalogue rows + 1,) where each title begins in `tokens`.
        counts: (catalogue rows,) each item's weight. An item with 0 is left out.

    Raises:
        RecgraphError: Every count is 0.
    """
    included_rows = np.flatnonzero(counts > 0)
    if not len(included_rows):
        raise RecgraphError("No item has been a target, so the trie would be empty. Use a smoothing above 0.")
    shares = counts / counts.sum()
    item_entropies = entr(shares)
    token_limit = int(tokens.max()) + 1
    paths = np.full(len(tokens), -1, np.int32)

    entropy = np.array([item_entropies.sum()])  # of the last level's nodes, in float64
    root = _make_level(
        token=[0],
        parent=[-1],
        low=[0],
        high=[len(included_rows)],
        mass=[1],
        entropy=entropy,
        gain=[0],
        scale=[0],
        zero_gain=[False],
    )
    levels = [root]
    level_starts = [0, 1]
    # The titles that go deeper, and the node that each has reached, numbered within its level.
    rows = included_rows
    row_nodes = np.zeros(len(rows), np.int64)
    while len(rows):
        # Each distinct pair of a parent and a next token is a node of the new level.
        token_indices = starts[rows] + len(levels) - 1
        keys, row_nodes, sizes = np.unique(
            row_nodes * token_limit + tokens[token_indices], return_inverse=True, return_counts=True
        )
        parent, token = np.divmod(keys, token_limit)

        # A family is the children of one parent. They divide its range of `Trie.rows`, in order.
        _, family_starts, family, family_sizes = np.unique(
            parent, return_index=True, return_inverse=True, return_counts=True
        )
        items_before = np.cumsum(sizes) - sizes
        low = levels[-1]["low"][parent] + items_before - items_before[family_starts][family]

        parent_entropy = entropy[parent]
        entropy = np.bincount(row_nodes, item_entropies[rows])
        is_only_child = family_sizes[family] == 1
        gain = np.where(is_only_child, 0, parent_entropy - entropy)
        level = _make_level(
            token=token,
            parent=parent + level_starts[-2],
            low=low,
            high=low + sizes,
            mass=np.bincount(row_nodes, shares[rows]),
            entropy=entropy,
            gain=gain,
            scale=_scale_among_siblings(gain, family_starts, family),
            zero_gain=is_only_child,
        )
        levels.append(level)
        paths[token_indices] = row_nodes + level_starts[-1]
        level_starts.append(level_starts[-1] + len(keys))

        has_more_tokens = token_indices + 1 < starts[rows + 1]
        rows = rows[has_more_tokens]
        row_nodes = row_nodes[has_more_tokens]

    # Popping frees each level's array as soon as it is copied.
    arrays = {name: np.concatenate([level.pop(name) for level in levels]) for name in _NODE_DTYPES}
    node_count = level_starts[-1]
    first_child = np.searchsorted(arrays["parent"], np.arange(node_count + 1, dtype=np.int32)).astype(np.int32)
    leaves = paths[starts[included_rows + 1] - 1]
    order = np.lexsort((-counts[included_rows], arrays["low"][leaves]))
    return arrays | {
        "rows": included_rows[order],
        "starts": starts,
        "tokens": tokens,
        "paths": paths,
        "first_child": first_child,
        "levels": np.array(level_starts),
    }


def _scale_among_siblings(gain: np.ndarray, family_starts: np.ndarray, family: np.ndarray) -> np.ndarray:
    """Min-max scale the gains within each family of siblings. Where all gain the same, they get 0."""
    lowest = np.minimum.reduceat(gain, family_starts)[family]
    highest = np.maximum.reduceat(gain, family_starts)[family]
    spread = highest - lowest
    # Equal sums taken in another order differ in their last bits, which must not be scaled up to 1.
    is_significant = spread > 1e-12 * highest
    return np.divide(gain - lowest, spread, out=np.zeros(len(gain)), where=is_significant)


def _make_level(**columns: np.ndarray | Sequence[float]) -> Arrays:
    """Return one level's node arrays, converted to their stored types."""
    return {name: np.array(columns[name], dtype) for name, dtype in _NODE_DTYPES.items()}
