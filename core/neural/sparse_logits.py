"""A language model's logits at chosen positions only: they cost a fifth of a small model's time, and most memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


@contextmanager
def restrict_logits(model: Any, rows: torch.Tensor) -> Iterator[None]:
    """The output layer sees only these of a batch's flattened positions, so the logits are 1 x rows x vocabulary.

    `logits_to_keep` would take the same positions from every sequence, and not every model has it.
    """
    head = model.get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, given: (given[0].flatten(0, 1).index_select(0, rows)[None],)):
        yield


def compute_logits_at(model: Any, sequences: Sequence[Any], wanted: Sequence[Sequence[int]]) -> torch.Tensor:
    """One row for each wanted position of each sequence. Padding is on the right, where no token can see it."""
    inputs = np.zeros((len(sequences), max(map(len, sequences))), np.int64)
    for padded, sequence in zip(inputs, sequences, strict=True):
        padded[: len(sequence)] = sequence
    rows = [number * inputs.shape[1] + position for number, own in enumerate(wanted) for position in own]
    with restrict_logits(model, torch.tensor(rows, device=model.device)):
        return model(input_ids=torch.from_numpy(inputs).to(model.device), use_cache=False).logits[0].float()
