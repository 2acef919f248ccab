"""The network: pre-norm blocks of causal self-attention, with one table of item vectors for input and output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..stored import Arrays
from .sequences import by_length, padded
from .settings import SasRecSettings

BATCH_POSITIONS = 4096
SHORTCUT = 0.375
"""The length of the history's own vectors in the output, as a share of the length of the blocks' part."""
FADING = 0.9
"""Among those, each item counts this much of the next."""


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


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, distances: Tensor) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = _zeros(3 * width, width), _zeros(width, width)
        self.expand, self.contract = _zeros(4 * width, width), _zeros(width, 4 * width)
        # At first each head's attention falls off as its own power of the distance.
        self.distance_bias = nn.Parameter(-torch.linspace(0.5, 1.5, heads)[:, None] * distances)

    def initialise(self, generator: torch.Generator) -> None:
        """At first the block adds to each state an average of the earlier ones, and nothing else."""
        width = len(self.merge)
        for weight in (self.qkv, self.expand):
            weight.normal_(std=0.5 / math.sqrt(width), generator=generator)
        self.qkv[2 * width :].copy_(torch.eye(width))
        self.merge.copy_(torch.eye(width))

    def forward(self, states: Tensor, buckets: Tensor, drop: Dropout) -> Tensor:
        """New states for the last positions: as many as `buckets`, of each one's distance to all, has rows."""
        (users, length, width), wanted = states.shape, len(buckets)
        projected = functional.linear(self.attention_norm(states), self.qkv)
        queries, keys, values = projected.view(users, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        queries = queries[:, :, -wanted:] / math.sqrt(width // self.heads)
        with_future = functional.pad(self.distance_bias, (1, 0), value=-torch.inf)
        bias = with_future.gather(1, buckets.flatten().expand(self.heads, -1)).view(-1, wanted, length)
        # Written out, since the fused CPU kernel has no gradient for a bias and its fallback is slower than this.
        attention = (queries @ keys.mT).add_(bias).softmax(-1)
        gathered = (attention @ values).transpose(1, 2).reshape(users, wanted, width)
        states = states[:, -wanted:] + drop(functional.linear(gathered, self.merge))
        # The exact GELU goes through oneDNN, which keeps a kernel for each shape: hundreds of megabytes over a run.
        inner = functional.gelu(functional.linear(self.feed_norm(states), self.expand), approximate="tanh")
        return states + drop(functional.linear(inner, self.contract))


class Network(nn.Module):
    """Histories are padded on the right. No position attends to a later one, so padding needs no mask and no id."""

    buckets: Tensor
    recency: Tensor

    def __init__(self, items: int, settings: SasRecSettings) -> None:
        super().__init__()
        self.length = settings.length
        distances = torch.arange(self.length)[:, None] - torch.arange(self.length)
        # Three buckets each time that the distance doubles, from 1. Bucket 0 is the future.
        buckets = (1 + torch.round(3 * torch.log2(1 + distances.abs())).long()).tril()
        # Fading stops short of subnormal floats, which are slow.
        recency = functional.normalize((FADING ** distances.clamp(0, 200)).tril())
        self.register_buffer("buckets", buckets, persistent=False)
        self.register_buffer("recency", recency, persistent=False)
        log_distances = torch.arange(int(buckets.max())) * math.log(2) / 3
        self.vectors, self.bias = _zeros(items, settings.width), _zeros(items)
        self.blocks = nn.ModuleList(
            Block(settings.width, settings.heads, log_distances) for _ in range(settings.blocks)
        )
        self.norm = nn.LayerNorm(settings.width)

    @torch.no_grad()
    def initialise(self, counts: np.ndarray, generator: torch.Generator) -> None:
        self.vectors.normal_(std=0.02, generator=generator)
        self.bias.copy_(torch.from_numpy(np.log((counts + 1) / (counts + 1).mean())))
        for block in self.modules():
            if isinstance(block, Block):
                block.initialise(generator)

    def weights(self) -> Arrays:
        return {name: weight.cpu().numpy().copy() for name, weight in self.state_dict().items()}

    def restore(self, weights: Arrays) -> None:
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    def forward(self, items: Tensor, drop: Dropout = NO_DROPOUT, first: int = 0) -> Tensor:
        """Users by positions by width: the user's state after each item, from position `first` on."""
        length, scale = items.shape[1], math.sqrt(self.vectors.shape[1])
        vectors, buckets = functional.embedding(items, self.vectors), self.buckets[:length, :length].contiguous()
        states = drop(vectors * scale)
        for depth, block in enumerate(self.blocks, 1):
            states = block(states, buckets[first:] if depth == len(self.blocks) else buckets, drop)
        # The history's vectors also go straight to the output. That favours the items nearest to them, as item-kNN
        # does, which sparse data is too little to teach the blocks.
        shortcut = self.recency[first:length, :length] @ functional.normalize(vectors, dim=-1)
        return drop(self.norm(states), 0.5) + SHORTCUT * scale * shortcut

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
