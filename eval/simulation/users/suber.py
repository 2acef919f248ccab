"""SUBER (Corecco et al., 2024): a user who rates each item from a description of them and three of their past items."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from .. import prompts
from ..config import Suber as Options
from ..personas import LIKE, TOP, Person
from ..preference_model import unit
from ..user_backends import Mind, Verdict, rounded
from ..world import World
from .base import Visitor

SCALE, RETRIEVED, DISCOUNT = 10, 3, 0.1


class Suber(Visitor):
    def __init__(self, person: Person, world: World, mind: Mind) -> None:
        super().__init__(person, world, mind)
        self._options = world.options(Options)
        self.random = world.random("noise", person.id)

    @classmethod
    def prepare(cls, world: World) -> None:
        if world.options(Options).retrieval == "embedding":
            world.engine.vectors([0])

    @cached_property
    def description(self) -> str:
        mean = fmean(self.person.stars) * SCALE / TOP
        return f"Likes {', '.join(self.interests) or 'many things'}, and gives {mean:.1f} of {SCALE} on average."

    def judge(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Items for which the same past is retrieved share a call."""
        groups = defaultdict(list)
        verdicts: dict[int, Verdict | None] = {}
        for row in rows:
            groups[self._retrieve(row)].append(row)
        for places, own in groups.items():
            past = [(self.rows[at], self.stars[at]) for at in places]
            earlier = [f"{self.mind.line(row)}: {stars * SCALE / TOP:g}" for row, stars in past]
            facts = {"this_user": self.description, "earlier_ratings": earlier}
            rule = [Verdict(stars > LIKE, stars) for stars in self._by_rule(own, past)]
            verdicts |= dict(zip(own, self.mind.judge(prompts.RATE, facts, self.person, own, rule, SCALE), strict=True))
        return [verdicts[row] for row in rows]

    def react(self, rows: Sequence[int]) -> list[int]:
        """Whatever is shown is rated. After an unusable reply the item earns nothing, and is not remembered."""
        rated = []
        for row in rows:
            (verdict,) = self.judge([row])
            self.rewards.append(self._reward(row, verdict.stars) if verdict and verdict.stars else 0.0)
            if self.rewards[-1]:
                self.have(row, self.rewards[-1] * TOP / SCALE)
                rated.append(row)
        return rated

    def _reward(self, row: int, stars: float) -> float:
        rating = round(stars * SCALE / TOP + self.random.normal(0, self._options.noise))
        if times := self.rows.count(row):
            rating = math.floor(rating * DISCOUNT ** (times / (self.rows[::-1].index(row) + 1)))
        return float(min(max(rating, 1), SCALE))

    def _retrieve(self, row: int) -> tuple[int, ...]:
        """Places in their past. Of equally like items, the later are taken."""
        if self._options.retrieval == "latest":
            return tuple(range(len(self.rows))[-RETRIEVED:])
        table = self.world.people.kinds if self._options.retrieval == "features" else self.world.engine.dense.vectors
        return tuple(sorted(np.argsort(unit(table[self.rows]) @ table[row], kind="stable")[-RETRIEVED:].tolist()))

    def _by_rule(self, rows: Sequence[int], past: list[tuple[int, float]]) -> list[float]:
        """The expected rating, moved by how far each retrieved item surprised them, as far as it is like this one."""
        had, stars = (list(part) for part in zip(*past, strict=True))
        vectors = self.world.tastes.vectors
        likeness = (vectors[rows] @ vectors[had].T).clip(min=0)
        surprise = likeness @ (np.array(stars) - self.expected[had]) / (RETRIEVED + likeness.sum(axis=1))
        return [rounded(own, SCALE) for own in self.expected[rows] + surprise]
