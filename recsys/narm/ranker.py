"""A trained NARM, as a ranker for any history."""

from ..sequential.ranker import SequenceRanker
from .settings import NarmSettings


class Narm(SequenceRanker):
    kind = NarmSettings
