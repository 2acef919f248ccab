"""Serving a trained NARM."""

from ..sequential.ranker import SequenceRanker
from .settings import NarmSettings


class Narm(SequenceRanker):
    """A trained NARM. Open its file with `load`, then call `recommend` with any history."""

    kind = NarmSettings
