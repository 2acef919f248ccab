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
    "conformity": (
        "rates as the crowd does",
        "weighs the crowd's view and their own",
        "ignores the crowd's ratings",
    ),
    "diversity": ("keeps to a few kinds", "sometimes tries another kind", "tries all kinds"),
}
TIREDNESS_LEVELS = ("fresh", "a little tired", "very tired")
SATISFACTION_LEVELS = ("very unhappy", "unhappy", "indifferent", "happy", "very happy")
STAY = "look at one more page"
LEAVE = "leave for today"
MAX_RECALLED_MEMORIES = 5
REFLECTION_THRESHOLD = 3
"""The user reflects once they have more than this many new memories."""

# What each tier of a trait means to the rules, when there is no model.
_ACCEPTANCE_THRESHOLD_BY_DIVERSITY = (0.55, 0.5, 0.45)
_DEVIATION_WEIGHT_BY_CONFORMITY = (0.8, 1.0, 1.2)
"""How much of the user's difference from the crowd is in a rating."""
_PATIENCE_BY_ACTIVITY = (0.1, 0.3, 0.5)
_TIREDNESS_COST = 0.25
"""The user stays while patience plus mood reaches this for each level of tiredness, counted from 1."""


@dataclass(frozen=True)
class MemoryRecord:
    """A factual or an emotional memory."""

    text: str
    vector: np.ndarray
    """The centroid of the items that it is about."""
    mood: float | None = None
    """From 0 to 1 in an emotional memory, and None in a factual one."""


class Agent4RecUser(SimulatedUser):
    """Judges each page, reflects on their memories, and is interviewed on leaving."""

    def __init__(self, persona: Persona, world: SimulationWorld, backend: UserBackend) -> None:
        super().__init__(persona, world, backend)
        self._memories: list[MemoryRecord] = []
        self._memories_since_reflection = 0
        self._pages_seen = 0
        self._items_taken = 0

    @cached_property
    def profile(self) -> PromptSections:
        """The prompt sections with the user's traits and a summary of their taste."""
        interests = ", ".join(self.interests) or "many things"
        summary = f"Likes {interests}; gives {fmean(self.persona.stars):.1f} of 5 on average."
        sections = self.history_sections() | {"in_short": summary}
        taste = self.backend.write_text(prompts.SUMMARIZE_TASTE, sections, "taste", summary)
        traits = [TRAIT_DESCRIPTIONS[trait][tier] for trait, tier in self.persona.traits.items()]
        return {"this_user": traits, "taste": taste}

    def profile_sections(self) -> PromptSections:
        """Return the traits, the summary of their taste and the history."""
        return self.profile | self.history_sections()

    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Judge the items from the profile, the most relevant memories and the history."""
        traits = self.persona.traits
        ratings = self.expected_stars[rows]
        if self.world.population.max_rating:
            item_means = self.world.population.item_means[rows]
            weight = _DEVIATION_WEIGHT_BY_CONFORMITY[traits["conformity"]]
            ratings = item_means + weight * (ratings - item_means)
        acceptance = self.world.preference_model.predict_acceptance(self.history_rows, rows)
        threshold = _ACCEPTANCE_THRESHOLD_BY_DIVERSITY[traits["diversity"]]
        rule_verdicts = [
            Verdict(bool(probability > threshold), round_stars(stars))
            for probability, stars in zip(acceptance, ratings, strict=True)
        ]
        sections = self._build_sections(self._recall(rows)) | self.history_sections()
        return self.backend.judge_items(prompts.JUDGE_PAGE, sections, self.persona, rows, rule_verdicts)

    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Take any number of the items, and remember the page. Each that they like earns 1."""
        verdicts = self.judge_items(rows)
        self._pages_seen += 1
        taken = {row: verdict for row, verdict in zip(rows, verdicts, strict=True) if verdict and verdict.takes}
        liked = set()
        for row, verdict in taken.items():
            assert verdict.stars
            self.add_to_history(row, verdict.stars)
            if verdict.stars > LIKE_THRESHOLD:
                liked.add(row)
        rewards = [float(row in liked) for row in rows]
        self.rewards += rewards
        self._items_taken += len(taken)
        if any(verdicts):
            self._remember_page(rows, taken, rewards)
        return list(taken)

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Decide whether to see one more page. After an unusable reply, the user stays."""
        if offer is None or not offer.items:
            return super().say(offer)
        tiredness = min(self._pages_seen // 2, 2)
        recalled = self._recall(self.world.engine.rows(offer.items))
        patience = _PATIENCE_BY_ACTIVITY[self.persona.traits["activity"]]
        stays = patience + _average_mood(recalled) >= _TIREDNESS_COST * (1 + tiredness)
        rule_choice = STAY if stays else LEAVE
        sections = self._build_sections(recalled) | {"they_are": TIREDNESS_LEVELS[tiredness]}
        choice = self.backend.choose_option(prompts.STAY_OR_LEAVE, sections, (STAY, LEAVE), rule_choice)
        return None if choice == LEAVE else ""

    def finish_episode(self) -> dict[str, float]:
        """Interview the user. `satisfaction`, from 1 to 10, is absent after an unusable reply."""
        metrics = {
            "pages": float(self._pages_seen),
            "view_ratio": self._items_taken / max(len(self.rewards), 1),
        }
        sections = self._build_sections(self._memories[-2 * MAX_RECALLED_MEMORIES :])
        rule_sentence = f"I liked {sum(self.rewards):g} of {len(self.rewards)} items."
        rule_answer = (rule_sentence, _average_mood(self._memories))
        answer = self.backend.assess_level(prompts.INTERVIEW, sections, SATISFACTION_LEVELS, rule_answer)
        if answer:
            sentence, level = answer
            metrics["satisfaction"] = float(1 + round(9 * level))
            self.add_transcript_note("Interview", f"{metrics['satisfaction']:g} of 10. {sentence}")
        return metrics

    def _remember_page(self, rows: Sequence[int], taken: dict[int, Verdict], rewards: list[float]) -> None:
        """Store one factual and one emotional memory."""
        page = self._pages_seen
        titles = self.world.join_titles(rows)
        ratings = "; ".join(self.describe_rating(row, verdict.stars or 0) for row, verdict in taken.items())
        self._remember(f"Page {page} showed {titles}. I took {ratings or 'nothing'}.", rows)

        feeling = " ".join(verdict.feeling for verdict in taken.values()).strip()
        if not feeling:
            feeling = f"I liked {sum(rewards):g} of the {len(rows)} items of page {page}."
        self.add_transcript_note("Felt", feeling)
        self._remember(feeling, rows, fmean(rewards))

    def _remember(self, text: str, rows: Sequence[int], mood: float | None = None) -> None:
        vector = self.world.preference_model.centroid(rows)
        self._memories.append(MemoryRecord(text, vector, mood))
        self._memories_since_reflection += 1
        if self._memories_since_reflection > REFLECTION_THRESHOLD:
            self._reflect(vector)

    def _reflect(self, vector: np.ndarray) -> None:
        """Sum up the memories since the last reflection in an emotional one, stored under `vector`."""
        latest = self._memories[-self._memories_since_reflection :]
        self._memories_since_reflection = 0
        mood = _average_mood(latest)
        rule_answer = (f"I am {SATISFACTION_LEVELS[round(mood * 4)]} with the recommender.", mood)
        sections = self._build_sections(latest)
        reflection = self.backend.assess_level(prompts.REFLECT, sections, SATISFACTION_LEVELS, rule_answer)
        if reflection:
            sentence, level = reflection
            self.add_transcript_note("Reflected", sentence)
            self._memories.append(MemoryRecord(sentence, vector, level))

    def _recall(self, rows: Sequence[int]) -> list[MemoryRecord]:
        """Return the memories about the items most similar to these, oldest first."""
        centroid = self.world.preference_model.centroid(rows)
        similarities = [memory.vector @ centroid for memory in self._memories]
        nearest = np.argsort(similarities, kind="stable")[-MAX_RECALLED_MEMORIES:]
        return [self._memories[index] for index in sorted(nearest)]

    def _build_sections(self, memories: Sequence[MemoryRecord]) -> PromptSections:
        return self.profile | {"memories": [memory.text for memory in memories]}


def _average_mood(memories: Sequence[MemoryRecord]) -> float:
    return fmean([memory.mood for memory in memories if memory.mood is not None] or [0])
