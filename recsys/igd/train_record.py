"""The record of how a model was tuned, which is stored as `igd.json`."""

import math
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict

from ...core.hashing import hash_text
from ..data.dataset import Dataset
from ..sequential.ranker import fingerprint_training_data
from .settings import DEFAULT_EPOCHS, MAX_STEPS_WITHOUT_CUDA, Tuning

if TYPE_CHECKING:
    from .losses import LossSums

FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class TuningPlan(_Frozen):
    """The resolved values of the settings whose defaults depend on the data and the device."""

    steps: int
    steps_an_epoch: int
    batch_size: int
    learning_rate: float
    check_every: int
    precision: Literal["float32", "bfloat16"]

    @classmethod
    def from_settings(
        cls, settings: Tuning, target_count: int, cuda: bool, precision: Literal["float32", "bfloat16"]
    ) -> Self:
        """Resolve the settings that were left at None, for this many training targets."""
        default_batch_size = 128 if cuda else 32
        default_learning_rate = 1e-3 if settings.lora else 3e-4
        batch_size = settings.batch_size or default_batch_size
        steps_per_epoch = math.ceil(target_count / batch_size)
        step_limits = []
        if settings.steps:
            step_limits.append(settings.steps)
        if settings.epochs:
            step_limits.append(settings.epochs * steps_per_epoch)
        if not step_limits:
            step_limits.append(DEFAULT_EPOCHS * steps_per_epoch)
            if not cuda:
                step_limits.append(MAX_STEPS_WITHOUT_CUDA)
        steps = min(step_limits)
        return cls(
            steps=steps,
            steps_an_epoch=steps_per_epoch,
            batch_size=batch_size,
            learning_rate=settings.learning_rate or default_learning_rate,
            check_every=settings.check_every or min(max(math.ceil(steps / 10), 10), 1000),
            precision=precision,
        )

    def learning_rate_at(self, step: int) -> float:
        """Return the learning rate of a step, counted from 0.

        It rises over the first twentieth of the steps, or the first 100 if that is fewer, and then
        falls linearly towards 0.
        """
        warm_up_steps = min(math.ceil(self.steps / 20), 100)
        warm_up = (step + 1) / warm_up_steps
        decay = (self.steps - step) / (self.steps - warm_up_steps + 1)
        return self.learning_rate * min(warm_up, decay)


class Losses(_Frozen):
    """Mean losses per token."""

    objective: float
    """The weighted loss that is minimised."""
    zero_gain: float | None
    """The unweighted cross-entropy of the zero-gain tokens. None if there were none."""
    other: float | None
    """The unweighted cross-entropy of the other tokens. None if there were none."""

    @classmethod
    def from_sums(cls, sums: "LossSums") -> Self:
        """Divide summed losses by their weights or token counts."""
        return cls(
            objective=sums.weighted / (sums.weight or 1),
            zero_gain=_divide_or_none(sums.zero_gain_loss, sums.zero_gain_tokens),
            other=_divide_or_none(sums.other_loss, sums.other_tokens),
        )

    def __str__(self) -> str:
        zero_gain = _format_loss(self.zero_gain)
        other = _format_loss(self.other)
        return f"{self.objective:.3f} (zero-gain {zero_gain}, other {other})"


def _divide_or_none(loss_sum: float, token_count: float) -> float | None:
    return loss_sum / token_count if token_count else None


def _format_loss(loss: float | None) -> str:
    return "none" if loss is None else f"{loss:.3f}"


class ValidationCheck(_Frozen):
    """The losses after `step` steps, which took `seconds` in all."""

    step: int
    seconds: float
    training: Losses | None
    """The losses of the steps since the previous check. None at step 0."""
    validation: Losses


class TrieStats(_Frozen):
    """The size and shape of the trie that a model was tuned with."""

    titles: int
    """The items in the trie."""
    left_out: int
    """The items that are not in it, since they were never a target and there was no smoothing."""
    collisions: int
    """The items that share their title with another."""
    nodes: int
    zero_gain_share: float
    """The share of the titles' tokens that have no information gain."""


class TuningRecord(_Frozen):
    """How a model was tuned, or how far its tuning has come."""

    format: int = FORMAT
    settings: Tuning
    plan: TuningPlan
    data: str
    """The fingerprint of the titles and sequences."""
    interactions: int | None = None
    """How many interactions the data had, if the record tells."""
    tokenizer: str
    """The fingerprint of the tokenizer."""
    device: str
    trie: TrieStats
    checks: list[ValidationCheck] = []
    weights: str | None = None
    """The name of the weights' folder, beside the record. None until tuning has ended."""

    @property
    def best_check(self) -> ValidationCheck:
        """The check whose weights are kept. The first is of the untuned model, and doesn't count."""
        return min(self.checks[1:], key=lambda check: check.validation.objective)

    @property
    def is_finished(self) -> bool:
        """Whether all the steps have run, or `patience` checks have passed since the best."""
        if len(self.checks) < 2:
            return False
        best_step = self.best_check.step
        checks_since_best = sum(check.step > best_step for check in self.checks)
        return self.checks[-1].step >= self.plan.steps or checks_since_best >= self.settings.patience


def fingerprint_tuning_data(dataset: Dataset) -> str:
    """Return a digest of all that tuning reads: the titles and the sequences."""
    return hash_text("\0".join([fingerprint_training_data(dataset), *dataset.catalog.titles]))
