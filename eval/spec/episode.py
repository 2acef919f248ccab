"""The settings and the transcript of a multi-turn episode with a simulated user."""

from collections.abc import Collection
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

DialogueSimulator = Literal[
    "mixed", "vague", "paraphrasing", "fickle", "impatient", "simple", "ievalm", "cshi", "search"
]
USER_KINDS = ("vague", "paraphrasing", "fickle", "impatient")
MIXED_SIMULATOR = "mixed"
"""Gives each case one of `USER_KINDS`."""
SCRIPTED_SIMULATORS = (MIXED_SIMULATOR, *USER_KINDS)


class EpisodeConfig(TypedDict):
    """The settings of a run's dialogues."""

    simulator: str
    turns: int
    user_model: str


class EpisodePlan(TypedDict):
    """A case's `truth`, where its user follows a script."""

    user: str
    """One of `USER_KINDS`."""
    says: list[str]
    """What the user volunteers in each turn that it stays."""
    oracle_turns: int | None
    """The turn in which the oracle shows a target, or None if it never does."""


class SimulationSettings(TypedDict):
    """The settings of a simulation's episodes, or of the judgements in `fidelity`."""

    simulator: str | None
    """None in `fidelity`, where each method is a simulator."""
    pages: int
    k: int
    users_data: str
    """The training rows with their ratings. The recommenders get them without."""
    models: dict[str, str]
    """By simulator, its chat model."""
    recommender_model: str
    options: dict[str, Any]
    """The simulators' options, and the limits."""


class TranscriptTurn(TypedDict):
    said: str
    """The user's words, as the recommender got them."""
    reply: str
    items: list[str]
    clicks: NotRequired[list[str]]
    """The items that the user opened, if they look at only some."""
    leaked: NotRequired[str]
    """What the user wrote, where that gave a target away."""
    ratings: NotRequired[dict[str, float]]
    """What a browsing user gave the items that they took, from 1 to 5."""
    asides: NotRequired[list[list[str]]]
    """What else the user thought or did, each as a label and a text."""
    user: NotRequired[str]
    """In a community, whose turn it was."""
    round: NotRequired[int]
    """In a community, when the turn was."""


def is_success(turn: TranscriptTurn, targets: Collection[str]) -> bool:
    """Return whether the user clicked a target, or was shown one if they don't click."""
    return any(item in targets for item in turn.get("clicks", turn["items"]))
