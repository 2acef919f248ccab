"""NARM's hyperparameters."""

from typing import TYPE_CHECKING

from pydantic import Field

from ..sequential.settings import SequenceSettings

if TYPE_CHECKING:
    from .network import NarmNetwork


class NarmSettings(SequenceSettings):
    """The settings of every sequence model, with NARM's defaults and limits."""

    method = "narm"
    title = "NARM"
    min_epochs = 4

    width: int = Field(default=64, ge=1, le=4096)
    """The size of an item's vector. The GRU's state is twice this."""
    length: int = Field(default=30, ge=1, le=512)
    """How many of a user's latest items are read. Attention's time and memory are quadratic in it."""

    def build_network(self, item_count: int, reads_times: bool = False) -> "NarmNetwork":
        """Build an uninitialised NARM network. This imports torch."""
        from .network import NarmNetwork

        return NarmNetwork(item_count, self.width, self.length)
