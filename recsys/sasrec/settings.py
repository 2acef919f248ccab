"""What a user can choose about SASRec and its training."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from ...core.errors import RecgraphError
from ..sequential.settings import SequenceSettings

if TYPE_CHECKING:
    from ..sequential.network import SequenceNetwork


class SasRecSettings(SequenceSettings):
    method = "sasrec"
    title = "SASRec"

    blocks: int = Field(default=2, ge=1, le=64)
    """How many self-attention blocks."""
    heads: int = Field(default=2, ge=1)
    """Attention heads in a block. They must divide the width."""

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise RecgraphError(
                f"SASRec can't share a width of {self.width} among {self.heads} heads. "
                "Make the width a multiple of the heads."
            )
        return self

    def build_network(self, items: int) -> "SequenceNetwork":
        from .network import SasRecNetwork

        return SasRecNetwork(items, self.width, self.length, self.blocks, self.heads)
