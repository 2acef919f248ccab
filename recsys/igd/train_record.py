"""How a model was tuned."""

import hashlib
import math
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, ConfigDict

from ..data.dataset import Dataset
from ..sequential.ranker import fingerprint_training_data
from .settings import DEFAULT_EPOCHS, MAX_STEPS_WITHOUT_CUDA, Tuning

if TYPE_CHECKING:
    from .losses import LossSums

FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class TuningPlan(_Frozen):
    """The settings that depend on the data and the device, worked out."""

    steps: int
    steps_an_epoch: int
    batch_size: int
    learning_rate: float
    check_every: int
    precision: Literal["float32", "bfloat16"]

    @classmethod
    def from_settings(
        cls, settings: Tuning, targets: int, cuda: bool, precision: Literal["float32", "bfloat16"]
    ) -> Self:
        batch_size = settings.batch_size or (128 if cuda else 32)
        epoch = math.ceil(targets / batch_size)
        given = [most for most in (settings.steps, (settings.epochs or 0) * epoch) if most]
        steps = min(given or [DEFAULT_EPOCHS * epoch, *([] if cuda else [MAX_STEPS_WITHOUT_CUDA])])
        return cls(
            steps=steps,
            steps_an_epoch=epoch,
            batch_size=batch_size,
            learning_rate=settings.learning_rate or (1e-3 if settings.lora else 3e-4),
            check_every=settings.check_every or min(max(math.ceil(steps / 10), 10), 1000),
            precision=precision,
        )

    def learning_rate_at(self, step: int) -> float:
        """It rises over the first twentieth of the steps, or the first 100, and then falls in a line towards 0."""
        warm_up = min(math.ceil(self.steps / 20), 100)
        return self.learning_rate * min((step + 1) / warm_up, (self.steps - step) / (self.steps - warm_up + 1))


class Losses(_Frozen):
    objective: float
    """The weighted loss that is minimised."""
    zero_gain: float | None
    other: float | None
    """The mean cross-entropy of each kind of token, unweighted."""

    @classmethod
    def from_sums(cls, sums: "LossSums") -> Self:
        return cls(
            objective=sums.weighted / (sums.weight or 1),
            zero_gain=sums.zero_gain_loss / sums.zero_gain_tokens if sums.zero_gain_tokens else None,
            other=sums.other_loss / sums.other_tokens if sums.other_tokens else None,
        )

    def __str__(self) -> str:
        zero_gain, other = ("none" if loss is None else f"{loss:.3f}" for loss in (self.zero_gain, self.other))
        return f"{self.objective:.3f} (zero-gain {zero_gain}, other {other})"


class ValidationCheck(_Frozen):
    step: int
    seconds: float
    training: Losses | None
    """Over the steps since the check before."""
    validation: Losses


class TrieStats(_Frozen):
    titles: int
    left_out: int
    collisions: int
    nodes: int
    zero_gain_share: float


class TuningRecord(_Frozen):
    format: int = FORMAT
    settings: Tuning
    plan: TuningPlan
    data: str
    tokenizer: str
    """Those two are fingerprints."""
    device: str
    trie: TrieStats
    checks: list[ValidationCheck] = []
    weights: str | None = None
    """The model's folder, beside the record, once tuning has ended."""

    @property
    def best_check(self) -> ValidationCheck:
        """The check whose weights are kept. The first is of the untuned model, and doesn't count."""
        return min(self.checks[1:], key=lambda check: check.validation.objective)

    @property
    def is_finished(self) -> bool:
        if len(self.checks) < 2:
            return False
        worse = sum(check.step > self.best_check.step for check in self.checks)
        return self.checks[-1].step >= self.plan.steps or worse >= self.settings.patience


def fingerprint_tuning_data(dataset: Dataset) -> str:
    """The fingerprint of all that tuning reads: the titles and the sequences."""
    return hashlib.sha256(
        "\0".join([fingerprint_training_data(dataset), *dataset.catalog.titles]).encode()
    ).hexdigest()[:16]
