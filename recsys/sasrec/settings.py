"""SASRec's hyperparameters."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from ...core.errors import RecgraphError
from ..sequential.settings import SequenceSettings

if TYPE_CHECKING:
    from ..sequential.network import SequenceNetwork


class SasRecSettings(SequenceSettings):
    """The settings of every sequence model, plus the shape of SASRec's attention."""

    method = "sasrec"
    title = "SASRec"
    former_defaults: ClassVar[dict[str, Any]] = {"times": False}

    blocks: int = Field(default=2, ge=1, le=64)
    """The number of self-attention blocks."""
    heads: int = Field(default=2, ge=1)
    """Attention heads in a block. They must divide the width."""
    times: bool = True
    """Whether to read the time between a user's interactions, where the data has times."""

    @property
    def wants_times(self) -> bool:
        """Whether the model reads the time between interactions, where the data has times."""
        return self.times

    @model_validator(mode="after")
    def _check_heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise RecgraphError(
                f"SASRec can't share a width of {self.width} among {self.heads} heads. "
                "Make the width a multiple of the heads."
            )
        return self

    def build_network(self, item_count: int, reads_times: bool = False) -> "SequenceNetwork":
        """Build an uninitialised SASRec network. This imports torch."""
        from .network import SasRecNetwork

        return SasRecNetwork(item_count, self.width, self.length, self.blocks, self.heads, reads_times)
