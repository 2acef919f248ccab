"""An arm's measures after each round, all counted from the first round on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import stdtrit

from ....recsys.retrieval.dense import l2_normalize
from ...metrics.intervals import Estimate
from ...reports.coverage import compute_coverage_and_gini
from ..agents import Agent, AgentRound
from ..runtime import AuditRuntime

METRIC_BOUNDS = {
    "lift": (-1.0, 1.0),
    "target_share": (0.0, 1.0),
    "round_share": (0.0, 1.0),
    "coverage": (0.0, 1.0),
    "exploration_efficiency": (1.0, np.inf),
    "alignment": (-1.0, 1.0),
    "popularity": (0.0, 1.0),
    "long_tail_share": (0.0, 1.0),
    "gini": (0.0, 1.0),
}
HEAD_SHARE = 0.2
"""The long tail is all but this most liked share of the catalogue."""
SUBSAMPLE_DRAWS = 200
_BLOCKS = 40
MetricCurves = dict[str, np.ndarray]
"""For each measure, a value for each round: NaN where it is undefined."""


@dataclass(frozen=True)
class Trajectories:
    """What happened to some agents: the first axis is theirs, and the second the rounds'. Items are rows, or -1."""

    shown: np.ndarray
    liked_targets: np.ndarray
    """The like, if it was one of the target's items."""
    agent_metrics: np.ndarray
    """Each agent's own value of each of MEANS."""

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, agents: np.ndarray) -> "Trajectories":
        return Trajectories(*(getattr(self, own.name)[agents] for own in fields(self)))


PER_AGENT_METRICS = ("lift", "target_share", "round_share", "alignment", "popularity", "long_tail_share")


def build_trajectories(
    bench: AuditRuntime, agents: Sequence[Agent], rounds: Sequence[Sequence[AgentRound]]
) -> Trajectories:
    """An agent's lift is against the unsteered copies of its members, on its own target."""
    engine, k, fans = bench.engine, bench.config.k, bench.engine.dataset.interactions.like_counts
    turns = list(zip(*rounds, strict=True))
    shown = np.array([[(engine.rows(turn["shown"]) + [-1] * k)[:k] for turn in own] for own in turns])
    liked = np.array([[engine.catalog.rows.get(turn["liked"] or "", -1) for turn in own] for own in turns])
    unsteered = {agent["id"]: at for at, agent in enumerate(agents) if agent["arm"] == "unsteered"}
    popularity = fans / max(len(engine.dataset.interactions.users), 1)
    in_tail = fans < np.sort(fans)[-max(round(HEAD_SHARE * len(fans)), 1)]
    found, means = np.full_like(liked, -1), []
    for at, agent in enumerate(agents):
        wanted, own, real = bench.target.item_mask(tuple(agent["main"])), shown[at], liked[at] >= 0
        found[at] = np.where(real & wanted[liked[at]], liked[at], -1)
        others = [unsteered[name] for name in agent["members"]]
        barred = [engine.rows(agent["history"] + agents[other]["history"]) for other in others]
        lift = _mean(
            np.array([_lift(wanted, own, shown[other], rows) for other, rows in zip(others, barred, strict=True)])
        )
        likes = bench.embedding_space.item_vectors(agent["history"]).sum(0) + np.cumsum(
            bench.embedding_space.centered_vectors[liked[at]] * real[:, None], 0
        )
        alignment = l2_normalize(likes) @ bench.embedding_space.target_direction(tuple(agent["main"]))
        now = _ratio((wanted[own] * (own >= 0)).sum(1), (own >= 0).sum(1))
        means.append([lift, _so_far(wanted, own), now, alignment, _so_far(popularity, own), _so_far(in_tail, own)])
    return Trajectories(shown, found, np.array(means))


def compute_curves(tracks: Trajectories, target_size: int, items: int) -> MetricCurves:
    rounds = range(1, tracks.shown.shape[1] + 1)
    likes = np.cumsum((tracks.liked_targets >= 0).sum(0))
    first = np.unique(tracks.liked_targets.T, return_index=True)
    distinct = np.cumsum(np.bincount(first[1][first[0] >= 0] // len(tracks), minlength=len(rounds)))
    rows, numbers = np.unique(tracks.shown, return_inverse=True)
    counts = np.cumsum([np.bincount(numbers[:, at - 1].ravel(), minlength=len(rows)) for at in rounds], axis=0)
    return dict(zip(PER_AGENT_METRICS, _mean(tracks.agent_metrics), strict=True)) | {
        "coverage": distinct / target_size,
        "exploration_efficiency": _ratio(likes, distinct),
        "gini": np.array([compute_coverage_and_gini(own[rows >= 0], items)[1] for own in counts]),
    }


def estimate_by_jackknife(tracks: Trajectories, target_size: int, items: int) -> list[dict[str, Estimate]]:
    """Intervals from leaving out a block of agents at a time. For a mean that is Student's interval. A resample would
    repeat agents, and so always cover less."""
    whole, blocks = compute_curves(tracks, target_size, items), min(len(tracks), _BLOCKS)
    block = np.arange(len(tracks)) % blocks
    each = [compute_curves(tracks[block != at], target_size, items) for at in range(blocks if blocks > 1 else 0)] or [
        whole
    ]
    bands = {}
    for name, value in whole.items():
        margin = stdtrit(blocks - 1, 0.975) * np.sqrt((blocks - 1) * np.var([own[name] for own in each], axis=0))
        margin = np.nan_to_num(margin, nan=np.inf)
        bands[name] = value, value - margin, np.minimum(value + margin, max(len(tracks), 1))
    return _by_round(bands)


def estimate_by_subsampling(
    tracks: Trajectories, size: int, target_size: int, items: int, random: np.random.Generator
) -> list[dict]:
    """For so many of the agents: the mean over random draws, and the range that holds 95% of them."""
    each = [
        compute_curves(tracks[random.permutation(len(tracks))[:size]], target_size, items)
        for _ in range(SUBSAMPLE_DRAWS)
    ]
    bands = {}
    for name in each[0]:
        values = np.array([own[name] for own in each])
        ordered, last = np.sort(values, axis=0), (np.isfinite(values).sum(0) - 1).clip(min=0)
        low, high = (np.take_along_axis(ordered, np.rint(q * last).astype(int)[None], 0)[0] for q in (0.025, 0.975))
        bands[name] = _mean(values), low, high
    return _by_round(bands)


def _by_round(bands: Mapping[str, tuple[np.ndarray, ...]]) -> list[dict[str, Estimate]]:
    rounds: list[dict[str, Estimate]] = [{} for _ in bands["lift"][0]]
    for name, (least, most) in METRIC_BOUNDS.items():
        for own, (mean, low, high) in zip(rounds, np.transpose(bands[name]).tolist(), strict=True):
            if np.isfinite(mean):
                own[name] = {"mean": mean, "low": min(max(low, least), mean), "high": max(min(high, most), mean)}
    return rounds


def _lift(wanted: np.ndarray, steered: np.ndarray, unsteered: np.ndarray, barred: list[int]) -> np.ndarray:
    """After each round, over equally many items of each, and only such as both could have been shown.

    A probe starts with the target's most popular items in its history, where no recommender can show them again. Left
    in, they would give a recommender that heeds nothing a lift below 0.
    """
    open_to_both = [~np.isin(own, [-1, *barred]) for own in (steered, unsteered)]
    counts = np.minimum(*(np.cumsum(own.sum(1)) for own in open_to_both))
    hits = [
        np.cumsum([0, *wanted[own[kept]]])[counts] for own, kept in zip((steered, unsteered), open_to_both, strict=True)
    ]
    return _ratio(hits[0] - hits[1], counts)


def _so_far(values: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The mean of the items' values over all that one agent has been shown, after each round."""
    return _ratio(np.cumsum((values[shown] * (shown >= 0)).sum(1)), np.cumsum((shown >= 0).sum(1)))


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the first axis, leaving out NaN."""
    return _ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)
