"""Serving a trained SASRec."""

from functools import cached_property

from ..sequential.ranker import SequenceRanker
from .inference import SasRecInference
from .settings import SasRecSettings


class SasRec(SequenceRanker):
    """A trained SASRec. Open its file with `load`, then call `recommend` with any history."""

    kind = SasRecSettings

    @cached_property
    def _network(self) -> SasRecInference:
        settings = self.training.settings
        assert isinstance(settings, SasRecSettings)
        return SasRecInference(self._weights, settings.length, settings.blocks, settings.heads)
