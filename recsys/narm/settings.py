"""What a user can choose about NARM and its training."""

from typing import TYPE_CHECKING

from pydantic import Field

from ..sequential.settings import SequenceSettings

if TYPE_CHECKING:
    from .network import NarmNetwork


class NarmSettings(SequenceSettings):
    method = "narm"
    title = "NARM"
    min_epochs = 4

    width: int = Field(default=64, ge=1, le=4096)
    """The size of an item's vector. The GRU's state is twice this."""
    length: int = Field(default=30, ge=1, le=512)
    """How many of a user's latest items the model reads. Attention's time and memory grow with its square."""

    def build_network(self, items: int) -> "NarmNetwork":
        from .network import NarmNetwork

        return NarmNetwork(items, self.width, self.length)
