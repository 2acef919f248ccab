"""SUBER (Corecco et al., 2024): a user who rates each item from a description of them and three of their past items."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ....recsys.retrieval.dense import l2_normalize
from .. import prompts
from ..config import SuberOptions
from ..personas import LIKE_THRESHOLD, MAX_STARS, Persona
from ..user_backends import UserBackend, Verdict, round_stars
from ..world import SimulationWorld
from .base import SimulatedUser

MAX_RATING = 10
RETRIEVED_ITEMS = 3
REPEAT_DISCOUNT = 0.1
"""A repeated item's rating is multiplied by this to the power of (times had / steps since last had)."""


class SuberUser(SimulatedUser):
    """Rates every item that is shown, from 1 to 10. The rating is the reward."""

    def __init__(self, persona: Persona, world: SimulationWorld, backend: UserBackend) -> None:
        super().__init__(persona, world, backend)
        self._options = world.get_options(SuberOptions)
        self.rng = world.make_rng("noise", persona.id)

    @classmethod
    def warm_up(cls, world: SimulationWorld) -> None:
        """Embed the catalogue, if past items are retrieved by embedding."""
        if world.get_options(SuberOptions).retrieval == "embedding":
            world.engine.item_vectors([0])

    @cached_property
    def description(self) -> str:
        """One sentence on the user's interests and mean rating."""
        interests = ", ".join(self.interests) or "many things"
        mean_rating = fmean(self.persona.stars) * MAX_RATING / MAX_STARS
        return f"Likes {interests}, and gives {mean_rating:.1f} of {MAX_RATING} on average."

    def profile_sections(self) -> PromptSections:
        """Return the description, and the latest ratings."""
        latest = list(zip(self.history_rows, self.history_stars, strict=True))[-RETRIEVED_ITEMS:]
        earlier_ratings = [self.describe_rating(row, stars, MAX_RATING) for row, stars in latest]
        return {"this_user": self.description, "earlier_ratings": earlier_ratings}

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Rate the items. Those for which the same past items are retrieved share a model call."""
        groups = defaultdict(list)
        for row in rows:
            groups[self._retrieve_history(row)].append(row)

        model = self.backend.model
        system = prompts.RATE_WITH_EXAMPLES if model and not model.is_small else prompts.RATE
        verdict_by_row: dict[int, Verdict | None] = {}
        for positions, group in groups.items():
            past_rows = [self.history_rows[position] for position in positions]
            past_stars = [self.history_stars[position] for position in positions]
            earlier_ratings = [
                f"{self.backend.describe_item(row)}: {stars * MAX_RATING / MAX_STARS:g}"
                for row, stars in zip(past_rows, past_stars, strict=True)
            ]
            sections = {"this_user": self.description, "earlier_ratings": earlier_ratings}
            rule_stars = self._rate_by_rule(group, past_rows, past_stars)
            rule_verdicts = [Verdict(stars > LIKE_THRESHOLD, stars) for stars in rule_stars]
            verdicts = self.backend.judge_items(system, sections, self.persona, group, rule_verdicts, MAX_RATING)
            verdict_by_row.update(zip(group, verdicts, strict=True))
        return [verdict_by_row[row] for row in rows]

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Rate the items one by one. After an unusable reply an item earns 0, and is not remembered."""
        rated = []
        for row in rows:
            (verdict,) = self.judge_items([row])
            if not verdict or not verdict.stars:
                self.rewards.append(0.0)
                continue
            reward = self._compute_reward(row, verdict.stars)
            self.rewards.append(reward)
            self.add_to_history(row, reward * MAX_STARS / MAX_RATING)
            rated.append(row)
        return rated

    def _compute_reward(self, row: int, stars: float) -> float:
        """Return the rating from 1 to 10, after the noise and the discount for a repeat."""
        noise = self.rng.normal(0, self._options.noise)
        rating = round(stars * MAX_RATING / MAX_STARS + noise)
        if times_had := self.history_rows.count(row):
            steps_since = self.history_rows[::-1].index(row) + 1
            rating = math.floor(rating * REPEAT_DISCOUNT ** (times_had / steps_since))
        return float(min(max(rating, 1), MAX_RATING))

    def _retrieve_history(self, row: int) -> tuple[int, ...]:
        """Return the positions in the history of the items to rate this one by. Ties go to the later."""
        if self._options.retrieval == "latest":
            return tuple(range(len(self.history_rows))[-RETRIEVED_ITEMS:])
        if self._options.retrieval == "features":
            vectors = self.world.population.item_categories
        else:
            vectors = self.world.engine.dense_index.vectors
        similarities = l2_normalize(vectors[self.history_rows]) @ vectors[row]
        nearest = np.argsort(similarities, kind="stable")[-RETRIEVED_ITEMS:]
        return tuple(sorted(nearest.tolist()))

    def _rate_by_rule(self, rows: Sequence[int], past_rows: list[int], past_stars: list[float]) -> list[float]:
        """Return the expected stars, moved by each past item's residual in proportion to its similarity."""
        vectors = self.world.preference_model.vectors
        similarities = (vectors[rows] @ vectors[past_rows].T).clip(min=0)
        residuals = np.array(past_stars) - self.expected_stars[past_rows]
        corrections = similarities @ residuals / (RETRIEVED_ITEMS + similarities.sum(axis=1))
        return [round_stars(stars, MAX_RATING) for stars in self.expected_stars[rows] + corrections]
