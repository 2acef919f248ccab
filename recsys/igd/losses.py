"""The plain, IGD, Pos and CFT losses: each is sum(w * loss) / sum(w) over the target tokens of a step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ...core.neural.sparse_logits import compute_logits_at
from .examples import TuningExamples
from .settings import Tuning
from .trie import Trie


@dataclass(frozen=True)
class LossSums:
    """Over some target tokens. They add up across passes and devices."""

    weighted: float
    weight: float
    zero_gain_loss: float
    zero_gain_tokens: float
    other_loss: float
    other_tokens: float


def token_weights(trie: Trie, row: int, settings: Tuning) -> np.ndarray:
    beta, _ = settings.loss_weights
    if settings.loss in ("pos", "cft"):
        return np.linspace(1, beta, trie.title_lengths[row])
    return np.where(trie.zero_gain[trie.title_path(row)], beta, 1.0)


def target_rows(examples: TuningExamples) -> list[int]:
    return [
        row for span in zip(examples.first_target, examples.stop, strict=True) for row in examples.items[slice(*span)]
    ]


class TitleLoss(torch.nn.Module):
    """A module, so that both of CFT's passes are one forward call to a wrapper that shares gradients."""

    def __init__(self, model: Any, trie: Trie, header: Sequence[int], settings: Tuning) -> None:
        super().__init__()
        self.model, self._trie, self._header, self._settings = model, trie, list(header), settings

    def total_weight(self, examples: TuningExamples) -> float:
        return float(sum(token_weights(self._trie, row, self._settings).sum() for row in target_rows(examples)))

    def forward(self, examples: TuningExamples) -> tuple[torch.Tensor, torch.Tensor]:
        """sum(w * loss), and the fields of `Sums`."""
        trie, rows, items = self._trie, target_rows(examples), examples.items
        spans = zip(examples.start, examples.first_target, examples.stop, strict=True)
        logits = self._logits([(items[start:first], items[first:stop]) for start, first, stop in spans])

        def joined(parts: list[np.ndarray], dtype: torch.dtype) -> torch.Tensor:
            return torch.tensor(np.concatenate(parts), dtype=dtype, device=logits.device)

        targets = joined([trie.title_tokens(row) for row in rows], torch.long)
        weights = joined([token_weights(trie, row, self._settings) for row in rows], torch.float32)
        zero_gain = joined([trie.zero_gain[trie.title_path(row)] for row in rows], torch.float32)
        losses = objective = cross_entropy(logits, targets, reduction="none")
        if cft_alpha := self._settings.loss_weights[1]:
            without_history = self._logits([((), (row,)) for row in rows])
            objective = losses + cft_alpha * cross_entropy(logits - without_history, targets, reduction="none")
        weighted, other = (weights * objective).sum(), 1 - zero_gain
        parts = [weighted, weights, losses * zero_gain, zero_gain, losses * other, other]
        return weighted, torch.stack([part.detach().sum() for part in parts])

    def _logits(self, runs: Sequence[tuple[Any, Any]]) -> torch.Tensor:
        """One row for each token of the targets. A run is the rows that are given, and the rows that are targets."""
        sequences, wanted = [], []
        for given, targets in runs:
            context = np.concatenate([self._header, *map(self._trie.title_tokens, given)])
            sequences.append(np.concatenate([context, *map(self._trie.title_tokens, targets)])[:-1])
            wanted.append(range(len(context) - 1, len(sequences[-1])))
        return compute_logits_at(self.model, sequences, wanted)
