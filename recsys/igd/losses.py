"""The plain, IGD, Pos and CFT losses. Each is sum(w * loss) / sum(w) over a step's target tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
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
    """Sums over some target tokens, which add up across passes and devices."""

    weighted: float
    """sum(w * loss)."""
    weight: float
    """sum(w)."""
    zero_gain_loss: float
    """The unweighted cross-entropy of the tokens that have no information gain."""
    zero_gain_tokens: float
    other_loss: float
    """The unweighted cross-entropy of the other tokens."""
    other_tokens: float


LOSS_SUM_COUNT = len(fields(LossSums))
"""The length of a vector that holds the fields of `LossSums`, in order."""


def token_weights(trie: Trie, row: int, settings: Tuning) -> np.ndarray:
    """Return the weight w of each token in an item's title.

    For Pos and CFT it falls linearly from 1 to beta. Otherwise it is beta for a zero-gain token,
    and 1 for any other.
    """
    beta, _ = settings.loss_weights
    if settings.loss in ("pos", "cft"):
        return np.linspace(1, beta, trie.title_lengths[row])
    return np.where(trie.zero_gain[trie.title_path(row)], beta, 1.0)


def target_rows(examples: TuningExamples) -> list[int]:
    """Return the catalogue rows of all the examples' targets, in order."""
    rows: list[int] = []
    for first_target, stop in zip(examples.first_target, examples.stop, strict=True):
        rows.extend(examples.items[first_target:stop])
    return rows


class TitleLoss(torch.nn.Module):
    """The token-weighted loss of a language model on the target titles.

    It is a module so that CFT's two passes are one forward call to the wrapper that synchronises
    gradients between processes.
    """

    def __init__(self, model: Any, trie: Trie, header: Sequence[int], settings: Tuning) -> None:
        """`header` is the tokens that begin every prompt."""
        super().__init__()
        self.model = model
        self._trie = trie
        self._header = list(header)
        self._settings = settings

    def total_weight(self, examples: TuningExamples) -> float:
        """Return sum(w) over the examples' target tokens, without running the model."""
        title_weights = [token_weights(self._trie, row, self._settings).sum() for row in target_rows(examples)]
        return float(sum(title_weights))

    def forward(self, examples: TuningExamples) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the scalar sum(w * loss), and a detached vector of the fields of `LossSums`."""
        trie = self._trie
        items = examples.items
        spans = zip(examples.start, examples.first_target, examples.stop, strict=True)
        logits = self._compute_target_logits([(items[start:first], items[first:stop]) for start, first, stop in spans])

        def concatenate(arrays: list[np.ndarray], dtype: torch.dtype) -> torch.Tensor:
            return torch.tensor(np.concatenate(arrays), dtype=dtype, device=logits.device)

        # Each of these is (target tokens,).
        rows = target_rows(examples)
        targets = concatenate([trie.title_tokens(row) for row in rows], torch.long)
        weights = concatenate([token_weights(trie, row, self._settings) for row in rows], torch.float32)
        is_zero_gain = concatenate([trie.zero_gain[trie.title_path(row)] for row in rows], torch.float32)
        is_other = 1 - is_zero_gain
        losses = cross_entropy(logits, targets, reduction="none")

        objective = losses
        _, cft_alpha = self._settings.loss_weights
        if cft_alpha:
            logits_without_history = self._compute_target_logits([((), (row,)) for row in rows])
            cft_losses = cross_entropy(logits - logits_without_history, targets, reduction="none")
            objective = losses + cft_alpha * cft_losses
        weighted = (weights * objective).sum()
        terms = [weighted, weights, losses * is_zero_gain, is_zero_gain, losses * is_other, is_other]
        return weighted, torch.stack([term.detach().sum() for term in terms])

    def _compute_target_logits(self, examples: Sequence[tuple[Any, Any]]) -> torch.Tensor:
        """Return the logits that predict the targets' tokens, (target tokens, vocabulary).

        Each example is the catalogue rows of its history, and those of its targets.
        """
        sequences = []
        positions = []
        for history, targets in examples:
            prompt = np.concatenate([self._header, *map(self._trie.title_tokens, history)])
            # The last token predicts nothing, so it is no input.
            tokens = np.concatenate([prompt, *map(self._trie.title_tokens, targets)])[:-1]
            sequences.append(tokens)
            positions.append(range(len(prompt) - 1, len(tokens)))
        return compute_logits_at(self.model, sequences, positions)
