"""The end of the fusion phase: the arms as they will be evaluated, and what it cost to make each."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...blackbox.external import redact_url
from ..agents import FUSED_ARMS, Agent, sum_counts
from ..config import PROBE_SETTINGS
from ..probes import SavedProbes
from ..runtime import AuditRuntime
from .divided_probes import build_divided_probes
from .interact import round_step_name


def collect_probes(bench: AuditRuntime, last: list[Agent]) -> SavedProbes:
    """`last` is the last generation."""
    start, plan = bench.folder.read_step("agents"), bench.config
    spent, agents = list(_spent(bench)), start["agents"]
    if plan.generations:
        likes = Counter(item for agent in agents for item in agent["history"])
        likes.update(own["liked"] for arm, own in spent if arm != "kmeans" and own.get("liked"))
        probes = [own for own in last if own["arm"] == "probes"]
        agents = [*agents, *last, *build_divided_probes(bench, probes, [item for item, _ in likes.most_common()])]

    def total(key: str, arm: str) -> dict[str, float]:
        """The first generation serves every fused arm, and `divided` is made of `probes`."""
        sources = () if arm == "base" else ("base", "probes" if arm == "divided" else arm)
        return sum_counts([start[key], *(own[key] for source, own in spent if source in sources)])

    arms = ["base", *(FUSED_ARMS if plan.generations else ())]
    return SavedProbes(
        plan=plan.model_dump(include={"task", *PROBE_SETTINGS}),
        catalogue=bench.engine.catalog.fingerprint,
        made_with={"recommender": redact_url(plan.recommender), "model": bench.resources.model_name},
        agents=agents,
        cost={arm: total("usage", arm) for arm in arms},
        faults={arm: total("faults", arm) for arm in arms},
    )


def _spent(bench: AuditRuntime) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every turn, discussion and fusion, with its arm."""
    folder, arms = bench.folder, ["base"] * bench.config.agents
    for phase in (f"generation-{number + 1}" for number in range(bench.config.generations)):
        for number in range(bench.config.warm_up):
            yield from zip(arms, folder.read_step(round_step_name(phase, number + 1)), strict=True)
        fusions = folder.read_step(f"{phase}-fusion")
        yield from ((own["arm"], own) for own in [*folder.read_step(f"{phase}-discussion"), *fusions])
        arms = [own["arm"] for own in fusions]
