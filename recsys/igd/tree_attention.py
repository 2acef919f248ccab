"""Trees of tokens, one for each prompt, that a language model reads a few branches at a time.

A pass lays all its new tokens end to end, so the linear layers see no padding. Only attention sorts them by tree.
Keys and values go into one pool, and each token attends to the slots of its ancestors: a prompt is read once, and
nothing is ever copied for a branch or reordered for a beam.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from ...core.neural.sparse_logits import compute_logits_at, restrict_logits

ATTENTION_IMPLEMENTATION = "recgraph_forest"


class TokenForest:
    """Slots are numbered in the order in which they are taken, and must be read in that order.

    This class reads every branch whole each time, which is slow, and right for any model.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._tokens: list[int] = []

    def __len__(self) -> int:
        return len(self._tokens)

    def add_token(self, token: int) -> int:
        self._tokens.append(token)
        return len(self._tokens) - 1

    def compute_logits(self, trees: Sequence[Sequence[tuple[int, ...]]], wanted: Sequence[int]) -> torch.Tensor:
        """The logits of what follows each wanted slot.

        Each tree lists its new slots, and gives each as its lineage: the slots from the tree's first to its own.
        """
        lineages = {lineage[-1]: lineage for lineage in chain.from_iterable(trees)}
        logits: dict[int, torch.Tensor] = {}
        for slot in reversed(wanted):
            if slot not in logits:
                places = {own: at for at, own in enumerate(lineages[slot]) if own in wanted}
                tokens = [self._tokens[own] for own in lineages[slot]]
                logits |= zip(places, compute_logits_at(self._model, [tokens], [list(places.values())]), strict=True)
        return torch.stack([logits[slot] for slot in wanted])


class CachedTokenForest(TokenForest):
    """Reads each token once. The model's attention must be set to ATTENTION."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._pools: list[torch.Tensor] = []

    def compute_logits(self, trees: Sequence[Sequence[tuple[int, ...]]], wanted: Sequence[int]) -> torch.Tensor:
        device, first = self._model.device, trees[0][0][-1]
        positions = [len(lineage) - 1 for lineage in chain.from_iterable(trees)]
        with restrict_logits(self._model, torch.tensor(wanted, device=device) - first):
            output = self._model(
                input_ids=torch.tensor([self._tokens[first:]], device=device),
                position_ids=torch.tensor([positions], device=device),
                use_cache=False,
                forest_pass=_Pass(trees, self._pools, device),
            )
        return output.logits[0].float()


class _Pass:
    """One forward pass. Its layers call `attend` in turn."""

    def __init__(self, trees: Sequence[Sequence[tuple[int, ...]]], pools: list[torch.Tensor], device: Any) -> None:
        self._pools, self._layer = pools, 0
        self._new = slice(trees[0][0][-1], trees[-1][-1][-1] + 1)
        lengths = [np.array([len(lineage) for lineage in tree]) for tree in trees]
        found = [np.unique(np.fromiter(chain.from_iterable(tree), np.int64), return_inverse=True) for tree in trees]
        queries = np.zeros((len(trees), max(map(len, trees))), np.int64)
        keys = np.zeros((len(trees), max(len(slots) for slots, _ in found)), np.int64)
        # How far back each key lies for each query, from 1 for itself, or 0 if it is no ancestor.
        distances = np.zeros((*queries.shape, keys.shape[1]), np.int32)
        real = np.zeros(queries.shape, bool)
        for at, (tree, sizes, (slots, columns)) in enumerate(zip(trees, lengths, found, strict=True)):
            queries[at, : len(tree)] = [lineage[-1] - self._new.start for lineage in tree]
            keys[at, : len(slots)], real[at, : len(tree)] = slots, True
            back = np.repeat(np.cumsum(sizes), sizes) - np.arange(len(columns))
            distances[at, np.repeat(np.arange(len(tree)), sizes), columns] = back
            distances[at, len(tree) :, 0] = 1  # a padding query that saw nothing would give NaN
        arrays = (queries.ravel(), keys.ravel(), np.flatnonzero(real), distances)
        self._queries, self._keys, self._real, self._distances = (torch.from_numpy(own).to(device) for own in arrays)
        self._masks: dict[tuple[int, int | None], torch.Tensor] = {}

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        """From 1 x heads x tokens x size to 1 x tokens x heads x size."""
        trees, width, depth = self._distances.shape
        heads, shared, size = query.shape[1], key.shape[1], key.shape[3]
        group = heads // shared
        pool = self._stored(torch.cat([key[0], value[0]], dim=2).transpose(0, 1))
        seen = pool.index_select(0, self._keys).view(trees, depth, shared, -1).transpose(1, 2)
        # The heads that share a key go in as more queries, so that keys need no copy for each.
        asked = query[0].transpose(0, 1).index_select(0, self._queries).view(trees, width, shared, group, size)
        asked = asked.transpose(1, 2).reshape(trees, shared, width * group, size)
        if (group, window) not in self._masks:
            hidden = (self._distances == 0) | (self._distances > (window or depth))
            mask = torch.zeros_like(hidden, dtype=query.dtype).masked_fill(hidden, -torch.inf)
            self._masks[group, window] = mask.repeat_interleave(group, dim=1)[:, None]
        mixed = torch.nn.functional.scaled_dot_product_attention(
            asked, seen[..., :size], seen[..., size:], self._masks[group, window], scale=scale
        )
        mixed = mixed.view(trees, shared, width, group, -1).transpose(1, 2).reshape(trees * width, heads, -1)
        return mixed.index_select(0, self._real)[None]

    def _stored(self, new: torch.Tensor) -> torch.Tensor:
        """This layer's pool, with the new keys and values in it."""
        if self._layer == len(self._pools):
            self._pools.append(new[:0])
        if len(pool := self._pools[self._layer]) < self._new.stop:
            self._pools[self._layer] = new.new_empty((2 * self._new.stop, *new.shape[1:]))
            self._pools[self._layer][: self._new.start] = pool[: self._new.start]
        pool = self._pools[self._layer]
        pool[self._new] = new
        self._layer += 1
        return pool


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    if "forest_pass" not in options or any(options.get(name) is not None for name in ("softcap", "s_aux")):
        raise NotImplementedError
    return options["forest_pass"].attend(query, key, value, options.get("scaling"), options.get("sliding_window")), None


AttentionInterface.register(ATTENTION_IMPLEMENTATION, _attention)


@torch.inference_mode()
def select_forest_class(model: Any) -> type[TokenForest]:
    """Ready the model for CachedForest, if that gives the model's own logits for a trial tree.

    Recurrent and convolution layers, ALiBi and some older classes go by a token's place in the input instead.
    """
    own = model.config._attn_implementation
    expected = _trial(TokenForest(model))
    try:
        model.set_attn_implementation(ATTENTION_IMPLEMENTATION)
        if (_trial(CachedTokenForest(model)) - expected).abs().mean() < (1e-4 if model.dtype == torch.float32 else 0.2):
            return CachedTokenForest
    except (NotImplementedError, TypeError):
        pass
    model.set_attn_implementation(own)
    return TokenForest


def _trial(forest: TokenForest) -> torch.Tensor:
    lineages = [(0,), (0, 1), (0, 1, 2), (0, 3), (0, 3, 4), (0, 1, 2, 5)]
    for token in range(10, 15):
        forest.add_token(token)
    first = forest.compute_logits([lineages[:5]], [2, 4])
    last = forest.compute_logits([[lineages[5]]], [forest.add_token(15)])
    return torch.cat([first, last]).log_softmax(1)
