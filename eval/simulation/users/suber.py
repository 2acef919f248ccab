"""SUBER (Corecco et al., 2024): a user who rates each item from a description of them and three of their past items."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from .. import prompts
from ..config import SuberOptions as Options
from ..personas import LIKE_THRESHOLD, MAX_STARS, Persona
from ..preference_model import l2_normalize
from ..user_backends import UserBackend, Verdict, round_stars
from ..world import SimulationWorld
from .base import SimulatedUser

MAX_RATING, RETRIEVED_ITEMS, REPEAT_DISCOUNT = 10, 3, 0.1


class SuberUser(SimulatedUser):
    def __init__(self, person: Persona, world: SimulationWorld, mind: UserBackend) -> None:
        super().__init__(person, world, mind)
        self._options = world.get_options(Options)
        self.random = world.make_rng("noise", person.id)

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        if world.get_options(Options).retrieval == "embedding":
            world.engine.item_vectors([0])

    @cached_property
    def description(self) -> str:
        mean = fmean(self.persona.stars) * MAX_RATING / MAX_STARS
        return f"Likes {', '.join(self.interests) or 'many things'}, and gives {mean:.1f} of {MAX_RATING} on average."

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Items for which the same past is retrieved share a call."""
        groups = defaultdict(list)
        verdicts: dict[int, Verdict | None] = {}
        for row in rows:
            groups[self._retrieve(row)].append(row)
        for places, own in groups.items():
            past = [(self.history_rows[at], self.history_stars[at]) for at in places]
            earlier = [f"{self.backend.describe_item(row)}: {stars * MAX_RATING / MAX_STARS:g}" for row, stars in past]
            facts = {"this_user": self.description, "earlier_ratings": earlier}
            rule = [Verdict(stars > LIKE_THRESHOLD, stars) for stars in self._by_rule(own, past)]
            verdicts |= dict(
                zip(
                    own, self.backend.judge_items(prompts.RATE, facts, self.persona, own, rule, MAX_RATING), strict=True
                )
            )
        return [verdicts[row] for row in rows]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Whatever is shown is rated. After an unusable reply the item earns nothing, and is not remembered."""
        rated = []
        for row in rows:
            (verdict,) = self.judge_items([row])
            self.rewards.append(self._reward(row, verdict.stars) if verdict and verdict.stars else 0.0)
            if self.rewards[-1]:
                self.add_to_history(row, self.rewards[-1] * MAX_STARS / MAX_RATING)
                rated.append(row)
        return rated

    def _reward(self, row: int, stars: float) -> float:
        rating = round(stars * MAX_RATING / MAX_STARS + self.random.normal(0, self._options.noise))
        if times := self.history_rows.count(row):
            rating = math.floor(rating * REPEAT_DISCOUNT ** (times / (self.history_rows[::-1].index(row) + 1)))
        return float(min(max(rating, 1), MAX_RATING))

    def _retrieve(self, row: int) -> tuple[int, ...]:
        """Places in their past. Of equally like items, the later are taken."""
        if self._options.retrieval == "latest":
            return tuple(range(len(self.history_rows))[-RETRIEVED_ITEMS:])
        table = (
            self.world.population.item_categories
            if self._options.retrieval == "features"
            else self.world.engine.dense_index.vectors
        )
        return tuple(
            sorted(
                np.argsort(l2_normalize(table[self.history_rows]) @ table[row], kind="stable")[
                    -RETRIEVED_ITEMS:
                ].tolist()
            )
        )

    def _by_rule(self, rows: Sequence[int], past: list[tuple[int, float]]) -> list[float]:
        """The expected rating, moved by how far each retrieved item surprised them, as far as it is like this one."""
        had, stars = (list(part) for part in zip(*past, strict=True))
        vectors = self.world.preference_model.vectors
        likeness = (vectors[rows] @ vectors[had].T).clip(min=0)
        surprise = likeness @ (np.array(stars) - self.expected_stars[had]) / (RETRIEVED_ITEMS + likeness.sum(axis=1))
        return [round_stars(own, MAX_RATING) for own in self.expected_stars[rows] + surprise]
