"""The episode runner. It alone holds the targets, and decides when an episode ends and whether it succeeded."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, Protocol

from typing_extensions import TypedDict


class Rules(TypedDict):
    """Of a run's episodes."""

    simulator: str
    turns: int
    user_model: str


@dataclass(frozen=True)
class Offer:
    """What a recommender puts before the user in one turn."""

    items: list[str]
    reply: str = ""
    question: dict[str, Any] | None = None


class Turn(TypedDict):
    said: str
    """As the recommender got it."""
    reply: str
    items: list[str]
    clicks: NotRequired[list[str]]
    """Where the user looks at only some of the items."""
    leaked: NotRequired[str]
    """What the user wrote, where that gave a target away."""
    ratings: NotRequired[dict[str, float]]
    """What a browsing user gave the items that they took, from 1 to 5."""
    asides: NotRequired[list[list[str]]]
    """What else they thought or did, each as a label and a text."""
    user: NotRequired[str]
    round: NotRequired[int]
    """Who and when, in a community."""


class User(Protocol):
    def say(self, offer: Offer | None) -> str | None:
        """The opening, or the answer to an offer. None is to leave."""

    def click(self, offer: Offer) -> list[str] | None:
        """The items that it opens. None from one who takes in all that is shown."""


Recommender = Callable[[str], Offer]
Filter = Callable[[str], str]
"""From what a user wrote to what may be delivered. Any change counts as a leak."""


def play(recommender: Recommender, user: User, targets: Collection[str], turns: int, hide: Filter) -> Iterator[Turn]:
    """Until the user finds a target or leaves, or the turns run out."""
    offer = None
    for _ in range(turns):
        if (written := user.say(offer)) is None:
            return
        offer = recommender(said := hide(written))
        turn = Turn(said=said, reply=offer.reply, items=offer.items)
        if said != written:
            turn["leaked"] = written
        if (clicks := user.click(offer)) is not None:
            turn["clicks"] = clicks
        yield turn
        if is_success(turn, targets):
            return


def is_success(turn: Turn, targets: Collection[str]) -> bool:
    return any(item in targets for item in turn.get("clicks", turn["items"]))


def episode_metrics(
    transcript: Sequence[Turn], targets: Collection[str], k: int, turns: int, failed: bool
) -> dict[str, float]:
    """A miss counts as one turn more than the limit, as in InteRecAgent. A failure is a miss."""
    counted = () if failed else transcript
    success = bool(counted) and is_success(counted[-1], targets)
    metrics = {
        "success": float(success),
        "turns": float(len(counted) if success else turns + 1),
        "leaks": float(any("leaked" in turn for turn in transcript)),
    }
    for number in range(1, turns + 1):
        shown = {item for turn in counted[:number] for item in turn["items"]}
        metrics[f"recall@{k}/turn{number}"] = len(shown.intersection(targets)) / len(targets)
    return metrics


def search_metrics(transcript: Sequence[Turn], targets: Collection[str], turns: int, failed: bool) -> dict[str, float]:
    """Of a user who clicks. The reciprocal rank is that of the target in the best of the lists."""
    if failed:
        return {"mrr": 0.0}
    places = [place for turn in transcript for place, item in enumerate(turn["items"], 1) if item in targets]
    return {
        "mrr": 1 / min(places) if places else 0.0,
        "queries": float(len(transcript)),
        "clicks": float(sum(len(turn["clicks"]) for turn in transcript)),
        "give_ups": float(len(transcript) < turns and not is_success(transcript[-1], targets)),
    }
