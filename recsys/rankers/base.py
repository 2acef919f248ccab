"""Rankers: from a history to a score for every item."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Ranker(Protocol):
    def scores(self, history: Sequence[int]) -> np.ndarray:
        """A finite score for each catalogue row, higher for better, given the rows that a user liked, oldest first."""
        ...
