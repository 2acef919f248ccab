"""Agent4Rec (Zhang et al., 2024): a user with three traits, who remembers facts and feelings, tires and leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import Facts
from ...episodes.episode import Offer
from .. import prompts
from ..personas import LIKE, Person
from ..user_backends import Mind, Verdict, rounded
from ..world import World
from .base import Visitor

TRAITS = {
    "activity": (
        "seldom takes anything, and soon leaves",
        "takes something now and then",
        "takes much, and stays long",
    ),
    "conformity": ("rates as the crowd does", "weighs the crowd's view and their own", "ignores the crowd's ratings"),
    "diversity": ("keeps to a few kinds", "sometimes tries another kind", "tries all kinds"),
}
TIREDNESS = ("fresh", "a little tired", "very tired")
CONTENT = ("very unhappy", "unhappy", "indifferent", "happy", "very happy")
STAY, LEAVE = "look at one more page", "leave for today"
RECALLED, REFLECT_AFTER = 5, 3

# With no model, what each tier means.
_BAR = (0.55, 0.5, 0.45)
"""By diversity, the appeal that an item must have."""
_OWN_VIEW = (0.8, 1.0, 1.2)
"""By conformity, how much of their own difference from the crowd is in a rating."""
_PATIENCE = (0.1, 0.3, 0.5)
"""By activity. They stay while this and their mood come to 0.25 for each degree of tiredness, counted from 1."""


@dataclass(frozen=True)
class Memory:
    text: str
    vector: np.ndarray
    mood: float | None = None
    """From 0 to 1, in an emotional memory."""


class Agent4Rec(Visitor):
    def __init__(self, person: Person, world: World, mind: Mind) -> None:
        super().__init__(person, world, mind)
        self._memories: list[Memory] = []
        self._unreflected = self._pages = self._taken = 0

    @cached_property
    def profile(self) -> Facts:
        plain = (
            f"Likes {', '.join(self.interests) or 'many things'}; gives {fmean(self.person.stars):.1f} of 5 on average."
        )
        taste = self.mind.write(prompts.TASTES, self.past() | {"in_short": plain}, "taste", plain)
        return {"this_user": [TRAITS[name][tier] for name, tier in self.person.traits.items()], "taste": taste}

    def judge(self, rows: Sequence[int]) -> list[Verdict | None]:
        traits, crowd = self.person.traits, self.world.people.item_means[rows]
        stars = self.expected[rows]
        if self.world.people.scale:
            stars = crowd + _OWN_VIEW[traits["conformity"]] * (stars - crowd)
        appeal = self.world.tastes.appeal(self.rows, rows)
        rule = [
            Verdict(bool(p > _BAR[traits["diversity"]]), rounded(own)) for p, own in zip(appeal, stars, strict=True)
        ]
        facts = self.profile | {"memories": [own.text for own in self._recall(rows)]} | self.past()
        return self.mind.judge(prompts.PAGE, facts, self.person, rows, rule)

    def react(self, rows: Sequence[int]) -> list[int]:
        verdicts, self._pages = self.judge(rows), self._pages + 1
        taken = {row: own for row, own in zip(rows, verdicts, strict=True) if own and own.takes}
        for row, verdict in taken.items():
            assert verdict.stars
            self.have(row, verdict.stars)
        likes = [float(row in taken and (taken[row].stars or 0) > LIKE) for row in rows]
        self.rewards += likes
        self._taken += len(taken)
        if any(verdicts):
            took = "; ".join(self.rated(row, own.stars or 0) for row, own in taken.items()) or "nothing"
            self._remember(f"Page {self._pages} showed {self.world.titles(rows)}. I took {took}.", rows)
            felt = " ".join(own.feeling for own in taken.values()).strip()
            felt = felt or f"I liked {sum(likes):g} of the {len(rows)} items of page {self._pages}."
            self.aside("Felt", felt)
            self._remember(felt, rows, fmean(likes))
        return list(taken)

    def say(self, offer: Offer | None) -> str | None:
        """They leave only by deciding to: an unusable reply leaves them where they are."""
        if offer is None or not offer.items:
            return super().say(offer)
        tiredness, recalled = min(self._pages // 2, 2), self._recall(self.world.engine.rows(offer.items))
        stays = _PATIENCE[self.person.traits["activity"]] + _mood(recalled) >= 0.25 * (1 + tiredness)
        facts = self.profile | {"memories": [own.text for own in recalled], "they_are": TIREDNESS[tiredness]}
        return None if self.mind.choose(prompts.GO_ON, facts, (STAY, LEAVE), STAY if stays else LEAVE) == LEAVE else ""

    def leave(self) -> dict[str, float]:
        facts = self.profile | {"memories": [own.text for own in self._memories[-2 * RECALLED :]]}
        plain = f"I liked {sum(self.rewards):g} of {len(self.rewards)} items.", _mood(self._memories)
        measures = {"pages": float(self._pages), "view_ratio": self._taken / max(len(self.rewards), 1)}
        if not (answer := self.mind.assess(prompts.INTERVIEW, facts, CONTENT, plain)):
            return measures
        satisfaction = float(1 + round(9 * answer[1]))
        self.aside("Interview", f"{satisfaction:g} of 10. {answer[0]}")
        return measures | {"satisfaction": satisfaction}

    def _remember(self, text: str, rows: Sequence[int], mood: float | None = None) -> None:
        vector = self.world.tastes.centre(rows)
        self._memories.append(Memory(text, vector, mood))
        self._unreflected += 1
        if self._unreflected > REFLECT_AFTER:
            latest, self._unreflected = self._memories[-self._unreflected :], 0
            plain = f"I am {CONTENT[round(_mood(latest) * 4)]} with the recommender.", _mood(latest)
            facts = self.profile | {"memories": [own.text for own in latest]}
            if reflection := self.mind.assess(prompts.REFLECT, facts, CONTENT, plain):
                self.aside("Reflected", reflection[0])
                self._memories.append(Memory(reflection[0], vector, reflection[1]))

    def _recall(self, rows: Sequence[int]) -> list[Memory]:
        """Those that are about the items most like these, oldest first."""
        centre = self.world.tastes.centre(rows)
        nearest = np.argsort([own.vector @ centre for own in self._memories], kind="stable")[-RECALLED:]
        return [self._memories[at] for at in sorted(nearest)]


def _mood(memories: Sequence[Memory]) -> float:
    return fmean([own.mood for own in memories if own.mood is not None] or [0])
