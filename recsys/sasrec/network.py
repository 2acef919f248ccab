"""SASRec's network: pre-norm blocks of causal self-attention, with a learned bias for distance."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..sequential.network import NO_DROPOUT, Dropout, SequenceNetwork, zero_parameter
from ..sequential.time_gaps import GAP_BUCKET_COUNT
from .architecture import BUCKETS_PER_DOUBLING, MAX_DECAY_DISTANCE, RECENCY_DECAY, SHORTCUT_WEIGHT


class AttentionBlock(nn.Module):
    """Multi-head causal self-attention and a feed-forward layer, each with a residual connection."""

    def __init__(self, width: int, heads: int, log_distances: Tensor) -> None:
        """`log_distances`, (buckets,), is the log of the distance that each bucket stands for."""
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.feed_norm = nn.LayerNorm(width)
        self.qkv = zero_parameter(3 * width, width)
        self.merge = zero_parameter(width, width)  # the attention's output projection
        self.expand = zero_parameter(4 * width, width)  # the first feed-forward layer
        self.contract = zero_parameter(width, 4 * width)  # the second
        # At first each head's attention falls off as its own power of the distance.
        exponents = torch.linspace(0.5, 1.5, heads)[:, None]
        self.distance_bias = nn.Parameter(-exponents * log_distances)

    def initialize(self, generator: torch.Generator) -> None:
        """Draw initial weights with which the block only adds an average of the earlier states."""
        width = len(self.merge)
        for weight in (self.qkv, self.expand):
            weight.normal_(std=0.5 / math.sqrt(width), generator=generator)
        self.qkv[2 * width :].copy_(torch.eye(width))
        self.merge.copy_(torch.eye(width))

    def forward(self, states: Tensor, buckets: Tensor, dropout: Dropout) -> Tensor:
        """Return the new states of the last positions, (users, queries, width).

        Args:
            states: (users, length, width).
            buckets: (queries, length) the distance bucket from each of the last `queries` positions
                to every position. Bucket 0 marks a later position, which is masked.
            dropout: Applied to the output of the attention and of the feed-forward layer.
        """
        users, length, width = states.shape
        query_count = len(buckets)
        projected = functional.linear(self.attention_norm(states), self.qkv)
        projected = projected.view(users, length, 3, self.heads, -1)
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)  # each (users, heads, length, size)
        queries = queries[:, :, -query_count:] / math.sqrt(width // self.heads)

        bucket_bias = functional.pad(self.distance_bias, (1, 0), value=-torch.inf)
        bias = bucket_bias.gather(1, buckets.flatten().expand(self.heads, -1))
        bias = bias.view(-1, query_count, length)
        # Written out: the fused CPU kernel has no gradient for a bias, and its fallback is slower.
        attention = (queries @ keys.mT).add_(bias).softmax(-1)
        attended = (attention @ values).transpose(1, 2).reshape(users, query_count, width)
        states = states[:, -query_count:] + dropout(functional.linear(attended, self.merge))

        hidden = functional.linear(self.feed_norm(states), self.expand)
        # The exact GELU goes through oneDNN, which keeps a kernel for each shape: hundreds of
        # megabytes over a run.
        hidden = functional.gelu(hidden, approximate="tanh")
        return states + dropout(functional.linear(hidden, self.contract))


class SasRecNetwork(SequenceNetwork):
    """Attention blocks, plus a shortcut from the history's embeddings to the output."""

    MUON_WEIGHT_SUFFIXES = ("qkv", "merge", "expand", "contract")

    buckets: Tensor
    """(max_length, max_length): the distance bucket of each query and key. 0 is the future."""
    recency: Tensor
    """(max_length, max_length): each position's shortcut weights for itself and earlier positions."""

    def __init__(
        self, item_count: int, width: int, max_length: int, blocks: int, heads: int, reads_times: bool
    ) -> None:
        super().__init__(item_count, width, max_length)
        self.gap_vectors = zero_parameter(2, GAP_BUCKET_COUNT, width) if reads_times else None
        """For the gap before an item and for the one after it, each bucket's vector."""
        positions = torch.arange(max_length)
        distances = positions[:, None] - positions
        doublings = torch.log2(1 + distances.abs())
        buckets = (1 + torch.round(BUCKETS_PER_DOUBLING * doublings).long()).tril()
        decay = RECENCY_DECAY ** distances.clamp(0, MAX_DECAY_DISTANCE)
        self.register_buffer("buckets", buckets, persistent=False)
        self.register_buffer("recency", functional.normalize(decay.tril()), persistent=False)
        log_distances = torch.arange(int(buckets.max())) * math.log(2) / BUCKETS_PER_DOUBLING
        self.blocks = nn.ModuleList(AttentionBlock(width, heads, log_distances) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        """Draw the initial weights of the embeddings and of every block."""
        super().initialize(counts, generator)
        for module in self.modules():
            if isinstance(module, AttentionBlock):
                module.initialize(generator)

    def forward(
        self, items: Tensor, gaps: Tensor | None = None, dropout: Dropout = NO_DROPOUT, first_position: int = 0
    ) -> Tensor:
        """Map histories, (users, length), to states, (users, length - first_position, width)."""
        length = items.shape[1]
        scale = math.sqrt(self.vectors.shape[1])
        embeddings = functional.embedding(items, self.vectors)
        buckets = self.buckets[:length, :length].contiguous()
        states = embeddings * scale
        if self.gap_vectors is not None and gaps is not None:
            for side_gaps, vectors in zip(gaps.unbind(-1), self.gap_vectors, strict=True):
                states = states + functional.embedding(side_gaps, vectors)
        states = dropout(states)
        *earlier_blocks, last_block = self.blocks
        for block in earlier_blocks:
            states = block(states, buckets, dropout)
        # Only the last block can skip positions: the others' states are the next block's keys.
        states = last_block(states, buckets[first_position:], dropout)
        # The history's embeddings also go straight to the output. That favours the items nearest to
        # them, as item-kNN does, which the blocks can't learn from sparse data.
        recency = self.recency[first_position:length, :length]
        shortcut = recency @ functional.normalize(embeddings, dim=-1)
        return dropout(self.norm(states), strength=0.5) + SHORTCUT_WEIGHT * scale * shortcut
