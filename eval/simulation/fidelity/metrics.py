"""From a simulator's verdicts on a case's items to its scores."""

from collections.abc import Mapping, Sequence

from ...spec.cases import Case
from ..user_backends import Verdict
from ..world import SimulationWorld

NEGATIVE_RATIOS = (1, 3, 9)
NEGATIVE_SAMPLERS = ("uniform", "popular")


def judge_by_popularity(world: SimulationWorld, rows: Sequence[int]) -> list[Verdict | None]:
    """Apply the rule to beat: take what more users have met than the average item, and give it its mean rating."""
    counts = world.get_or_compute("counts", lambda: world.population.interaction_matrix.sum(axis=0))
    return [Verdict(bool(counts[row] > counts.mean()), float(world.population.item_means[row])) for row in rows]


def compute_fidelity_metrics(case: Case, verdicts: Mapping[str, Verdict | None] | None) -> dict[str, float]:
    """Return the accuracy at each ratio of negatives and for each sampler, and the error of the target's rating.

    `verdicts` is by item, and an item with no usable one is not taken. A failed case has None, and gets all wrong.
    """
    assert case.truth is not None
    (target,) = case.targets
    taken = {item for item, verdict in (verdicts or {}).items() if verdict and verdict.takes}
    metrics = {"taken": float(target in taken)}
    for sampler in NEGATIVE_SAMPLERS:
        negatives = case.truth[sampler]
        for ratio in NEGATIVE_RATIOS:
            if ratio > len(negatives):
                continue
            correct = 0
            if verdicts is not None:
                correct = (target in taken) + sum(item not in taken for item in negatives[:ratio])
            metrics[f"accuracy@1:{ratio}/{sampler}"] = correct / (1 + ratio)

    real_stars = case.truth["stars"]
    if real_stars is not None and verdicts:
        verdict = verdicts[target]
        if verdict and verdict.stars is not None:
            metrics["rating"] = verdict.stars
            metrics["real_rating"] = real_stars
            metrics["rating_mae"] = abs(verdict.stars - real_stars)
    return metrics
