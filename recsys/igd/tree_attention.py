"""Tree attention: running a language model on many branches of many prompts in one forward pass.

A *forest* has a tree of tokens for each prompt. Each token has a *slot*, which is its number in the
forest. A pass concatenates all its new tokens, so the linear layers see no padding, and only
attention groups them by tree. Each layer keeps all slots' keys and values in one cache, where a
token attends to its ancestors. So a prompt is read once, and nothing is ever copied for a branch or
reordered for a beam.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from ...core.neural.sparse_logits import compute_logits_at, restrict_logits

ATTENTION_IMPLEMENTATION = "recgraph_forest"

SlotPath = tuple[int, ...]
"""The slots from a tree's root down to a token, whose own slot is the last."""


class TokenForest:
    """A forest that runs the model on each whole branch every time: slow, but right for any model.

    Slots are numbered in the order in which they are added, and must be computed in that order.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._tokens: list[int] = []

    def __len__(self) -> int:
        return len(self._tokens)

    def add_token(self, token: int) -> int:
        """Add a token, and return its slot."""
        self._tokens.append(token)
        return len(self._tokens) - 1

    def compute_logits(self, trees: Sequence[Sequence[SlotPath]], slots: Sequence[int]) -> torch.Tensor:
        """Run the model on the tokens that were added since the last call.

        Args:
            trees: For each tree with new slots, the paths of those slots.
            slots: The new slots whose next-token logits are wanted.

        Returns:
            Float32 logits, (len(slots), vocabulary).
        """
        paths = {path[-1]: path for path in chain.from_iterable(trees)}
        logits: dict[int, torch.Tensor] = {}
        # Latest first, since the pass over a path also gives the logits of the ancestors on it.
        for last_slot in reversed(slots):
            if last_slot in logits:
                continue
            path = paths[last_slot]
            tokens = [self._tokens[slot] for slot in path]
            positions = [position for position, slot in enumerate(path) if slot in slots]
            path_logits = compute_logits_at(self._model, [tokens], [positions])
            for position, position_logits in zip(positions, path_logits, strict=True):
                logits[path[position]] = position_logits
        return torch.stack([logits[slot] for slot in slots])


class CachedTokenForest(TokenForest):
    """A forest that computes each token once. `select_forest_class` prepares a model for it."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._kv_caches: list[torch.Tensor] = []
        """For each layer, the slots' keys and values: (capacity, kv_heads, key size + value size)."""

    def compute_logits(self, trees: Sequence[Sequence[SlotPath]], slots: Sequence[int]) -> torch.Tensor:
        """Run one pass over all the new tokens, and return the logits, (len(slots), vocabulary)."""
        device = self._model.device
        first_new_slot = trees[0][0][-1]
        depths = [len(path) - 1 for path in chain.from_iterable(trees)]
        with restrict_logits(self._model, torch.tensor(slots, device=device) - first_new_slot):
            output = self._model(
                input_ids=torch.tensor([self._tokens[first_new_slot:]], device=device),
                position_ids=torch.tensor([depths], device=device),
                use_cache=False,
                forest_pass=_ForestPass(trees, self._kv_caches, device),
            )
        return output.logits[0].float()


class _ForestPass:
    """The attention layout of one forward pass. The model's layers call `attend` in turn.

    Attention is batched by tree. A tree's queries are its new tokens, and its keys are all the slots
    on their paths. Both are padded to the largest number that any tree has.
    """

    def __init__(self, trees: Sequence[Sequence[SlotPath]], kv_caches: list[torch.Tensor], device: Any) -> None:
        self._kv_caches = kv_caches
        self._layer = 0
        first_new_slot = trees[0][0][-1]
        last_new_slot = trees[-1][-1][-1]
        self._new_slots = slice(first_new_slot, last_new_slot + 1)

        # For each tree, its distinct slots, and each path entry's column among them.
        tree_keys = []
        for tree in trees:
            path_entries = np.fromiter(chain.from_iterable(tree), np.int64)
            tree_keys.append(np.unique(path_entries, return_inverse=True))
        max_queries = max(map(len, trees))
        max_keys = max(len(slots) for slots, _ in tree_keys)

        query_indices = np.zeros((len(trees), max_queries), np.int64)  # among the pass's tokens
        is_real_query = np.zeros((len(trees), max_queries), bool)
        key_slots = np.zeros((len(trees), max_keys), np.int64)
        # How far back each key lies for each query, from 1 for itself, or 0 if it is no ancestor.
        distances = np.zeros((len(trees), max_queries, max_keys), np.int32)
        for index, (tree, (slots, key_columns)) in enumerate(zip(trees, tree_keys, strict=True)):
            query_count = len(tree)
            query_indices[index, :query_count] = [path[-1] - first_new_slot for path in tree]
            is_real_query[index, :query_count] = True
            key_slots[index, : len(slots)] = slots
            path_lengths = np.array([len(path) for path in tree])
            query_rows = np.repeat(np.arange(query_count), path_lengths)
            path_stops = np.repeat(np.cumsum(path_lengths), path_lengths)
            distances[index, query_rows, key_columns] = path_stops - np.arange(len(key_columns))
            distances[index, query_count:, 0] = 1  # a padding query that saw nothing would give NaN

        self._query_indices = torch.from_numpy(query_indices.ravel()).to(device)
        self._key_slots = torch.from_numpy(key_slots.ravel()).to(device)
        self._real_queries = torch.from_numpy(np.flatnonzero(is_real_query)).to(device)
        self._distances = torch.from_numpy(distances).to(device)
        self._masks: dict[tuple[int, int | None], torch.Tensor] = {}

    def attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float | None,
        window: int | None,
    ) -> torch.Tensor:
        """Compute the next layer's attention, in which each new token sees its ancestors and itself.

        Args:
            query: (1, heads, new tokens, head_size).
            key: (1, kv_heads, new tokens, head_size).
            value: (1, kv_heads, new tokens, value size).
            scale: The factor on the attention logits. None is 1 / sqrt(head_size).
            window: The layer's sliding window, or None if it has none.

        Returns:
            (1, new tokens, heads, value size).
        """
        trees, max_queries, max_keys = self._distances.shape
        heads = query.shape[1]
        _, kv_heads, _, head_size = key.shape
        group_size = heads // kv_heads

        kv_cache = self._update_kv_cache(torch.cat([key[0], value[0]], dim=2).transpose(0, 1))
        keys_and_values = kv_cache.index_select(0, self._key_slots)
        keys_and_values = keys_and_values.view(trees, max_keys, kv_heads, -1).transpose(1, 2)
        keys = keys_and_values[..., :head_size]
        values = keys_and_values[..., head_size:]

        # The heads that share a key head go in as more queries, so that keys need no copy for each.
        queries = query[0].transpose(0, 1).index_select(0, self._query_indices)
        queries = queries.view(trees, max_queries, kv_heads, group_size, head_size).transpose(1, 2)
        queries = queries.reshape(trees, kv_heads, max_queries * group_size, head_size)

        mask = self._get_mask(group_size, window, query.dtype)
        output = torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
        output = output.view(trees, kv_heads, max_queries, group_size, -1).transpose(1, 2)
        output = output.reshape(trees * max_queries, heads, -1)
        return output.index_select(0, self._real_queries)[None]

    def _get_mask(self, group_size: int, window: int | None, dtype: torch.dtype) -> torch.Tensor:
        """Return the cached additive mask, (trees, 1, max_queries * group_size, max_keys)."""
        if (group_size, window) not in self._masks:
            max_distance = window or self._distances.shape[2]
            is_hidden = (self._distances == 0) | (self._distances > max_distance)
            mask = torch.zeros_like(is_hidden, dtype=dtype).masked_fill(is_hidden, -torch.inf)
            self._masks[group_size, window] = mask.repeat_interleave(group_size, dim=1)[:, None]
        return self._masks[group_size, window]

    def _update_kv_cache(self, new_entries: torch.Tensor) -> torch.Tensor:
        """Store the new keys and values, return this layer's cache, and go to the next layer."""
        if self._layer == len(self._kv_caches):
            self._kv_caches.append(new_entries[:0])
        cache = self._kv_caches[self._layer]
        if len(cache) < self._new_slots.stop:
            grown = new_entries.new_empty((2 * self._new_slots.stop, *new_entries.shape[1:]))
            grown[: self._new_slots.start] = cache[: self._new_slots.start]
            cache = grown
            self._kv_caches[self._layer] = cache
        cache[self._new_slots] = new_entries
        self._layer += 1
        return cache


def _forest_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    """Hand a layer's attention to the current `_ForestPass`, in the form that transformers calls."""
    has_softcap_or_sinks = any(options.get(name) is not None for name in ("softcap", "s_aux"))
    if "forest_pass" not in options or has_softcap_or_sinks:
        raise NotImplementedError
    scale = options.get("scaling")
    window = options.get("sliding_window")
    return options["forest_pass"].attend(query, key, value, scale, window), None


AttentionInterface.register(ATTENTION_IMPLEMENTATION, _forest_attention)


@torch.inference_mode()
def select_forest_class(model: Any) -> type[TokenForest]:
    """Return the fastest forest class that suits the model, and set the model's attention to match.

    That is `CachedTokenForest` if it reproduces the model's own output on a small test tree. It
    doesn't for recurrent and convolution layers, ALiBi and some older classes, which go by a token's
    place in the input.
    """
    original_implementation = model.config._attn_implementation
    expected = _run_test_tree(TokenForest(model))
    try:
        model.set_attn_implementation(ATTENTION_IMPLEMENTATION)
        actual = _run_test_tree(CachedTokenForest(model))
        tolerance = 1e-4 if model.dtype == torch.float32 else 0.2
        if (actual - expected).abs().mean() < tolerance:
            return CachedTokenForest
    except (NotImplementedError, TypeError):
        pass
    model.set_attn_implementation(original_implementation)
    return TokenForest


def _run_test_tree(forest: TokenForest) -> torch.Tensor:
    """Return log-probabilities, (3, vocabulary), for a forked tree that takes two passes."""
    for token in range(10, 15):
        forest.add_token(token)
    forked_tree = [(0,), (0, 1), (0, 1, 2), (0, 3), (0, 3, 4)]
    first_pass = forest.compute_logits([forked_tree], [2, 4])
    slot = forest.add_token(15)
    second_pass = forest.compute_logits([[(0, 1, 2, slot)]], [slot])
    return torch.cat([first_pass, second_pass]).log_softmax(1)
