"""The settings and the transcript of a multi-turn episode."""

from collections.abc import Collection
from typing import NotRequired

from typing_extensions import TypedDict


class EpisodeConfig(TypedDict):
    """Of a run's episodes."""

    simulator: str
    turns: int
    user_model: str


class TranscriptTurn(TypedDict):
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


def is_success(turn: TranscriptTurn, targets: Collection[str]) -> bool:
    return any(item in targets for item in turn.get("clicks", turn["items"]))
