"""The base class of the simulated users."""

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

_MAX_INTERESTS = 3


class SimulatedUser(ABC):
    """A user whose history grows as they browse. The episode runner calls `say` and `click`."""

    def __init__(self, persona: Persona, world: SimulationWorld, backend: UserBackend) -> None:
        self.persona = persona
        self.world = world
        self.backend = backend
        self.history_rows = list(persona.rows)
        """The items that they have had, in the training data and since."""
        self.history_stars = list(persona.stars)
        self.shown: list[int] = []
        self.rewards: list[float] = []
        """One for each item that a recommender has shown."""
        self.has_quit = False
        self._pending_ratings: dict[str, float] = {}
        self._pending_notes: list[list[str]] = []

    @classmethod  # noqa: B027 (most need nothing)
    def warm_up(cls, world: SimulationWorld) -> None:
        """Build or load what is slow, so that no episode's time includes it."""

    @abstractmethod
    def judge_items(self, rows: Sequence[int]) -> list[Verdict | None]:
        """Return the user's present verdict on each item, with None where a reply was unusable.

        It adds nothing to their history or rewards, so `fidelity` calls it too.
        """

    @abstractmethod
    def react_to_page(self, rows: Sequence[int]) -> list[int]:
        """Update the history and the rewards for a page, and return the rows that the user takes."""

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return an empty string to get a page, or None to leave. `offer` is the last page, if any."""
        if self.has_quit or (offer is not None and not offer.items):
            return None
        return ""

    def click(self, offer: RecommenderTurn) -> list[str]:
        """Show the user a page, and return the ids of the items that they take."""
        rows = self.world.engine.rows(offer.items)
        taken = self.react_to_page(rows) if rows else []
        self.shown += rows
        return self.world.engine.ids(taken)

    def finish_episode(self) -> dict[str, float]:
        """Return the episode's metrics that are particular to this simulator."""
        return {}

    def build_request(self, k: int) -> BlackBoxRequest:
        """Return the request for a page of `k` items.

        As in an audit, a recommender gets the likes, and all else that it must not show again.
        """
        ratings = zip(self.persona.rows, self.persona.stars, strict=True)
        not_liked = [row for row, stars in ratings if stars <= LIKE_THRESHOLD]
        engine = self.world.engine
        return BlackBoxRequest(engine.ids(self.likes), engine.ids([*not_liked, *self.shown]), k)

    def add_to_history(self, row: int, stars: float) -> None:
        """Add a rated item to the history, and to the next annotated turn."""
        self.history_rows.append(row)
        self.history_stars.append(stars)
        self._pending_ratings[self.world.engine.catalog.ids[row]] = stars

    def add_transcript_note(self, label: str, text: str) -> None:
        """Keep a thought or an action for the next annotated turn. An empty text is ignored."""
        if text:
            self._pending_notes.append([label, text])

    def annotate_turn(self, turn: TranscriptTurn) -> TranscriptTurn:
        """Add the ratings and notes since the last call to the turn, in place, and return it."""
        turn["ratings"] = turn.get("ratings", {}) | self._pending_ratings
        turn["asides"] = turn.get("asides", []) + self._pending_notes
        self._pending_ratings = {}
        self._pending_notes = []
        return turn

    @property
    def likes(self) -> list[int]:
        """The rows of the history with more than 3 stars, oldest first."""
        ratings = zip(self.history_rows, self.history_stars, strict=True)
        return [row for row, stars in ratings if stars > LIKE_THRESHOLD]

    @property
    def dislikes(self) -> list[int]:
        """The rows of the history with 2 stars or fewer, oldest first."""
        ratings = zip(self.history_rows, self.history_stars, strict=True)
        return [row for row, stars in ratings if stars <= LIKE_THRESHOLD - 1]

    @cached_property
    def expected_stars(self) -> np.ndarray:
        """The preference model's rating of every item, from the training data alone."""
        return self.world.preference_model.predict_stars(self.persona)

    @cached_property
    def interests(self) -> list[str]:
        """The commonest categories of their likes in the training data."""
        ratings = zip(self.persona.rows, self.persona.stars, strict=True)
        liked = [row for row, stars in ratings if stars > LIKE_THRESHOLD]
        return self.world.population.favorite_categories(liked, _MAX_INTERESTS)

    def profile_sections(self) -> PromptSections:
        """Return the prompt sections that tell a model who the user is, whatever they are then asked."""
        return self.history_sections()

    def history_sections(self) -> PromptSections:
        """Return the prompt sections that list their latest dislikes and likes."""
        max_likes = self.backend.limits.history
        max_dislikes = max(max_likes // 4, 1)
        return {
            "they_disliked": [self.backend.describe_item(row) for row in self.dislikes[-max_dislikes:]],
            "they_liked": [self.backend.describe_item(row) for row in self.likes[-max_likes:]],
        }

    def describe_rating(self, row: int, stars: float, max_rating: int = MAX_STARS) -> str:
        """Return a text like "Alien, rated 4 of 5", on a scale up to `max_rating`."""
        rating = stars * max_rating / MAX_STARS
        return f"{self.world.item_title(row)}, rated {rating:g} of {max_rating}"
