"""BiLLP's environment (Shi et al., 2024): a user whose ratings are fixed, and who quits when let down or bored."""

from collections.abc import Sequence

import numpy as np

from ..config import BillpOptions
from ..personas import LIKE_THRESHOLD
from ..user_backends import Verdict
from ..world import SimulationWorld
from .base import SimulatedUser

QUIT_BELOW_STARS, BOREDOM_WINDOW = 2, 4
_PAIRS = 20_000


class BillpUser(SimulatedUser):
    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        _too_alike(world)

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        return [Verdict(stars > LIKE_THRESHOLD, stars) for stars in self.expected_stars[rows].tolist()]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """The item that makes them quit still earns its rating."""
        (row,), vectors = rows, self.world.engine.dense_index.vectors
        stars = round(float(self.expected_stars[row]), 2)
        alike = [own for own in self.shown[-BOREDOM_WINDOW:] if vectors[own] @ vectors[row] > _too_alike(self.world)]
        self.rewards.append(stars)
        self.add_to_history(row, stars)
        if stars < QUIT_BELOW_STARS or alike:
            self.has_quit = True
            self.add_transcript_note(
                "Quit",
                "it was poor" if stars < QUIT_BELOW_STARS else f"it was much like {self.world.item_title(alike[-1])}",
            )
        return [row]


def _too_alike(world: SimulationWorld) -> float:
    """The cosine of two items' texts that only the share `boredom` of all pairs exceeds."""

    def measure() -> float:
        vectors, random = world.engine.dense_index.vectors, np.random.default_rng(0)
        first = random.integers(len(vectors), size=_PAIRS)
        second = (first + random.integers(1, max(len(vectors), 2), size=_PAIRS)) % len(vectors)
        cosines = np.einsum("ij,ij->i", vectors[first], vectors[second])
        return float(np.quantile(cosines, 1 - world.get_options(BillpOptions).boredom))

    return world.get_or_compute("too alike", measure)
