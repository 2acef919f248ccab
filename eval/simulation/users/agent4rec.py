"""Agent4Rec (Zhang et al., 2024): a user with three traits, who remembers facts and feelings, tires and leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ...episodes.episode import RecommenderTurn
from .. import prompts
from ..personas import LIKE_THRESHOLD, Persona
from ..user_backends import UserBackend, Verdict, round_stars
from ..world import SimulationWorld
from .base import SimulatedUser

TRAIT_DESCRIPTIONS = {
    "activity": (
        "seldom takes anything, and soon leaves",
        "takes something now and then",
        "takes much, and stays long",
    ),
    "conformity": ("rates as the crowd does", "weighs the crowd's view and their own", "ignores the crowd's ratings"),
    "diversity": ("keeps to a few kinds", "sometimes tries another kind", "tries all kinds"),
}
TIREDNESS_LEVELS = ("fresh", "a little tired", "very tired")
SATISFACTION_LEVELS = ("very unhappy", "unhappy", "indifferent", "happy", "very happy")
STAY, LEAVE = "look at one more page", "leave for today"
MAX_RECALLED_MEMORIES, REFLECTION_THRESHOLD = 5, 3

# With no model, what each tier means.
_BAR = (0.55, 0.5, 0.45)
"""By diversity, the appeal that an item must have."""
_OWN_VIEW = (0.8, 1.0, 1.2)
"""By conformity, how much of their own difference from the crowd is in a rating."""
_PATIENCE = (0.1, 0.3, 0.5)
"""By activity. They stay while this and their mood come to 0.25 for each degree of tiredness, counted from 1."""


@dataclass(frozen=True)
class MemoryRecord:
    text: str
    vector: np.ndarray
    mood: float | None = None
    """From 0 to 1, in an emotional memory."""


class Agent4RecUser(SimulatedUser):
    def __init__(self, person: Persona, world: SimulationWorld, mind: UserBackend) -> None:
        super().__init__(person, world, mind)
        self._memories: list[MemoryRecord] = []
        self._unreflected = self._pages = self._taken = 0

    @cached_property
    def profile(self) -> PromptSections:
        plain = (
            f"Likes {', '.join(self.interests) or 'many things'}; gives "
            f"{fmean(self.persona.stars):.1f} of 5 on average."
        )
        taste = self.backend.write_text(
            prompts.SUMMARIZE_TASTE, self.history_sections() | {"in_short": plain}, "taste", plain
        )
        return {
            "this_user": [TRAIT_DESCRIPTIONS[name][tier] for name, tier in self.persona.traits.items()],
            "taste": taste,
        }

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        traits, crowd = self.persona.traits, self.world.population.item_means[rows]
        stars = self.expected_stars[rows]
        if self.world.population.max_rating:
            stars = crowd + _OWN_VIEW[traits["conformity"]] * (stars - crowd)
        appeal = self.world.preference_model.predict_acceptance(self.history_rows, rows)
        rule = [
            Verdict(bool(p > _BAR[traits["diversity"]]), round_stars(own)) for p, own in zip(appeal, stars, strict=True)
        ]
        facts = self.profile | {"memories": [own.text for own in self._recall(rows)]} | self.history_sections()
        return self.backend.judge_items(prompts.JUDGE_PAGE, facts, self.persona, rows, rule)

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        verdicts, self._pages = self.judge_items(rows), self._pages + 1
        taken = {row: own for row, own in zip(rows, verdicts, strict=True) if own and own.takes}
        for row, verdict in taken.items():
            assert verdict.stars
            self.add_to_history(row, verdict.stars)
        likes = [float(row in taken and (taken[row].stars or 0) > LIKE_THRESHOLD) for row in rows]
        self.rewards += likes
        self._taken += len(taken)
        if any(verdicts):
            took = "; ".join(self.describe_rating(row, own.stars or 0) for row, own in taken.items()) or "nothing"
            self._remember(f"Page {self._pages} showed {self.world.join_titles(rows)}. I took {took}.", rows)
            felt = " ".join(own.feeling for own in taken.values()).strip()
            felt = felt or f"I liked {sum(likes):g} of the {len(rows)} items of page {self._pages}."
            self.add_transcript_note("Felt", felt)
            self._remember(felt, rows, fmean(likes))
        return list(taken)

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """They leave only by deciding to: an unusable reply leaves them where they are."""
        if offer is None or not offer.items:
            return super().say(offer)
        tiredness, recalled = min(self._pages // 2, 2), self._recall(self.world.engine.rows(offer.items))
        stays = _PATIENCE[self.persona.traits["activity"]] + _mood(recalled) >= 0.25 * (1 + tiredness)
        facts = self.profile | {"memories": [own.text for own in recalled], "they_are": TIREDNESS_LEVELS[tiredness]}
        return (
            None
            if self.backend.choose_option(prompts.STAY_OR_LEAVE, facts, (STAY, LEAVE), STAY if stays else LEAVE)
            == LEAVE
            else ""
        )

    def finish_episode(self) -> dict[str, float]:
        facts = self.profile | {"memories": [own.text for own in self._memories[-2 * MAX_RECALLED_MEMORIES :]]}
        plain = f"I liked {sum(self.rewards):g} of {len(self.rewards)} items.", _mood(self._memories)
        measures = {"pages": float(self._pages), "view_ratio": self._taken / max(len(self.rewards), 1)}
        if not (answer := self.backend.assess_level(prompts.INTERVIEW, facts, SATISFACTION_LEVELS, plain)):
            return measures
        satisfaction = float(1 + round(9 * answer[1]))
        self.add_transcript_note("Interview", f"{satisfaction:g} of 10. {answer[0]}")
        return measures | {"satisfaction": satisfaction}

    def _remember(self, text: str, rows: Sequence[int], mood: float | None = None) -> None:
        vector = self.world.preference_model.centroid(rows)
        self._memories.append(MemoryRecord(text, vector, mood))
        self._unreflected += 1
        if self._unreflected > REFLECTION_THRESHOLD:
            latest, self._unreflected = self._memories[-self._unreflected :], 0
            plain = f"I am {SATISFACTION_LEVELS[round(_mood(latest) * 4)]} with the recommender.", _mood(latest)
            facts = self.profile | {"memories": [own.text for own in latest]}
            if reflection := self.backend.assess_level(prompts.REFLECT, facts, SATISFACTION_LEVELS, plain):
                self.add_transcript_note("Reflected", reflection[0])
                self._memories.append(MemoryRecord(reflection[0], vector, reflection[1]))

    def _recall(self, rows: Sequence[int]) -> list[MemoryRecord]:
        """Those that are about the items most like these, oldest first."""
        centre = self.world.preference_model.centroid(rows)
        nearest = np.argsort([own.vector @ centre for own in self._memories], kind="stable")[-MAX_RECALLED_MEMORIES:]
        return [self._memories[at] for at in sorted(nearest)]


def _mood(memories: Sequence[MemoryRecord]) -> float:
    return fmean([own.mood for own in memories if own.mood is not None] or [0])
