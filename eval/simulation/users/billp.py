"""BiLLP's environment (Shi et al., 2024): a user whose ratings are fixed, and who quits when let down or bored."""

from collections.abc import Sequence

import numpy as np

from ..config import Billp
from ..personas import LIKE
from ..user_backends import Verdict
from ..world import World
from .base import Visitor

POOR, WINDOW = 2, 4
_PAIRS = 20_000


class Quitter(Visitor):
    @classmethod
    def prepare(cls, world: World) -> None:
        _too_alike(world)

    def judge(self, rows: Sequence[int]) -> list[Verdict | None]:
        return [Verdict(stars > LIKE, stars) for stars in self.expected[rows].tolist()]

    def react(self, rows: Sequence[int]) -> list[int]:
        """The item that makes them quit still earns its rating."""
        (row,), vectors = rows, self.world.engine.dense.vectors
        stars = round(float(self.expected[row]), 2)
        alike = [own for own in self.shown[-WINDOW:] if vectors[own] @ vectors[row] > _too_alike(self.world)]
        self.rewards.append(stars)
        self.have(row, stars)
        if stars < POOR or alike:
            self.has_quit = True
            self.aside("Quit", "it was poor" if stars < POOR else f"it was much like {self.world.title(alike[-1])}")
        return [row]


def _too_alike(world: World) -> float:
    """The cosine of two items' texts that only the share `boredom` of all pairs exceeds."""

    def measure() -> float:
        vectors, random = world.engine.dense.vectors, np.random.default_rng(0)
        first = random.integers(len(vectors), size=_PAIRS)
        second = (first + random.integers(1, max(len(vectors), 2), size=_PAIRS)) % len(vectors)
        cosines = np.einsum("ij,ij->i", vectors[first], vectors[second])
        return float(np.quantile(cosines, 1 - world.options(Billp).boredom))

    return world.once("too alike", measure)
