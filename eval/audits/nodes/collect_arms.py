"""The end of the fusion phase: the arms as they will be evaluated, and what it cost to make each."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...blackbox.external import public_name
from ..agents import FUSED, Agent, summed
from ..config import OF_THE_PROBES
from ..probes import Probes
from ..runtime import Bench
from .divided_probes import divided
from .interact import step_name


def gathered(bench: Bench, last: list[Agent]) -> Probes:
    """`last` is the last generation."""
    start, plan = bench.folder.saved("agents"), bench.plan
    spent, agents = list(_spent(bench)), start["agents"]
    if plan.generations:
        likes = Counter(item for agent in agents for item in agent["history"])
        likes.update(own["liked"] for arm, own in spent if arm != "kmeans" and own.get("liked"))
        probes = [own for own in last if own["arm"] == "probes"]
        agents = [*agents, *last, *divided(bench, probes, [item for item, _ in likes.most_common()])]

    def total(key: str, arm: str) -> dict[str, float]:
        """The first generation serves every fused arm, and `divided` is made of `probes`."""
        sources = () if arm == "base" else ("base", "probes" if arm == "divided" else arm)
        return summed([start[key], *(own[key] for source, own in spent if source in sources)])

    arms = ["base", *(FUSED if plan.generations else ())]
    return Probes(
        plan=plan.model_dump(include={"task", *OF_THE_PROBES}),
        catalogue=bench.engine.catalog.fingerprint,
        made_with={"recommender": public_name(plan.recommender), "model": bench.resources.model_name},
        agents=agents,
        cost={arm: total("usage", arm) for arm in arms},
        faults={arm: total("faults", arm) for arm in arms},
    )


def _spent(bench: Bench) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every turn, discussion and fusion, with its arm."""
    folder, arms = bench.folder, ["base"] * bench.plan.agents
    for phase in (f"generation-{number + 1}" for number in range(bench.plan.generations)):
        for number in range(bench.plan.warm_up):
            yield from zip(arms, folder.saved(step_name(phase, number + 1)), strict=True)
        fusions = folder.saved(f"{phase}-fusion")
        yield from ((own["arm"], own) for own in [*folder.saved(f"{phase}-discussion"), *fusions])
        arms = [own["arm"] for own in fusions]
