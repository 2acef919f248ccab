"""The popularity ranker."""

from collections.abc import Sequence

import numpy as np


class PopularityRanker:
    """The logarithm of how many users liked an item, scaled to 1 for the most liked."""

    def __init__(self, fans: np.ndarray) -> None:
        self._scores = np.log1p(fans) / np.log1p(fans.max(initial=1))

    def scores(self, history: Sequence[int]) -> np.ndarray:
        return self._scores
