"""NARM's network: one GRU gives a global and a local state, and a bilinear decoder scores by both."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..sequential.network import NO_DROPOUT, Dropout, SequenceNetwork, zero_parameter


class NarmNetwork(SequenceNetwork):
    """A GRU with additive attention over its states.

    In the paper's notation `query` is A1, `key` is A2, `energy` is v and `decoder` is B.
    """

    MUON_WEIGHT_SUFFIXES = ("weight_ih_l0", "weight_hh_l0", "query", "key", "decoder")

    def __init__(self, item_count: int, width: int, max_length: int) -> None:
        super().__init__(item_count, width, max_length)
        hidden_size = 2 * width
        # Attention has a vector for each pair of positions, so it is kept narrow.
        attention_size = math.ceil(width / 2)
        # Built on the meta device, since a GRU draws its initial weights from the global generator.
        self.gru = nn.GRU(width, hidden_size, batch_first=True, device="meta").to_empty(device="cpu")
        self.query = zero_parameter(attention_size, hidden_size)
        self.key = zero_parameter(attention_size, hidden_size)
        self.energy = zero_parameter(attention_size)
        self.decoder = zero_parameter(width, 2 * hidden_size)

    @torch.no_grad()
    def initialize(self, counts: np.ndarray, generator: torch.Generator) -> None:
        """Draw the initial weights of the embeddings, the GRU, the attention and the decoder."""
        super().initialize(counts, generator)
        for name, weight in self.named_parameters():
            if name.endswith(self.MUON_WEIGHT_SUFFIXES):
                weight.normal_(std=1 / math.sqrt(weight.shape[1]), generator=generator)
            elif name.startswith("gru.bias"):
                weight.zero_()

    def forward(
        self, items: Tensor, gaps: Tensor | None = None, dropout: Dropout = NO_DROPOUT, first_position: int = 0
    ) -> Tensor:
        """Map histories, (users, length), to states, (users, length - first_position, width).

        A state is B [global; local]. Its product with an item's vector is the paper's bilinear score.
        NARM reads no gaps.
        """
        scale = math.sqrt(self.vectors.shape[1])
        hidden, _ = self.gru(dropout(functional.embedding(items, self.vectors) * scale))
        global_states = hidden[:, first_position:]
        local_states = self.encode_local(hidden, first_position)
        combined = torch.cat([global_states, local_states], dim=-1)
        return functional.linear(dropout(combined), self.decoder)

    def encode_local(self, hidden: Tensor, first_position: int = 0) -> Tensor:
        """Return the local states, (users, length - first_position, hidden_size).

        `hidden` is the GRU's states, (users, length, hidden_size). The local state at t is the sum
        of the h_j up to t, weighted by a softmax over j of v . sigmoid(A1 h_t + A2 h_j).
        """
        queries = functional.linear(hidden[:, first_position:], self.query)
        keys = functional.linear(hidden, self.key)
        energies = (queries[:, :, None] + keys[:, None]).sigmoid_() @ self.energy
        causal_mask = hidden.new_full(energies.shape[1:], -torch.inf).triu(first_position + 1)
        return (energies + causal_mask).softmax(-1) @ hidden
