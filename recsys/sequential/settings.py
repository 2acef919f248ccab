"""The hyperparameters of a sequence model, and the defaults that depend on the data."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from ...core.options import ModelSettings

if TYPE_CHECKING:
    from .network import SequenceNetwork

MAX_FULL_SOFTMAX_ITEMS = 8192
"""With more items than this, the softmax is sampled."""
DEFAULT_NEGATIVES = 2048
MIN_STEPS = 100
"""Tiny data gets more epochs, up to `MAX_DEFAULT_EPOCHS`, to reach this many steps."""
MAX_DEFAULT_EPOCHS = 50


@dataclass(frozen=True)
class TrainingPlan:
    """The resolved values of the settings whose defaults depend on the data."""

    epochs: int
    batch_size: int
    dropout: float
    weight_decay: float
    negatives: int
    reads_times: bool = False


class SequenceSettings(ModelSettings):
    """The hyperparameters that SASRec and NARM share. One left at None is derived from the data."""

    method: ClassVar[str]
    """The model's name in commands and files."""
    min_epochs: ClassVar[int] = 6
    """The lowest default for `epochs`."""
    former_defaults: ClassVar[dict[str, Any]] = {}
    """For the settings that an earlier release's files lack, the values that describe their models."""

    width: int = Field(default=64, ge=1, le=4096)
    """The size of an item's vector."""
    length: int = Field(default=200, ge=1, le=2048)
    """How many of a user's latest items the model reads."""
    epochs: int | None = Field(default=None, ge=1)
    """The maximum number of passes over the data. The learning rate falls to zero at the last."""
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

    @property
    def wants_times(self) -> bool:
        """Whether the model reads the time between interactions, where the data has times."""
        return False

    @abstractmethod
    def build_network(self, item_count: int, reads_times: bool = False) -> "SequenceNetwork":
        """Build an uninitialised network with embeddings for this many items. This imports torch."""

    def build_plan(self, target_count: int, item_count: int, has_times: bool = False) -> TrainingPlan:
        """Resolve the settings that were left at None.

        The fewer targets there are for each item, the stronger the regularisation, and the more
        epochs there are to make up for it.
        """
        sparsity = min(10 * item_count / target_count, 1) ** 0.7
        batch_size = self.batch_size or min(max(target_count // 50, 128), 2048)
        epochs_for_min_steps = min(math.ceil(MIN_STEPS * batch_size / target_count), MAX_DEFAULT_EPOCHS)
        dropout = self.dropout
        if dropout is None:
            dropout = round(0.6 * sparsity, 2)
        negatives = self.negatives
        if negatives is None:
            negatives = DEFAULT_NEGATIVES if item_count > MAX_FULL_SOFTMAX_ITEMS else 0
        return TrainingPlan(
            epochs=self.epochs or max(round(20 * sparsity), self.min_epochs, epochs_for_min_steps),
            batch_size=batch_size,
            dropout=dropout,
            weight_decay=round(max(0.3 * sparsity, 0.1), 2),
            negatives=negatives,
            reads_times=has_times,
        )
