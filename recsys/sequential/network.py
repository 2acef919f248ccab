"""The base class of the sequence networks, whose item embeddings serve for both input and output."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..index_store import Arrays
from .batches import group_by_length, pad_sequences
from .time_gaps import compute_gaps

BATCH_POSITIONS = 4096
"""About how many positions one forward pass of `compute_logits` holds, padding included."""


@dataclass(frozen=True)
class Dropout:
    """Dropout with a private generator. torch's draws from the global one, which threads share."""

    rate: float = 0.0
    generator: torch.Generator | None = None

    def __call__(self, states: Tensor, strength: float = 1.0) -> Tensor:
        """Apply dropout at `strength` times the rate."""
        rate = strength * self.rate
        if not rate:
            return states
        # Each 64-bit draw is split into four, since drawing a float for each entry is slow on a CPU.
        words = torch.empty(math.ceil(states.numel() / 4), dtype=torch.int64, device=states.device)
        draws = words.random_(-(2**63), None, generator=self.generator).view(torch.int16)
        is_kept = draws[: states.numel()].view(states.shape) >= int(rate * 2**16) - 2**15
        return states * (is_kept / (1 - rate))


NO_DROPOUT = Dropout()


def zero_parameter(*shape: int) -> nn.Parameter:
    """Return a parameter of zeros, for `initialize` or `load_weights` to fill."""
    return nn.Parameter(torch.zeros(shape))


class SequenceNetwork(nn.Module, ABC):
    """A network that encodes a history as a state, and scores an item as `state . vector + bias`.

    Items are given as embedding indices, not catalogue rows. Histories are padded on the right. No
    position reads a later one, so padding needs neither a mask nor an index of its own.

    Attributes:
        vectors: (items, width) the item embeddings.
        bias: (items,) each item's bias.
        max_length: How many of a history's latest items are read.
    """

    MUON_WEIGHT_SUFFIXES: ClassVar[tuple[str, ...]]
    """Muon trains the parameters whose names end with one of these. AdamW trains the rest."""

    def __init__(self, item_count: int, width: int, max_length: int) -> None:
        super().__init__()
        self.max_length = max_length
        self.vectors = zero_parameter(item_count, width)
        self.bias = zero_parameter(item_count)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        """Draw the initial weights. Biases start at the log-popularity in `counts`, (items,)."""
        self.vectors.normal_(std=0.02, generator=generator)
        smoothed = counts + 1
        self.bias.copy_(torch.from_numpy(np.log(smoothed / smoothed.mean())))

    def copy_weights(self) -> Arrays:
        """Return a copy of the state dict as numpy arrays."""
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    def load_weights(self, weights: Arrays) -> None:
        """Load the result of `copy_weights`."""
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    @abstractmethod
    def forward(
        self, items: Tensor, gaps: Tensor | None = None, dropout: Dropout = NO_DROPOUT, first_position: int = 0
    ) -> Tensor:
        """Return the user's state after each item.

        Args:
            items: (users, length) the padded histories.
            gaps: (users, length, 2) the buckets of the time before and after each item, for a network that reads them.
            dropout: The dropout to apply, which is none at inference.
            first_position: The first position whose state is needed.

        Returns:
            (users, length - first_position, width).
        """

    @torch.inference_mode()
    def compute_logits(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the next-item logits, (histories, items). No history may be empty."""
        truncated = [np.array(history[-self.max_length :]) for history in histories]
        all_gaps = [compute_gaps(history)[-self.max_length :] for history in histories]
        lengths = np.array([len(history) for history in truncated])
        last_states = self.vectors.new_empty(len(truncated), self.vectors.shape[1])
        for users in group_by_length(lengths, BATCH_POSITIONS):
            items = torch.from_numpy(pad_sequences([truncated[user] for user in users]))
            gaps = torch.from_numpy(pad_sequences([all_gaps[user] for user in users]))
            last_positions = lengths[users] - 1
            first_position = int(last_positions.min())
            states = self(items.to(self.vectors.device), gaps.to(self.vectors.device), first_position=first_position)
            offsets = torch.from_numpy(last_positions - first_position)
            last_states[torch.from_numpy(users)] = states[torch.arange(len(users)), offsets]
        return functional.linear(last_states, self.vectors, self.bias).cpu().numpy()
