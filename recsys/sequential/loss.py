"""The loss: cross-entropy over the items that the user has not yet seen, or over a sample of them."""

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
MAX_SEEN_ITEMS = 1024
"""How far back a user's items are left out of the softmax, which bounds the cost of a very long history."""
MASKED_LOGIT = -1e9
"""A logit whose probability is zero. Minus infinity would make NaN of a product with zero."""


class ChunkedCrossEntropy(torch.autograd.Function):
    """The summed cross-entropy of `states @ table.T`, without the columns that `seen` gives for a slice of rows.

    The logits are by far the largest tensor of a step. Their gradient is the softmax less one at the target, so each
    chunk is turned into its gradient in place and used at once, and nothing of their size is kept for the way back.
    """

    @staticmethod
    def forward(
        context: Any, states: Tensor, table: Tensor, targets: Tensor, seen: Callable[[slice], Tensor], rows: int
    ) -> Tensor:
        to_states, to_table = torch.empty_like(states), torch.zeros_like(table)
        buffer, total = states.new_empty(min(rows, len(states)), len(table)), states.new_zeros(())
        for start in range(0, len(states), rows):
            chunk = slice(start, start + rows)
            own, wanted = states[chunk], targets[chunk, None]
            logits = torch.mm(own, table.T, out=buffer[: len(own)]).scatter_(1, seen(chunk), MASKED_LOGIT)
            chances = torch.softmax(
                logits, 1, out=logits if logits.is_cpu else None
            )  # accelerators reuse memory anyway
            right = chances.gather(1, wanted)
            total -= right.clamp(min=torch.finfo(right.dtype).tiny).log().sum()
            gradient = chances.scatter_(1, wanted, right - 1)
            torch.mm(gradient, table, out=to_states[chunk])
            to_table.addmm_(gradient.T, own)
        context.save_for_backward(to_states, to_table)
        return total

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        to_states, to_table = context.saved_tensors
        return to_states * outer[0], to_table * outer[0], None, None, None


class NextItemLoss:
    """A seen item is never recommended, so the model spends nothing on learning to push it down."""

    def __init__(self, network: SequenceNetwork, sequences: PackedSequences, negatives: int) -> None:
        self._network, self._items, self._negatives = network, sequences.items, negatives
        counts = np.bincount(sequences.items[sequences.is_target], minlength=len(network.bias))
        self._shares = counts / counts.sum()

    def __call__(self, states: Tensor, batch: SequenceBatch, random: np.random.Generator) -> Tensor:
        """The sum over the batch's targets, given the state before each."""
        device, targets = states.device, self._items[batch.target_indices]
        table, columns = self._sample(targets, random) if self._negatives else self._whole()

        def seen(chunk: slice) -> Tensor:
            places, starts = batch.target_indices[chunk, None], batch.sequence_starts[chunk, None]
            earlier = places - np.arange(1, min((places - starts).max(), MAX_SEEN_ITEMS) + 1)
            return torch.from_numpy(columns.take(self._items.take(np.maximum(earlier, starts)))).to(device)

        rows = max(MAX_CHUNK_LOGITS.get(device.type, MAX_CHUNK_LOGITS["accelerator"]) // len(table), 64)
        with_one = functional.pad(states, (0, 1), value=1.0)  # which meets the bias, the table's last column
        return ChunkedCrossEntropy.apply(with_one, table, torch.from_numpy(columns[targets]).to(device), seen, rows)

    def _whole(self) -> tuple[Tensor, np.ndarray]:
        """The table of the items in the softmax, and each item's column among the logits."""
        return torch.column_stack([self._network.vectors, self._network.bias]), np.arange(len(self._shares))

    def _sample(self, targets: np.ndarray, random: np.random.Generator) -> tuple[Tensor, np.ndarray]:
        """The same for the batch's targets and some uniform draws (mixed negative sampling, Yang et al., 2020).

        Each logit is lowered by the log of the item's chance of being in the sample: the logQ correction. Column 0
        stands for all the items outside it.
        """
        items, vectors = len(self._shares), self._network.vectors
        sample = np.union1d(targets, random.integers(items, size=self._negatives))
        missed = (1 - self._shares[sample]) ** len(targets) * (1 - 1 / items) ** self._negatives
        correction = torch.from_numpy(np.log1p(-missed).astype(np.float32)).to(vectors.device)
        chosen = torch.from_numpy(sample).to(vectors.device)
        bias = self._network.bias.index_select(0, chosen) - correction
        table = torch.column_stack([functional.embedding(chosen, vectors), bias])
        outside = functional.pad(table.new_zeros(1, vectors.shape[1]), (0, 1), value=MASKED_LOGIT)
        columns = np.zeros(items, np.int64)
        columns[sample] = np.arange(1, len(sample) + 1)
        return torch.cat([outside, table]), columns
