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

_SOURCE_ARMS = {
    "base": (),
    "kmeans": ("base", "kmeans"),
    "probes": ("base", "probes"),
    "divided": ("base", "probes"),
}
"""By arm, the arms whose steps count towards its cost. The first generation's rounds serve every fused
arm, and `divided` is made from `probes`."""


def collect_probes(audit: AuditRuntime, last_generation: list[Agent]) -> SavedProbes:
    """Return the agents of every arm, with the usage and the faults that it took to make each arm."""
    config = audit.config
    initial = audit.folder.read_step("agents")
    records = list(_read_step_records(audit))
    agents = initial["agents"]
    arms = ["base"]
    if config.generations:
        like_counts = Counter(item for agent in agents for item in agent["history"])
        for arm, record in records:
            if arm != "kmeans" and record.get("liked"):
                like_counts[record["liked"]] += 1
        liked = [item for item, _ in like_counts.most_common()]
        probes = [agent for agent in last_generation if agent["arm"] == "probes"]
        agents = [*agents, *last_generation, *build_divided_probes(audit, probes, liked)]
        arms += FUSED_ARMS

    def total(key: str, arm: str) -> dict[str, float]:
        counts = [record[key] for source, record in records if source in _SOURCE_ARMS[arm]]
        return sum_counts([initial[key], *counts])

    return SavedProbes(
        plan=config.model_dump(include={"task", *PROBE_SETTINGS}),
        catalogue=audit.engine.catalog.fingerprint,
        made_with={"recommender": redact_url(config.recommender), "model": audit.resources.model_name},
        agents=agents,
        cost={arm: total("usage", arm) for arm in arms},
        faults={arm: total("faults", arm) for arm in arms},
    )


def _read_step_records(audit: AuditRuntime) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the stored record of every turn, discussion and fusion, with its arm."""
    folder = audit.folder
    config = audit.config
    agent_arms = ["base"] * config.agents
    for generation in range(1, config.generations + 1):
        phase = f"generation-{generation}"
        for round_number in range(1, config.warm_up + 1):
            turns = folder.read_step(round_step_name(phase, round_number))
            yield from zip(agent_arms, turns, strict=True)
        fusions = folder.read_step(f"{phase}-fusion")
        discussions = folder.read_step(f"{phase}-discussion")
        for record in [*discussions, *fusions]:
            yield record["arm"], record
        agent_arms = [fusion["arm"] for fusion in fusions]
