"""SASRec's network: pre-norm blocks of causal self-attention."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..sequential.network import NO_DROPOUT, Dropout, SequenceNetwork, zero_parameter

SHORTCUT_WEIGHT = 0.375
"""The length of the history's own vectors in the output, as a share of the length of the blocks' part."""
RECENCY_DECAY = 0.9
"""Among those, each item counts this much of the next."""


class AttentionBlock(nn.Module):
    def __init__(self, width: int, heads: int, distances: Tensor) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = zero_parameter(3 * width, width), zero_parameter(width, width)
        self.expand, self.contract = zero_parameter(4 * width, width), zero_parameter(width, 4 * width)
        # At first each head's attention falls off as its own power of the distance.
        self.distance_bias = nn.Parameter(-torch.linspace(0.5, 1.5, heads)[:, None] * distances)

    def initialize(self, generator: torch.Generator) -> None:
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


class SasRecNetwork(SequenceNetwork):
    MUON_WEIGHT_SUFFIXES = ("qkv", "merge", "expand", "contract")

    buckets: Tensor
    recency: Tensor

    def __init__(self, items: int, width: int, length: int, blocks: int, heads: int) -> None:
        super().__init__(items, width, length)
        distances = torch.arange(self.max_length)[:, None] - torch.arange(self.max_length)
        # Three buckets each time that the distance doubles, from 1. Bucket 0 is the future.
        buckets = (1 + torch.round(3 * torch.log2(1 + distances.abs())).long()).tril()
        # Fading stops short of subnormal floats, which are slow.
        recency = functional.normalize((RECENCY_DECAY ** distances.clamp(0, 200)).tril())
        self.register_buffer("buckets", buckets, persistent=False)
        self.register_buffer("recency", recency, persistent=False)
        log_distances = torch.arange(int(buckets.max())) * math.log(2) / 3
        self.blocks = nn.ModuleList(AttentionBlock(width, heads, log_distances) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        super().initialize(counts, generator)
        for block in self.modules():
            if isinstance(block, AttentionBlock):
                block.initialize(generator)

    def forward(self, items: Tensor, drop: Dropout = NO_DROPOUT, first: int = 0) -> Tensor:
        length, scale = items.shape[1], math.sqrt(self.vectors.shape[1])
        vectors, buckets = functional.embedding(items, self.vectors), self.buckets[:length, :length].contiguous()
        states = drop(vectors * scale)
        for depth, block in enumerate(self.blocks, 1):
            states = block(states, buckets[first:] if depth == len(self.blocks) else buckets, drop)
        # The history's vectors also go straight to the output. That favours the items nearest to them, as item-kNN
        # does, which sparse data is too little to teach the blocks.
        shortcut = self.recency[first:length, :length] @ functional.normalize(vectors, dim=-1)
        return drop(self.norm(states), 0.5) + SHORTCUT_WEIGHT * scale * shortcut
