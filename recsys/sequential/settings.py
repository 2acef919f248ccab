"""What a user can choose about a model and its training."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from ...core.options import ModelSettings

if TYPE_CHECKING:
    from .network import SequenceNetwork

MAX_FULL_SOFTMAX_ITEMS = 8192
"""With more items than this, the softmax is sampled."""
MIN_STEPS = 100


@dataclass(frozen=True)
class TrainingPlan:
    """The settings that depend on the data, worked out."""

    epochs: int
    batch_size: int
    dropout: float
    weight_decay: float
    negatives: int


class SequenceSettings(ModelSettings):
    """A setting left at None is derived from the data."""

    method: ClassVar[str]
    """The model's name in commands and files."""
    min_epochs: ClassVar[int] = 6

    width: int = Field(default=64, ge=1, le=4096)
    """The size of an item's vector."""
    length: int = Field(default=200, ge=1, le=2048)
    """How many of a user's latest items the model reads."""
    epochs: int | None = Field(default=None, ge=1)
    """The most passes over the data. The learning rate falls to zero at the last."""
    patience: int = Field(default=3, ge=1)
    """Stop after this many epochs in a row that are clearly worse than the best."""
    batch_size: int | None = Field(default=None, ge=1)
    """Interactions in one step."""
    learning_rate: float = Field(default=0.01, gt=0, le=1)
    """The peak rate of AdamW. Muon's is twice this."""
    dropout: float | None = Field(default=None, ge=0, lt=1)
    """The share of the inputs, and of each layer's output, that a training step drops."""
    negatives: int | None = Field(default=None, ge=0)
    """Random items that join a step's own targets in a sampled softmax. 0 is the full softmax."""
    seed: int = 0
    """Seeds the weights, the batches, dropout and the choice of validation users."""

    @abstractmethod
    def build_network(self, items: int) -> "SequenceNetwork":
        """A network of this size, with no weights yet. This loads torch."""

    def build_plan(self, targets: int, items: int) -> TrainingPlan:
        """The fewer targets there are for each item, the more regularisation, and the more epochs to make up for it."""
        sparsity = min(10 * items / targets, 1) ** 0.7
        batch_size = self.batch_size or min(max(targets // 50, 128), 2048)
        for_enough_steps = min(math.ceil(MIN_STEPS * batch_size / targets), 50)
        negatives = 2048 if items > MAX_FULL_SOFTMAX_ITEMS else 0
        return TrainingPlan(
            epochs=self.epochs or max(round(20 * sparsity), self.min_epochs, for_enough_steps),
            batch_size=batch_size,
            dropout=round(0.6 * sparsity, 2) if self.dropout is None else self.dropout,
            weight_decay=round(max(0.3 * sparsity, 0.1), 2),
            negatives=negatives if self.negatives is None else self.negatives,
        )
