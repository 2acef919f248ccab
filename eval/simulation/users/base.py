"""What every simulated user has: a past that grows, and the two moves that the episode runner asks for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ....graphs.blocks.candidates import Facts
from ...blackbox.protocol import Ask
from ...episodes.episode import Offer
from ...spec.episode import Turn
from ..personas import LIKE, TOP, Person
from ..user_backends import Mind, Verdict
from ..world import World


class Visitor(ABC):
    def __init__(self, person: Person, world: World, mind: Mind) -> None:
        self.person, self.world, self.mind = person, world, mind
        self.rows, self.stars = list(person.rows), list(person.stars)
        """What they have had, in the data and since."""
        self.shown: list[int] = []
        self.rewards: list[float] = []
        """One for each item that a recommender has shown."""
        self.has_quit = False
        self._ratings: dict[str, float] = {}
        self._asides: list[list[str]] = []

    @classmethod  # noqa: B027 (most need nothing)
    def prepare(cls, world: World) -> None:
        """Build or load what is slow, before the clock starts."""

    @abstractmethod
    def judge(self, rows: Sequence[int]) -> list[Verdict | None]:
        """What they make of each item, as they are now. It has no consequence, so `fidelity` asks this too."""

    @abstractmethod
    def react(self, rows: Sequence[int]) -> list[int]:
        """Meet a page, and return what they take of it."""

    def say(self, offer: Offer | None) -> str | None:
        """Nothing to get a page, and None to leave."""
        return None if self.has_quit or (offer is not None and not offer.items) else ""

    def click(self, offer: Offer) -> list[str]:
        rows = self.world.engine.rows(offer.items)
        taken = self.react(rows) if rows else []
        self.shown += rows
        return self.world.engine.ids(taken)

    def leave(self) -> dict[str, float]:
        """Their own measures of the episode."""
        return {}

    def ask(self, k: int) -> Ask:
        """As in an audit, a recommender gets the likes, and all else that it must not show again."""
        others = [row for row, stars in zip(self.person.rows, self.person.stars, strict=True) if stars <= LIKE]
        return Ask(self.world.engine.ids(self.likes), self.world.engine.ids([*others, *self.shown]), k)

    def have(self, row: int, stars: float) -> None:
        self.rows.append(row)
        self.stars.append(stars)
        self._ratings[self.world.engine.catalog.ids[row]] = stars

    def aside(self, what: str, text: str) -> None:
        """For the transcript."""
        self._asides += [[what, text]] if text else []

    def annotate(self, turn: Turn) -> Turn:
        """Add what they have rated and thought since the last turn."""
        turn["ratings"], self._ratings = turn.get("ratings", {}) | self._ratings, {}
        turn["asides"], self._asides = turn.get("asides", []) + self._asides, []
        return turn

    @property
    def likes(self) -> list[int]:
        return [row for row, stars in zip(self.rows, self.stars, strict=True) if stars > LIKE]

    @property
    def dislikes(self) -> list[int]:
        return [row for row, stars in zip(self.rows, self.stars, strict=True) if stars <= LIKE - 1]

    @cached_property
    def expected(self) -> np.ndarray:
        return self.world.tastes.stars(self.person)

    @cached_property
    def interests(self) -> list[str]:
        liked = [row for row, stars in zip(self.person.rows, self.person.stars, strict=True) if stars > LIKE]
        return self.world.people.favourite_kinds(liked, 3)

    def past(self) -> Facts:
        most, line = self.mind.limits.history, self.mind.line
        disliked = self.dislikes[-max(most // 4, 1) :]
        return {"they_disliked": list(map(line, disliked)), "they_liked": list(map(line, self.likes[-most:]))}

    def rated(self, row: int, stars: float, top: int = TOP) -> str:
        return f"{self.world.title(row)}, rated {stars * top / TOP:g} of {top}"
