"""An arm's measures after each round. All but `round_share` count from the first round on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ....recsys.retrieval.dense import l2_normalize
from ...metrics.intervals import Estimate
from ...reports.coverage import compute_coverage_and_gini
from ...reports.jackknife import JACKKNIFE_BLOCKS, jackknife_margin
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
PER_AGENT_METRICS = ("lift", "target_share", "round_share", "alignment", "popularity", "long_tail_share")
"""The measures that are means over agents."""
HEAD_SHARE = 0.2
"""The long tail is all but this most liked share of the catalogue."""
SUBSAMPLE_DRAWS = 200

RoundLog = Sequence[Sequence[AgentRound]]
"""For each round, each agent's part in it."""
MetricCurves = dict[str, np.ndarray]
"""For each measure, a value for each round: NaN where it is undefined."""


@dataclass(frozen=True)
class Trajectories:
    """What happened to some agents. Items are catalogue rows, or -1 for none. Index it to select agents."""

    shown: np.ndarray
    """Of shape (agents, rounds, k)."""
    liked_targets: np.ndarray
    """The like, if it was one of the target's items. Of shape (agents, rounds)."""
    agent_metrics: np.ndarray
    """Of shape (agents, `PER_AGENT_METRICS`, rounds)."""

    def __len__(self) -> int:
        return len(self.shown)

    def __getitem__(self, agents: np.ndarray) -> "Trajectories":
        return Trajectories(self.shown[agents], self.liked_targets[agents], self.agent_metrics[agents])


def build_trajectories(audit: AuditRuntime, agents: Sequence[Agent], rounds: RoundLog) -> Trajectories:
    """Return the agents' trajectories, from the rounds that they played.

    An agent's lift is against the unsteered copies of its members, on its own target.
    """
    engine = audit.engine
    shown, liked = _to_catalog_rows(audit, rounds)
    unsteered_indexes = {agent["id"]: index for index, agent in enumerate(agents) if agent["arm"] == "unsteered"}
    like_counts = engine.dataset.interactions.like_counts
    popularity = like_counts / max(len(engine.dataset.interactions.users), 1)
    head_size = max(round(HEAD_SHARE * len(like_counts)), 1)
    in_tail = like_counts < np.sort(like_counts)[-head_size]

    liked_targets = np.full_like(liked, -1)
    agent_metrics = []
    for index, agent in enumerate(agents):
        in_target = audit.target.item_mask(tuple(agent["main"]))
        items = shown[index]
        likes = liked[index]
        liked_targets[index] = np.where((likes >= 0) & in_target[likes], likes, -1)
        lifts = []
        for member in agent["members"]:
            control = unsteered_indexes[member]
            histories = engine.rows(agent["history"] + agents[control]["history"])
            lifts.append(_compute_lift(in_target, items, shown[control], histories))
        curves = {
            "lift": _nan_mean(np.array(lifts)),
            "target_share": _running_mean(in_target, items),
            "round_share": _ratio((in_target[items] * (items >= 0)).sum(axis=1), (items >= 0).sum(axis=1)),
            "alignment": _compute_alignment(audit, agent, likes),
            "popularity": _running_mean(popularity, items),
            "long_tail_share": _running_mean(in_tail, items),
        }
        agent_metrics.append([curves[name] for name in PER_AGENT_METRICS])
    return Trajectories(shown, liked_targets, np.array(agent_metrics))


def compute_curves(trajectories: Trajectories, target_size: int, catalog_size: int) -> MetricCurves:
    """Return every measure for these agents together. The sizes are numbers of items."""
    round_count = trajectories.shown.shape[1]
    like_totals = np.cumsum((trajectories.liked_targets >= 0).sum(axis=0))
    # Transposed, the likes are in the order of the rounds, so an item's first index gives its first round.
    liked_rows, first_indexes = np.unique(trajectories.liked_targets.T, return_index=True)
    first_rounds = first_indexes[liked_rows >= 0] // len(trajectories)
    distinct_totals = np.cumsum(np.bincount(first_rounds, minlength=round_count))

    shown_rows, codes = np.unique(trajectories.shown, return_inverse=True)
    round_counts = [np.bincount(codes[:, index].ravel(), minlength=len(shown_rows)) for index in range(round_count)]
    running_counts = np.cumsum(round_counts, axis=0)
    ginis = [compute_coverage_and_gini(counts[shown_rows >= 0], catalog_size)[1] for counts in running_counts]

    curves = dict(zip(PER_AGENT_METRICS, _nan_mean(trajectories.agent_metrics), strict=True))
    curves["coverage"] = distinct_totals / target_size
    curves["exploration_efficiency"] = _ratio(like_totals, distinct_totals)
    curves["gini"] = np.array(ginis)
    return curves


def estimate_by_jackknife(trajectories: Trajectories, target_size: int, catalog_size: int) -> list[dict[str, Estimate]]:
    """Return each round's measures, with intervals from leaving out a block of agents at a time.

    For a mean that is Student's interval. A resample would repeat agents, and so always cover less.
    """
    agent_count = len(trajectories)
    curves = compute_curves(trajectories, target_size, catalog_size)
    block_count = min(agent_count, JACKKNIFE_BLOCKS)
    replicates = [curves]  # a single agent has no margin, and so gets the widest interval
    if block_count > 1:
        blocks = np.arange(agent_count) % block_count
        replicates = [
            compute_curves(trajectories[blocks != block], target_size, catalog_size) for block in range(block_count)
        ]
    bands = {}
    for name, values in curves.items():
        margins = jackknife_margin(np.array([replicate[name] for replicate in replicates]))
        margins = np.nan_to_num(margins, nan=np.inf)
        # Of the measures only efficiency can pass 1, and it can't pass the number of agents.
        highs = np.minimum(values + margins, max(agent_count, 1))
        bands[name] = values, values - margins, highs
    return _group_by_round(bands)


def estimate_by_subsampling(
    trajectories: Trajectories, sample_size: int, target_size: int, catalog_size: int, rng: np.random.Generator
) -> list[dict[str, Estimate]]:
    """Return each round's measures for `sample_size` of the agents.

    Each is the mean over random draws, with the range that holds 95% of them.
    """
    draws = []
    for _ in range(SUBSAMPLE_DRAWS):
        sample = rng.permutation(len(trajectories))[:sample_size]
        draws.append(compute_curves(trajectories[sample], target_size, catalog_size))
    bands = {}
    for name in draws[0]:
        values = np.array([curves[name] for curves in draws])
        bands[name] = _nan_mean(values), _nan_quantile(values, 0.025), _nan_quantile(values, 0.975)
    return _group_by_round(bands)


def _to_catalog_rows(audit: AuditRuntime, rounds: RoundLog) -> tuple[np.ndarray, np.ndarray]:
    """Return the shown items, of shape (agents, rounds, k), and the liked ones, of shape (agents, rounds)."""
    engine = audit.engine
    k = audit.config.k
    padding = [-1] * k
    shown = []
    liked = []
    for turns in zip(*rounds, strict=True):
        shown.append([(engine.rows(turn["shown"]) + padding)[:k] for turn in turns])
        liked.append([engine.catalog.rows.get(turn["liked"] or "", -1) for turn in turns])
    return np.array(shown), np.array(liked)


def _group_by_round(bands: Mapping[str, tuple[np.ndarray, ...]]) -> list[dict[str, Estimate]]:
    """Turn each measure's means, lows and highs into estimates within its bounds. Undefined ones are left out."""
    rounds: list[dict[str, Estimate]] = [{} for _ in bands["lift"][0]]
    for name, (min_value, max_value) in METRIC_BOUNDS.items():
        for estimates, (mean, low, high) in zip(rounds, np.transpose(bands[name]).tolist(), strict=True):
            if np.isfinite(mean):
                estimates[name] = {
                    "mean": mean,
                    "low": min(max(low, min_value), mean),
                    "high": max(min(high, max_value), mean),
                }
    return rounds


def _compute_lift(
    in_target: np.ndarray, steered: np.ndarray, unsteered: np.ndarray, histories: list[int]
) -> np.ndarray:
    """Return, after each round, the target's share of the steered agent's items less that of the unsteered one's.

    It counts equally many items of each, and none from either's history. A probe starts with the target's most
    popular items in its history, where no recommender can show them again. Left in, they would give a recommender
    that heeds nothing a lift below 0.
    """
    excluded = [-1, *histories]
    steered_mask = ~np.isin(steered, excluded)
    unsteered_mask = ~np.isin(unsteered, excluded)
    counts = np.minimum(np.cumsum(steered_mask.sum(axis=1)), np.cumsum(unsteered_mask.sum(axis=1)))
    steered_hits = np.cumsum([0, *in_target[steered[steered_mask]]])[counts]
    unsteered_hits = np.cumsum([0, *in_target[unsteered[unsteered_mask]]])[counts]
    return _ratio(steered_hits - unsteered_hits, counts)


def _compute_alignment(audit: AuditRuntime, agent: Agent, likes: np.ndarray) -> np.ndarray:
    """Return, after each round, the cosine between the target and all that the agent has liked."""
    space = audit.embedding_space
    history_sum = space.item_vectors(agent["history"]).sum(axis=0)
    like_vectors = space.centered_vectors[likes] * (likes >= 0)[:, None]
    sums = history_sum + np.cumsum(like_vectors, axis=0)
    return l2_normalize(sums) @ space.target_direction(tuple(agent["main"]))


def _running_mean(item_values: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Return, after each round, the mean value of all the items that one agent has been shown."""
    is_item = shown >= 0
    return _ratio(np.cumsum((item_values[shown] * is_item).sum(axis=1)), np.cumsum(is_item.sum(axis=1)))


def _nan_mean(values: np.ndarray) -> np.ndarray:
    """Return the mean over the first axis, leaving out NaN. Unlike `np.nanmean`, it doesn't warn if all are."""
    return _ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _nan_quantile(values: np.ndarray, quantile: float) -> np.ndarray:
    """Return the value nearest to a quantile over the first axis, leaving out NaN."""
    last_indexes = (np.isfinite(values).sum(axis=0) - 1).clip(min=0)  # NaN sorts last
    indexes = np.rint(quantile * last_indexes).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), indexes[None], axis=0)[0]


def _ratio(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Divide, with NaN where the denominator is 0."""
    return np.divide(numerators, denominators, out=np.full(np.shape(numerators), np.nan), where=denominators > 0)
