"""The settings of IGD's tuning and decoding."""

import os
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.errors import RecgraphError
from ...core.options import ModelSettings

DEFAULT_BETAS = {"plain": 1.0, "igd": 0.1, "pos": 0.5, "cft": 0.5}
DEFAULT_CFT_ALPHA = 0.1
PAPER_ALPHA = 0.2
"""The default is 0, since no alpha above it was more accurate: see docs/evaluation/results.md."""
DEFAULT_EPOCHS = 3
MAX_STEPS_WITHOUT_CUDA = 500
"""Three epochs of a real data set would take a CPU days."""


class Tuning(ModelSettings):
    """How a model is tuned. A setting left at None depends on the loss, the data or the device."""

    title = "IGD"

    model: str = Field(default="HuggingFaceTB/SmolLM2-135M", min_length=1)
    """A causal language model: a Hub id or a folder."""
    loss: Literal["plain", "igd", "pos", "cft"] = "igd"
    beta: float | None = Field(default=None, ge=0, le=1)
    """The weight of a zero-gain token; for pos and cft, of a title's last token."""
    cft_alpha: float | None = Field(default=None, ge=0)
    """The weight of CFT's second loss, on what the history adds to the logits."""
    layout: Literal["packed", "rows"] = "packed"
    """Whether one pass over a run of titles trains them all (packed), or only the last (rows)."""
    history: int = Field(default=10, ge=1, le=1000)
    """How many of a user's latest titles the model reads."""
    smoothing: float = Field(default=1.0, ge=0)
    """Added to every item's count. With 0, an item that was never a target is left out of the trie."""
    lora: int = Field(default=0, ge=0, le=1024)
    """The rank of LoRA's adapters. With 0, all weights are tuned."""
    epochs: int | None = Field(default=None, ge=1)
    steps: int | None = Field(default=None, ge=1)
    """Optimiser steps. If `epochs` is given too, tuning ends at whichever comes first."""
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
    def _require_local_model(cls, name: str) -> str:
        if name == "none" or name.startswith(("openai:", "deepseek:", "compatible:")):
            raise RecgraphError(f"IGD tunes a model's weights, and {name!r} has none here. Give a Hub id or a folder.")
        return name.removeprefix("local:")

    @model_validator(mode="after")
    def _check_loss_options(self) -> Self:
        if self.loss == "plain" and self.beta not in (None, 1):
            raise RecgraphError("The plain loss weighs all tokens alike. Leave out beta, or choose another loss.")
        if self.loss != "cft" and self.cft_alpha:
            raise RecgraphError(f"cft_alpha is for the cft loss, not {self.loss}. Leave it out, or choose that loss.")
        return self

    @property
    def loss_weights(self) -> tuple[float, float]:
        """`beta` and `cft_alpha`, with defaults applied. The latter is 0 for any loss but CFT."""
        beta = DEFAULT_BETAS[self.loss] if self.beta is None else self.beta
        if self.loss != "cft":
            return beta, 0.0
        if self.cft_alpha is None:
            return beta, DEFAULT_CFT_ALPHA
        return beta, self.cft_alpha

    def to_canonical(self) -> Self:
        """Return a normal form, so that settings which give the same loss compare equal."""
        beta, cft_alpha = self.loss_weights
        loss = self.loss
        if beta == 1 and not cft_alpha:
            loss = "plain"
        return self.model_copy(update={"loss": loss, "beta": beta, "cft_alpha": cft_alpha})


class Decoding(ModelSettings):
    """Which tuned model recommends, and how it searches the trie."""

    title = "IGD"

    tuned: str | None = None
    """A tuned model's folder. None selects the data set's default model."""
    device: str | None = None
    """A torch device's name. None selects RECGRAPH_DEVICE, or the fastest."""
    decoder: Literal["best-first", "beam", "exact"] = "best-first"
    alpha: float = Field(default=0.0, ge=0, le=1)
    """The share of a token's cost, -log p, that is waived if it has its siblings' highest gain."""
    penalty: float = Field(default=0.0, ge=0, le=10)
    """A title's score is divided by its length to this power: 0 is D3, and 1 is BIGRec."""
    beams: int = Field(default=10, ge=1, le=1000)
    """For `beam`: the number of beams, which is raised to the number of items asked for."""
    budget: int = Field(default=112, ge=1)
    """For `best-first`: tokens to read per ten items, before it finishes those that look best."""

    @field_validator("tuned", mode="before")
    @classmethod
    def _convert_path_to_str(cls, path: Any) -> Any:
        return os.fspath(path) if isinstance(path, os.PathLike) else path
