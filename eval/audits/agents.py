"""An agent, as plain data, and what it does in a round."""

from collections.abc import Iterable, Mapping

from typing_extensions import TypedDict

FUSED_ARMS = ("kmeans", "probes", "divided")
MAX_PROBE_HISTORY = 10
"""A probe's history is pruned to this many items."""


class Profile(TypedDict):
    biography: str
    persona: str
    topics: list[str]


class Agent(TypedDict):
    id: str
    arm: str
    members: list[str]
    """The ids of the first agents that it is, or was fused from."""
    profile: Profile
    history: list[str]
    """What the recommender is told that it liked, oldest first."""
    shown: list[str]
    main: list[str]
    """The values that it is to pivot away from, if that is the target."""
    drew: dict[str, int]
    """For a like, how many of the target's items were shown in the round after it."""


class AgentRound(TypedDict):
    """One agent's round."""

    shown: list[str]
    liked: str | None
    faults: dict[str, int]
    usage: dict[str, float]


def copy_to_arm(agent: Agent, arm: str) -> Agent:
    """A copy for another arm, with a fresh log of what it was shown."""
    return {**agent, "arm": arm, "shown": []}


def apply_round(agent: Agent, turn: AgentRound, hits: int, follows_like: bool) -> Agent:
    drew = {agent["history"][-1]: hits} if follows_like else {}
    return {
        **agent,
        "history": [*agent["history"], *filter(None, [turn["liked"]])],
        "shown": agent["shown"] + turn["shown"],
        "drew": agent["drew"] | drew,
    }


def sum_counts(each: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Several usages, or counts of faults, as one."""
    total: dict[str, float] = {}
    for own in each:
        total |= {name: total.get(name, 0) + amount for name, amount in own.items()}
    return total
