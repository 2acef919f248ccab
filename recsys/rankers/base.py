"""The interface that every ranker implements."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Ranker(Protocol):
    """A model that turns a history into a score for every item."""

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return a finite score for each catalogue row, higher for better.

        `history` holds the catalogue rows that a user liked, oldest first.
        """
        ...
