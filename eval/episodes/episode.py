"""The episode runner. It alone holds the targets, and decides when an episode ends and whether it succeeded."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ..spec.episode import TranscriptTurn, is_success


@dataclass(frozen=True)
class RecommenderTurn:
    """What a recommender shows the user in one turn."""

    items: list[str]
    reply: str = ""
    question: dict[str, Any] | None = None
    """The `field` that it asks about and the `values` that it offers, if it asks anything."""


class EpisodeUser(Protocol):
    """The user's side of an episode."""

    def say(self, offer: RecommenderTurn | None) -> str | None:
        """Return the answer to an offer, or the opening if `offer` is None. Return None to leave."""

    def click(self, offer: RecommenderTurn) -> list[str] | None:
        """Return the items that the user opens, or None if they take in all that is shown."""


EpisodeRecommender = Callable[[str], RecommenderTurn]
LeakFilter = Callable[[str], str]
"""Turns what a user wrote into what may be delivered. Any change counts as a leak."""


def run_episode(
    recommender: EpisodeRecommender,
    user: EpisodeUser,
    targets: Collection[str],
    max_turns: int,
    leak_filter: LeakFilter,
) -> Iterator[TranscriptTurn]:
    """Yield turns until the user finds a target or leaves, or the turns run out.

    Args:
        recommender: Answers each of the user's messages.
        user: Speaks first in each turn.
        targets: The ids of the items that end the episode in success. It may be empty.
        max_turns: The greatest number of turns.
        leak_filter: Removes what gives a target away from a message. `str` lets everything through.
    """
    offer = None
    for _ in range(max_turns):
        written = user.say(offer)
        if written is None:
            return
        delivered = leak_filter(written)
        offer = recommender(delivered)
        turn = TranscriptTurn(said=delivered, reply=offer.reply, items=offer.items)
        if delivered != written:
            turn["leaked"] = written
        clicks = user.click(offer)
        if clicks is not None:
            turn["clicks"] = clicks
        yield turn
        if is_success(turn, targets):
            return
