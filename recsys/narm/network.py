"""NARM's network: one GRU gives a global and a local state, and a bilinear decoder scores the items by both."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..sequential.network import NO_DROPOUT, Dropout, SequenceNetwork, zero_parameter


class NarmNetwork(SequenceNetwork):
    MUON_WEIGHT_SUFFIXES = ("weight_ih_l0", "weight_hh_l0", "query", "key", "decoder")

    def __init__(self, items: int, width: int, length: int) -> None:
        super().__init__(items, width, length)
        # Attention has a vector for each pair of positions, so it is kept narrow.
        hidden, attention = 2 * width, math.ceil(width / 2)
        # Made on no device, since a GRU would draw its first weights from the global generator.
        self.gru = nn.GRU(width, hidden, batch_first=True, device="meta").to_empty(device="cpu")
        self.query, self.key, self.energy = (
            zero_parameter(attention, hidden),
            zero_parameter(attention, hidden),
            zero_parameter(attention),
        )
        self.decoder = zero_parameter(width, 2 * hidden)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        super().initialize(counts, generator)
        for name, weight in self.named_parameters():
            if name.endswith(self.MUON_WEIGHT_SUFFIXES):
                weight.normal_(std=1 / math.sqrt(weight.shape[1]), generator=generator)
            elif name.startswith("gru.bias"):
                weight.zero_()

    def forward(self, items: Tensor, drop: Dropout = NO_DROPOUT, first: int = 0) -> Tensor:
        """B [global; local]. Its product with an item's vector is the paper's bilinear score."""
        states, _ = self.gru(drop(functional.embedding(items, self.vectors) * math.sqrt(self.vectors.shape[1])))
        both = torch.cat([states[:, first:], self.encode_local(states, first)], dim=-1)
        return functional.linear(drop(both), self.decoder)

    def encode_local(self, states: Tensor, first: int = 0) -> Tensor:
        """At each t from `first` on, the states h_j up to t, weighted by a softmax of v . sigmoid(A1 h_t + A2 h_j)."""
        queries, keys = functional.linear(states[:, first:], self.query), functional.linear(states, self.key)
        energies = (queries[:, :, None] + keys[:, None]).sigmoid_() @ self.energy
        future = states.new_full(energies.shape[1:], -torch.inf).triu(first + 1)
        return (energies + future).softmax(-1) @ states
