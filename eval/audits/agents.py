"""An audit's agents and their rounds, as plain data."""

from collections.abc import Iterable, Mapping

from typing_extensions import TypedDict

FUSED_ARMS = ("kmeans", "probes", "divided")
MAX_PROBE_HISTORY = 10
"""A probe's history is pruned to this many items."""


class Profile(TypedDict):
    """Who an agent is, as its prompts describe it."""

    biography: str
    persona: str
    topics: list[str]


class Agent(TypedDict):
    """A simulated user. One that was fused from others is called a probe."""

    id: str
    arm: str
    """Its experimental arm: "unsteered", "base" or one of `FUSED_ARMS`."""
    members: list[str]
    """The ids of the initial agents that it was fused from. An initial agent has only its own."""
    profile: Profile
    history: list[str]
    """What the recommender is told that it liked, oldest first."""
    shown: list[str]
    main: list[str]
    """The values that it is to pivot away from, if that is the target."""
    drew: dict[str, int]
    """For a like, how many of the target's items were shown in the round after it."""


class AgentRound(TypedDict):
    """What one agent was shown in one round, and what it liked."""

    shown: list[str]
    liked: str | None
    faults: dict[str, int]
    usage: dict[str, float]


def copy_to_arm(agent: Agent, arm: str) -> Agent:
    """Return a copy of the agent in another arm, which has been shown nothing yet."""
    return {**agent, "arm": arm, "shown": []}


def apply_round(agent: Agent, turn: AgentRound, hits: int, follows_like: bool) -> Agent:
    """Return a copy of the agent after a round.

    Args:
        agent: The agent before the round.
        turn: What it was shown and what it liked.
        hits: How many of the shown items are in its target.
        follows_like: Whether it liked an item in the round before, which then gets credit for the hits.
    """
    drew = dict(agent["drew"])
    if follows_like:
        drew[agent["history"][-1]] = hits
    history = list(agent["history"])
    if turn["liked"]:
        history.append(turn["liked"])
    return {**agent, "history": history, "shown": agent["shown"] + turn["shown"], "drew": drew}


def sum_counts(counts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Add up mappings key by key, such as usages or counts of faults."""
    total: dict[str, float] = {}
    for mapping in counts:
        for name, amount in mapping.items():
            total[name] = total.get(name, 0) + amount
    return total
