"""From a simulator's verdicts on a case's items to its scores."""

from collections.abc import Mapping, Sequence

from ...spec.cases import Case
from ..user_backends import Verdict
from ..world import SimulationWorld

NEGATIVE_RATIOS = (1, 3, 9)
NEGATIVE_SAMPLERS = ("uniform", "popular")


def judge_by_popularity(world: SimulationWorld, rows: Sequence[int]) -> list[Verdict | None]:
    """The rule to beat: take what more users have met than the average item, and give it the crowd's rating."""
    counts = world.get_or_compute("counts", lambda: world.population.interaction_matrix.sum(axis=0))
    return [Verdict(bool(counts[row] > counts.mean()), float(world.population.item_means[row])) for row in rows]


def compute_fidelity_metrics(case: Case, verdicts: Mapping[str, Verdict | None] | None) -> dict[str, float]:
    """An item with no usable verdict is not taken. In a failed case, which has no `verdicts`, every one is wrong."""
    assert case.truth is not None
    (target,), real = case.targets, case.truth["stars"]
    taken = {item for item, own in (verdicts or {}).items() if own and own.takes}
    metrics = {"taken": float(target in taken)}
    for sampler in NEGATIVE_SAMPLERS:
        for ratio in (own for own in NEGATIVE_RATIOS if own <= len(case.truth[sampler])):
            right = (target in taken) + sum(item not in taken for item in case.truth[sampler][:ratio])
            metrics[f"accuracy@1:{ratio}/{sampler}"] = right / (1 + ratio) if verdicts is not None else 0.0
    if real is not None and verdicts and (own := verdicts[target]) and own.stars is not None:
        metrics |= {"rating": own.stars, "real_rating": real, "rating_mae": abs(own.stars - real)}
    return metrics
