"""What a user can choose about tuning and decoding."""

import os
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.errors import RecgraphError
from ...core.options import ModelSettings

DEFAULT_BETAS = {"plain": 1.0, "igd": 0.1, "pos": 0.5, "cft": 0.5}
DEFAULT_CFT_ALPHA = 0.1
DEFAULT_EPOCHS = 3
MAX_STEPS_WITHOUT_CUDA = 500
"""Three epochs of a real data set would take a CPU days."""


class Tuning(ModelSettings):
    """A setting left at None goes by the loss or the device."""

    title = "IGD"

    model: str = Field(default="HuggingFaceTB/SmolLM2-135M", min_length=1)
    """A causal language model: a Hub id or a folder."""
    loss: Literal["plain", "igd", "pos", "cft"] = "igd"
    beta: float | None = Field(default=None, ge=0, le=1)
    """The weight of a zero-gain token; for pos and cft, of a title's last token."""
    cft_alpha: float | None = Field(default=None, ge=0)
    """The weight of CFT's second loss, on what the history adds to the logits."""
    layout: Literal["packed", "rows"] = "packed"
    """Whether one pass over some titles trains them all, or only the last."""
    history: int = Field(default=10, ge=1, le=1000)
    """How many of a user's latest titles the model reads."""
    smoothing: float = Field(default=1.0, ge=0)
    """Added to every item's count. With 0, an item that was never a target is left out of the trie."""
    lora: int = Field(default=0, ge=0, le=1024)
    """The rank of LoRA's adapters. With 0, all weights are tuned."""
    epochs: int | None = Field(default=None, ge=1)
    steps: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1)
    """Target titles in one step, over all devices."""
    learning_rate: float | None = Field(default=None, gt=0, le=1)
    check_every: int | None = Field(default=None, ge=1)
    """Steps from one validation and checkpoint to the next."""
    patience: int = Field(default=3, ge=1)
    """Stop after this many checks in a row without a better validation loss."""
    precision: Literal["float32", "bfloat16"] | None = None
    seed: int = 0

    @field_validator("model")
    @classmethod
    def _local(cls, name: str) -> str:
        if name == "none" or name.startswith(("openai:", "deepseek:", "compatible:")):
            raise RecgraphError(f"IGD tunes a model's weights, and {name!r} has none here. Give a Hub id or a folder.")
        return name.removeprefix("local:")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.loss == "plain" and self.beta not in (None, 1):
            raise RecgraphError("The plain loss weighs all tokens alike. Leave out beta, or choose another loss.")
        if self.loss != "cft" and self.cft_alpha:
            raise RecgraphError(f"cft_alpha is for the cft loss, not {self.loss}. Leave it out, or choose that loss.")
        return self

    @property
    def loss_weights(self) -> tuple[float, float]:
        """beta, and CFT's alpha."""
        beta = DEFAULT_BETAS[self.loss] if self.beta is None else self.beta
        return beta, (DEFAULT_CFT_ALPHA if self.cft_alpha is None else self.cft_alpha) if self.loss == "cft" else 0.0

    def to_canonical(self) -> Self:
        """One spelling for all the settings that tune alike."""
        beta, cft_alpha = self.loss_weights
        loss = "plain" if beta == 1 and not cft_alpha else self.loss
        return self.model_copy(update={"loss": loss, "beta": beta, "cft_alpha": cft_alpha})


class Decoding(ModelSettings):
    title = "IGD"

    tuned: str | None = None
    """A tuned model's folder, if not the one that serves the data set."""
    device: str | None = None
    decoder: Literal["best-first", "beam", "exact"] = "best-first"
    alpha: float = Field(default=0.2, ge=0, le=1)
    """The share of a token's cost that is waived if it gains the most among its siblings."""
    penalty: float = Field(default=0.0, ge=0, le=10)
    """A title's score is divided by its length to this power: 0 is D3, and 1 is BIGRec."""
    beams: int = Field(default=10, ge=1, le=1000)
    """For `beam`. There are never fewer than the items asked for."""
    budget: int = Field(default=96, ge=1)
    """For `best-first`: the tokens that it may read for ten items, before it finishes those that look best."""

    @field_validator("tuned", mode="before")
    @classmethod
    def _path(cls, path: Any) -> Any:
        return os.fspath(path) if isinstance(path, os.PathLike) else path
