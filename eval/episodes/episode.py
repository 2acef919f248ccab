"""The episode runner. It alone holds the targets, and decides when an episode ends and whether it succeeded."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ..spec.episode import TranscriptTurn, is_success


@dataclass(frozen=True)
class RecommenderTurn:
    """What a recommender puts before the user in one turn."""

    items: list[str]
    reply: str = ""
    question: dict[str, Any] | None = None


class EpisodeUser(Protocol):
    def say(self, offer: RecommenderTurn | None) -> str | None:
        """The opening, or the answer to an offer. None is to leave."""

    def click(self, offer: RecommenderTurn) -> list[str] | None:
        """The items that it opens. None from one who takes in all that is shown."""


EpisodeRecommender = Callable[[str], RecommenderTurn]
LeakFilter = Callable[[str], str]
"""From what a user wrote to what may be delivered. Any change counts as a leak."""


def run_episode(
    recommender: EpisodeRecommender, user: EpisodeUser, targets: Collection[str], turns: int, hide: LeakFilter
) -> Iterator[TranscriptTurn]:
    """Until the user finds a target or leaves, or the turns run out."""
    offer = None
    for _ in range(turns):
        if (written := user.say(offer)) is None:
            return
        offer = recommender(said := hide(written))
        turn = TranscriptTurn(said=said, reply=offer.reply, items=offer.items)
        if said != written:
            turn["leaked"] = written
        if (clicks := user.click(offer)) is not None:
            turn["clicks"] = clicks
        yield turn
        if is_success(turn, targets):
            return
