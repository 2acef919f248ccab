"""Serving a trained SASRec."""

from ..sequential.ranker import SequenceRanker
from .settings import SasRecSettings


class SasRec(SequenceRanker):
    """A trained SASRec. Open its file with `load`, then call `recommend` with any history."""

    kind = SasRecSettings
