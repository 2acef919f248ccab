"""What every network of sequences shares: one table of item vectors for input and output, and scoring by it."""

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

BATCH_POSITIONS = 4096


@dataclass(frozen=True)
class Dropout:
    """torch's own draws from the global generator, which other threads share."""

    rate: float = 0.0
    generator: torch.Generator | None = None

    def __call__(self, states: Tensor, strength: float = 1.0) -> Tensor:
        if not (rate := strength * self.rate):
            return states
        draws = torch.rand(states.shape, generator=self.generator, device=states.device)
        return states * draws.ge_(rate).div_(1 - rate)


NO_DROPOUT = Dropout()


def zero_parameter(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


class SequenceNetwork(nn.Module, ABC):
    """Histories are padded on the right. No position reads a later one, so padding needs no mask and no id."""

    MUON_WEIGHT_SUFFIXES: ClassVar[tuple[str, ...]]
    """How the names of the weights that Muon trains end. AdamW trains the rest."""

    def __init__(self, items: int, width: int, length: int) -> None:
        super().__init__()
        self.max_length = length
        self.vectors, self.bias = zero_parameter(items, width), zero_parameter(items)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        self.vectors.normal_(std=0.02, generator=generator)
        self.bias.copy_(torch.from_numpy(np.log((counts + 1) / (counts + 1).mean())))

    def copy_weights(self) -> Arrays:
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    def load_weights(self, weights: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    @abstractmethod
    def forward(self, items: Tensor, drop: Dropout = NO_DROPOUT, first: int = 0) -> Tensor:
        """Users by positions by width: the user's state after each item, from position `first` on."""

    @torch.inference_mode()
    def compute_logits(self, histories: Sequence[np.ndarray]) -> np.ndarray:
        """Users by items: the scores for what follows each history, none of which may be empty."""
        latest = [history[-self.max_length :] for history in histories]
        lengths, device = np.array([len(history) for history in latest]), self.vectors.device
        states = self.vectors.new_empty(len(latest), self.vectors.shape[1])
        for users in group_by_length(lengths, BATCH_POSITIONS):
            items, ends = pad_sequences([latest[user] for user in users]), lengths[users] - 1
            after = self(torch.from_numpy(items).to(device), first=int(ends.min()))
            states[torch.from_numpy(users)] = after[torch.arange(len(users)), torch.from_numpy(ends - ends.min())]
        return functional.linear(states, self.vectors, self.bias).cpu().numpy()
