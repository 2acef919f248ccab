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


@dataclass(frozen=True, eq=False)
class Trie:
    """Nodes are numbered level by level, so siblings are neighbours. A node is a prefix, and stands for its last
    token. Every title ends with a marker, so none is a prefix of another; equal titles share a leaf."""

    tokenizer: str
    """The fingerprint of the speller that it was built with."""

    # For each node
    token: np.ndarray
    parent: np.ndarray
    first_child: np.ndarray
    """A node's children run from its entry to the next node's."""
    low: np.ndarray
    high: np.ndarray
    """The items under a node are `rows[low:high]`."""
    mass: np.ndarray
    """The sum of p over those items, where p is an item's share of the training targets."""
    entropy: np.ndarray
    """The sum of -p ln p over them."""
    gain: np.ndarray
    """The parent's entropy less the node's."""
    scale: np.ndarray
    """The gain, min-max scaled among siblings."""
    zero_gain: np.ndarray
    """Whether the node is an only child."""

    levels: np.ndarray
    """The first node of each depth, and the number of nodes."""
    rows: np.ndarray
    """The catalogue's rows that are in the trie, in the order of their tokens. Of equal titles, the likelier first."""
    starts: np.ndarray
    """Where each catalogue row begins in the next two."""
    tokens: np.ndarray
    paths: np.ndarray
    """The node of each of those tokens, or -1 for an item that is left out."""

    @classmethod
    def build(cls, speller: TitleTokenizer, titles: Sequence[str], counts: np.ndarray) -> Self:
        """An item whose count is 0 is left out."""
        return cls(speller.fingerprint, **build_trie_arrays(*speller.encode_titles(titles), counts))

    @classmethod
    def load_or_build(cls, folder: Path, speller: TitleTokenizer, titles: Sequence[str], counts: np.ndarray) -> Self:
        """The same, built once and stored."""
        digest = hashlib.sha256("\0".join(titles).encode())
        digest.update(counts.astype("<f8").tobytes())
        recipe = {"tokenizer": speller.fingerprint, "items": digest.hexdigest()[:16], "longest": str(MAX_TITLE_TOKENS)}
        return cls(
            speller.fingerprint,
            **load_or_build(folder, "trie", recipe, lambda: build_trie_arrays(*speller.encode_titles(titles), counts)),
        )

    def title_tokens(self, row: int) -> np.ndarray:
        return self.tokens[self.starts[row] : self.starts[row + 1]]

    def title_path(self, row: int) -> np.ndarray:
        return self.paths[self.starts[row] : self.starts[row + 1]]

    def children(self, node: int) -> slice:
        return slice(self.first_child[node], self.first_child[node + 1])

    @cached_property
    def title_lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def leaves(self) -> np.ndarray:
        """Each catalogue row's last node, or -1."""
        return self.paths[self.starts[1:] - 1]

    @property
    def collision_count(self) -> int:
        """How many items share their title with another."""
        leaves = self.leaves[self.rows]
        return int((self.high[leaves] - self.low[leaves] > 1).sum())

    @property
    def zero_gain_share(self) -> float:
        """Among the tokens of all its titles."""
        return float(self.zero_gain[self.paths[self.paths >= 0]].mean())

    def sum_along_paths(self, steps: np.ndarray) -> np.ndarray:
        """For each node, the sum of `steps` on the way down to it."""
        total = np.zeros(len(steps), np.float32)
        for start, stop in pairwise(self.levels[1:]):
            total[start:stop] = total[self.parent[start:stop]] + steps[start:stop]
        return total


def count_targets(sequences: Sequence[np.ndarray], items: int, smoothing: float) -> np.ndarray:
    """How often each item follows another, plus the smoothing."""
    return np.bincount(np.concatenate([np.zeros(0, int), *(own[1:] for own in sequences)]), minlength=items) + smoothing


def build_trie_arrays(tokens: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> Arrays:
    """A trie's arrays, from spelled titles. All the titles go down one level at a time."""
    members = np.flatnonzero(counts > 0)
    if not len(members):
        raise RecgraphError("No item has been a target, so the trie would be empty. Use a smoothing above 0.")
    shares, width = counts / counts.sum(), int(tokens.max()) + 1
    surprise, paths = entr(shares), np.full(len(tokens), -1, np.int32)
    root = {"token": 0, "parent": -1, "low": 0, "high": len(members), "mass": 1, "entropy": surprise.sum()}
    root |= {"gain": 0, "scale": 0, "zero_gain": False}
    levels = [_narrowed({name: np.array([value]) for name, value in root.items()})]
    rows, nodes, bounds, entropy = members, np.zeros(len(members), np.int64), [0, 1], np.array([surprise.sum()])
    while len(rows):
        places = starts[rows] + len(levels) - 1
        keys, nodes, sizes = np.unique(nodes * width + tokens[places], return_inverse=True, return_counts=True)
        parent, token = np.divmod(keys, width)
        _, eldest, family, siblings = np.unique(parent, return_index=True, return_inverse=True, return_counts=True)
        earlier = np.cumsum(sizes) - sizes
        low = levels[-1]["low"][parent] + earlier - earlier[eldest][family]
        above, entropy = entropy[parent], np.bincount(nodes, surprise[rows])
        gain = np.where(siblings[family] == 1, 0, above - entropy)
        level = {"token": token, "parent": parent + bounds[-2], "low": low, "high": low + sizes}
        level |= {"mass": np.bincount(nodes, shares[rows]), "entropy": entropy, "gain": gain}
        level |= {"scale": _scaled(gain, eldest, family), "zero_gain": siblings[family] == 1}
        levels.append(_narrowed(level))
        paths[places] = nodes + bounds[-1]
        bounds.append(bounds[-1] + len(keys))
        goes_on = places + 1 < starts[rows + 1]
        rows, nodes = rows[goes_on], nodes[goes_on]
    arrays = {name: np.concatenate([level.pop(name) for level in levels]) for name in root}
    first_child = np.searchsorted(arrays["parent"], np.arange(bounds[-1] + 1, dtype=np.int32)).astype(np.int32)
    order = np.lexsort((-counts[members], arrays["low"][paths[starts[members + 1] - 1]]))
    by_title = {"rows": members[order], "starts": starts, "tokens": tokens, "paths": paths}
    return arrays | by_title | {"first_child": first_child, "levels": np.array(bounds)}


def _scaled(gain: np.ndarray, eldest: np.ndarray, family: np.ndarray) -> np.ndarray:
    """0 where siblings gain the same. Sums in another order differ in their last bits, which must not become 1."""
    least, most = np.minimum.reduceat(gain, eldest)[family], np.maximum.reduceat(gain, eldest)[family]
    return np.divide(gain - least, most - least, out=np.zeros(len(gain)), where=most - least > 1e-12 * most)


def _narrowed(level: Arrays) -> Arrays:
    dtypes = {"i": np.int32, "f": np.float32, "b": np.bool_}
    fractions = ("mass", "entropy", "gain", "scale")
    return {name: own.astype(dtypes["f" if name in fractions else own.dtype.kind]) for name, own in level.items()}
