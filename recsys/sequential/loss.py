"""The next-item loss: cross-entropy over a user's unseen items, or over a sample of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .batches import PackedSequences, SequenceBatch
from .network import SequenceNetwork

MAX_CHUNK_LOGITS = {"cpu": 2**20, "accelerator": 2**26}
"""How many logits exist at a time. On a CPU they should fit in its cache."""
MIN_CHUNK_TARGETS = 64
MAX_SEEN_ITEMS = 1024
"""How many of a user's latest items are masked, which bounds the cost of a very long history."""
MASKED_LOGIT = -1e9
"""A logit whose probability is zero. Minus infinity would give NaN when multiplied by zero."""


class ChunkedCrossEntropy(torch.autograd.Function):
    """The summed cross-entropy of the logits `states @ vectors.T + bias`, with seen items masked.

    The logits are by far the largest tensor of a step. Their gradient is the softmax minus one at
    the target, so each chunk is turned into its gradient in place and used at once. Nothing of their
    size is kept for the backward pass.
    """

    @staticmethod
    def forward(
        context: Any,
        states: Tensor,
        vectors: Tensor,
        bias: Tensor,
        targets: Tensor,
        get_seen_columns: Callable[[slice], Tensor],
        chunk_size: int,
    ) -> Tensor:
        """Return the scalar loss, and save its gradients for `backward`.

        Args:
            context: Autograd's context.
            states: (targets, width) the user's state before each target.
            vectors: (columns, width) the output embeddings.
            bias: (columns,) each column's bias.
            targets: (targets,) each target's column.
            get_seen_columns: Gives the columns to mask for a slice of the targets, as (slice, any).
            chunk_size: How many targets' logits are computed at a time.
        """
        states_gradient = torch.empty_like(states)
        vectors_gradient = torch.zeros_like(vectors)
        bias_gradient = torch.zeros_like(bias)
        buffer = states.new_empty(min(chunk_size, len(states)), len(bias))
        loss = states.new_zeros(())
        for start in range(0, len(states), chunk_size):
            chunk = slice(start, start + chunk_size)
            chunk_states = states[chunk]
            chunk_targets = targets[chunk, None]
            logits = torch.addmm(bias, chunk_states, vectors.T, out=buffer[: len(chunk_states)])
            logits.scatter_(1, get_seen_columns(chunk), MASKED_LOGIT)
            # In place on a CPU only: accelerators reuse memory anyway.
            probs = torch.softmax(logits, 1, out=logits if logits.is_cpu else None)
            target_probs = probs.gather(1, chunk_targets)
            loss -= target_probs.clamp(min=torch.finfo(target_probs.dtype).tiny).log().sum()
            logits_gradient = probs.scatter_(1, chunk_targets, target_probs - 1)
            torch.mm(logits_gradient, vectors, out=states_gradient[chunk])
            vectors_gradient.addmm_(logits_gradient.T, chunk_states)
            bias_gradient += logits_gradient.sum(0)
        context.save_for_backward(states_gradient, vectors_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Return the saved gradients of `states`, `vectors` and `bias`, scaled by the loss's gradient."""
        gradients = [gradient * output_gradients[0] for gradient in context.saved_tensors]
        return *gradients, None, None, None


class NextItemLoss:
    """Softmax cross-entropy over unseen items: all of them, or a sample if `negatives` is above 0.

    A seen item is never recommended, so the model spends nothing on learning to push it down.
    """

    def __init__(self, network: SequenceNetwork, sequences: PackedSequences, negatives: int) -> None:
        self._network = network
        self._items = sequences.items
        self._negatives = negatives
        counts = np.bincount(sequences.items[sequences.is_target], minlength=len(network.bias))
        self._target_shares = counts / counts.sum()

    def __call__(self, states: Tensor, batch: SequenceBatch, rng: np.random.Generator) -> Tensor:
        """Return the batch's summed loss, given the state before each target, (targets, width)."""
        device = states.device
        targets = self._items[batch.target_indices]
        if self._negatives:
            vectors, bias, item_columns = self._sample_items(targets, rng)
        else:
            vectors, bias = self._network.vectors, self._network.bias
            item_columns = np.arange(len(bias))

        def get_seen_columns(chunk: slice) -> Tensor:
            target_indices = batch.target_indices[chunk, None]
            sequence_starts = batch.sequence_starts[chunk, None]
            lookback = min((target_indices - sequence_starts).max(), MAX_SEEN_ITEMS)
            earlier_indices = target_indices - np.arange(1, lookback + 1)
            # A shorter history is padded with repeats of its first item.
            seen_items = self._items.take(np.maximum(earlier_indices, sequence_starts, out=earlier_indices))
            if self._negatives:
                seen_items = item_columns.take(seen_items)
            return torch.from_numpy(seen_items).to(device)

        max_logits = MAX_CHUNK_LOGITS.get(device.type, MAX_CHUNK_LOGITS["accelerator"])
        chunk_size = max(max_logits // len(bias), MIN_CHUNK_TARGETS)
        target_columns = torch.from_numpy(item_columns[targets]).to(device)
        return ChunkedCrossEntropy.apply(states, vectors, bias, target_columns, get_seen_columns, chunk_size)

    def _sample_items(self, targets: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, Tensor, np.ndarray]:
        """Sample the batch's targets plus uniform draws (mixed negative sampling, Yang et al., 2020).

        Each logit is lowered by the log of the item's probability of being in the sample: the logQ
        correction.

        Returns:
            The vectors, (1 + sampled items, width), their biases, and each item's logit column,
            (items,). Column 0 is masked, and stands for all the items outside the sample.
        """
        item_count = len(self._target_shares)
        vectors = self._network.vectors
        sample = np.union1d(targets, rng.integers(item_count, size=self._negatives))

        prob_not_target = (1 - self._target_shares[sample]) ** len(targets)
        prob_not_drawn = (1 - 1 / item_count) ** self._negatives
        log_q = np.log1p(-(prob_not_target * prob_not_drawn)).astype(np.float32)
        correction = torch.from_numpy(log_q).to(vectors.device)

        sampled_items = torch.from_numpy(sample).to(vectors.device)
        bias = self._network.bias.index_select(0, sampled_items) - correction
        sampled_vectors = functional.pad(functional.embedding(sampled_items, vectors), (0, 0, 1, 0))
        item_columns = np.zeros(item_count, np.int64)
        item_columns[sample] = np.arange(1, len(sample) + 1)
        return sampled_vectors, functional.pad(bias, (1, 0), value=MASKED_LOGIT), item_columns
