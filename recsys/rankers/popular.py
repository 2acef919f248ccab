"""The popularity ranker."""

from collections.abc import Sequence

import numpy as np


class PopularityRanker:
    """Scores an item by the logarithm of its like count, scaled to 1 for the most liked."""

    def __init__(self, like_counts: np.ndarray) -> None:
        self._scores = np.log1p(like_counts) / np.log1p(like_counts.max(initial=1))

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the score of each catalogue row, which is the same for every history."""
        return self._scores
