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
from .batches import by_length, padded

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


def zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


class SequenceNetwork(nn.Module, ABC):
    """Histories are padded on the right. No position reads a later one, so padding needs no mask and no id."""

    MATRICES: ClassVar[tuple[str, ...]]
    """How the names of the weights that Muon trains end. AdamW trains the rest."""

    def __init__(self, items: int, width: int, length: int) -> None:
        super().__init__()
        self.length = length
        self.vectors, self.bias = zeros(items, width), zeros(items)

    @torch.no_grad()
    def initialise(self, counts: np.ndarray, generator: torch.Generator) -> None:
        self.vectors.normal_(std=0.02, generator=generator)
        self.bias.copy_(torch.from_numpy(np.log((counts + 1) / (counts + 1).mean())))

    def weights(self) -> Arrays:
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    def restore(self, weights: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    @abstractmethod
    def forward(self, items: Tensor, drop: Dropout = NO_DROPOUT, first: int = 0) -> Tensor:
        """Users by positions by width: the user's state after each item, from position `first` on."""

    @torch.inference_mode()
    def logits(self, histories: Sequence[np.ndarray]) -> np.ndarray:
        """Users by items: the scores for what follows each history, none of which may be empty."""
        latest = [history[-self.length :] for history in histories]
        lengths, device = np.array([len(history) for history in latest]), self.vectors.device
        states = self.vectors.new_empty(len(latest), self.vectors.shape[1])
        for users in by_length(lengths, BATCH_POSITIONS):
            items, ends = padded([latest[user] for user in users]), lengths[users] - 1
            after = self(torch.from_numpy(items).to(device), first=int(ends.min()))
            states[torch.from_numpy(users)] = after[torch.arange(len(users)), torch.from_numpy(ends - ends.min())]
        return functional.linear(states, self.vectors, self.bias).cpu().numpy()
