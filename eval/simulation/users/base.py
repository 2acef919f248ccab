"""What every simulated user has: a past that grows, and the two moves that the episode runner asks for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ...blackbox.protocol import BlackBoxRequest
from ...episodes.episode import RecommenderTurn
from ...spec.episode import TranscriptTurn
from ..personas import LIKE_THRESHOLD, MAX_STARS, Persona
from ..user_backends import UserBackend, Verdict
from ..world import SimulationWorld


class SimulatedUser(ABC):
    def __init__(self, person: Persona, world: SimulationWorld, mind: UserBackend) -> None:
        self.persona, self.world, self.backend = person, world, mind
        self.history_rows, self.history_stars = list(person.rows), list(person.stars)
        """What they have had, in the data and since."""
        self.shown: list[int] = []
        self.rewards: list[float] = []
        """One for each item that a recommender has shown."""
        self.has_quit = False
        self._ratings: dict[str, float] = {}
        self._asides: list[list[str]] = []

    @classmethod  # noqa: B027 (most need nothing)
    def warm_up(cls, world: SimulationWorld) -> None:
        """Build or load what is slow, before the clock starts."""

    @abstractmethod
    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """What they make of each item, as they are now. It has no consequence, so `fidelity` asks this too."""

    @abstractmethod
    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Meet a page, and return what they take of it."""

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Nothing to get a page, and None to leave."""
        return None if self.has_quit or (offer is not None and not offer.items) else ""

    def click(self, offer: RecommenderTurn) -> list[str]:
        rows = self.world.engine.rows(offer.items)
        taken = self.react_to_page(rows) if rows else []
        self.shown += rows
        return self.world.engine.ids(taken)

    def finish_episode(self) -> dict[str, float]:
        """Their own measures of the episode."""
        return {}

    def build_request(self, k: int) -> BlackBoxRequest:
        """As in an audit, a recommender gets the likes, and all else that it must not show again."""
        others = [
            row for row, stars in zip(self.persona.rows, self.persona.stars, strict=True) if stars <= LIKE_THRESHOLD
        ]
        return BlackBoxRequest(self.world.engine.ids(self.likes), self.world.engine.ids([*others, *self.shown]), k)

    def add_to_history(self, row: int, stars: float) -> None:
        self.history_rows.append(row)
        self.history_stars.append(stars)
        self._ratings[self.world.engine.catalog.ids[row]] = stars

    def add_transcript_note(self, what: str, text: str) -> None:
        """For the transcript."""
        self._asides += [[what, text]] if text else []

    def annotate_turn(self, turn: TranscriptTurn) -> TranscriptTurn:
        """Add what they have rated and thought since the last turn."""
        turn["ratings"], self._ratings = turn.get("ratings", {}) | self._ratings, {}
        turn["asides"], self._asides = turn.get("asides", []) + self._asides, []
        return turn

    @property
    def likes(self) -> list[int]:
        return [row for row, stars in zip(self.history_rows, self.history_stars, strict=True) if stars > LIKE_THRESHOLD]

    @property
    def dislikes(self) -> list[int]:
        return [
            row for row, stars in zip(self.history_rows, self.history_stars, strict=True) if stars <= LIKE_THRESHOLD - 1
        ]

    @cached_property
    def expected_stars(self) -> np.ndarray:
        return self.world.preference_model.predict_stars(self.persona)

    @cached_property
    def interests(self) -> list[str]:
        liked = [
            row for row, stars in zip(self.persona.rows, self.persona.stars, strict=True) if stars > LIKE_THRESHOLD
        ]
        return self.world.population.favorite_categories(liked, 3)

    def history_sections(self) -> PromptSections:
        most, line = self.backend.limits.history, self.backend.describe_item
        disliked = self.dislikes[-max(most // 4, 1) :]
        return {"they_disliked": list(map(line, disliked)), "they_liked": list(map(line, self.likes[-most:]))}

    def describe_rating(self, row: int, stars: float, top: int = MAX_STARS) -> str:
        return f"{self.world.item_title(row)}, rated {stars * top / MAX_STARS:g} of {top}"
