"""InstructRec (Xu et al., 2025): re-rank ten candidates by a user's instruction."""

from .benchmark import prepare

__all__ = ["prepare"]
