"""BiLLP's environment (Shi et al., 2024): a user whose ratings are fixed, and who quits when let down or bored."""

from collections.abc import Sequence

import numpy as np

from ..config import BillpOptions
from ..personas import LIKE_THRESHOLD
from ..user_backends import Verdict
from ..world import SimulationWorld
from .base import SimulatedUser

QUIT_BELOW_STARS = 2
BOREDOM_WINDOW = 4
"""The user quits at an item that is too similar to any of this many that were shown before it."""
_SAMPLED_PAIRS = 20_000


class BillpUser(SimulatedUser):
    """Is shown one item a step, and gives it the preference model's rating. It uses no language model."""

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        """Embed the catalogue and estimate the boredom threshold."""
        _get_boredom_threshold(world)

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Give each item its expected rating, and take it if that is a like."""
        return [Verdict(stars > LIKE_THRESHOLD, stars) for stars in self.expected_stars[rows].tolist()]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Rate the page's only item. The item that makes the user quit still earns its rating."""
        (row,) = rows
        vectors = self.world.engine.dense_index.vectors
        stars = round(float(self.expected_stars[row]), 2)
        too_similar = [
            earlier
            for earlier in self.shown[-BOREDOM_WINDOW:]
            if vectors[earlier] @ vectors[row] > _get_boredom_threshold(self.world)
        ]
        self.rewards.append(stars)
        self.add_to_history(row, stars)
        if stars < QUIT_BELOW_STARS:
            self._quit("it was poor")
        elif too_similar:
            self._quit(f"it was much like {self.world.item_title(too_similar[-1])}")
        return [row]

    def _quit(self, reason: str) -> None:
        self.has_quit = True
        self.add_transcript_note("Quit", reason)


def _get_boredom_threshold(world: SimulationWorld) -> float:
    """Return the cosine of two items' texts that only the share `boredom` of all pairs exceeds."""

    def estimate() -> float:
        vectors = world.engine.dense_index.vectors
        rng = np.random.default_rng(0)
        first = rng.integers(len(vectors), size=_SAMPLED_PAIRS)
        offsets = rng.integers(1, max(len(vectors), 2), size=_SAMPLED_PAIRS)
        second = (first + offsets) % len(vectors)
        cosines = np.einsum("ij,ij->i", vectors[first], vectors[second])
        return float(np.quantile(cosines, 1 - world.get_options(BillpOptions).boredom))

    return world.get_or_compute("too alike", estimate)
