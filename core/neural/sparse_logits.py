"""Computing a language model's logits at chosen positions only.

Logits at every position would take a fifth of a small model's time, and most of its memory.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


@contextmanager
def restrict_logits(model: Any, flat_positions: torch.Tensor) -> Iterator[None]:
    """Within the block, make the model's logits (1, len(flat_positions), vocabulary).

    `flat_positions` index the batch once it is flattened to (sequences * length,). transformers'
    `logits_to_keep` would take the same positions from every sequence, and not every model has it.
    """

    def select_positions(_module: Any, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor]:
        hidden_states = inputs[0].flatten(0, 1)
        return (hidden_states.index_select(0, flat_positions)[None],)

    with model.get_output_embeddings().register_forward_pre_hook(select_positions):
        yield


def compute_logits_at(model: Any, sequences: Sequence[Any], positions: Sequence[Sequence[int]]) -> torch.Tensor:
    """Run the sequences as one batch, and return the logits at the chosen positions.

    Padding is on the right, where no token can attend to it, so it needs no mask.

    Args:
        model: A causal language model of transformers.
        sequences: The token ids of each sequence. Their lengths may differ.
        positions: For each sequence, the positions whose next-token logits are wanted.

    Returns:
        Float32 logits, (all positions, vocabulary), in the order of `positions`.
    """
    length = max(map(len, sequences))
    padded = np.zeros((len(sequences), length), np.int64)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    flat_positions: list[int] = []
    for index, sequence_positions in enumerate(positions):
        flat_positions += [index * length + position for position in sequence_positions]
    with restrict_logits(model, torch.tensor(flat_positions, device=model.device)):
        input_ids = torch.from_numpy(padded).to(model.device)
        return model(input_ids=input_ids, use_cache=False).logits[0].float()
