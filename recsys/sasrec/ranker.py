"""A trained SASRec, as a ranker for any history."""

from ..sequential.ranker import SequenceRanker
from .settings import SasRecSettings


class SasRec(SequenceRanker):
    kind = SasRecSettings
