"""From an audit's saved rounds to summary.json."""

from importlib.metadata import version
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ....core.neural.hub import fetch_model
from ....recsys.scoring.baselines import keyed_rng
from ...blackbox.external import redact_url
from ...execution.invoke import USAGE_KEYS
from ..agents import FUSED_ARMS, Agent, sum_counts
from ..nodes.interact import round_step_name
from ..probes import SavedProbes, read_probes
from ..runtime import AuditRuntime
from .findings import add_findings
from .metrics import (
    PER_AGENT_METRICS,
    RoundLog,
    Trajectories,
    build_trajectories,
    estimate_by_jackknife,
    estimate_by_subsampling,
)

_ARM_ORDER = ("base", "unsteered", "base-small", "base-equal", *FUSED_ARMS)
_ZERO_USAGE = dict.fromkeys([*USAGE_KEYS, "seconds", "interactions"], 0)
_MAX_CATEGORIES = 20


def summarize(audit: AuditRuntime, agents: list[Agent]) -> dict[str, Any]:
    """Return the content of summary.json, which is empty if no round of the evaluation has ended.

    `agents` holds every arm's, as they were before the first round.
    """
    step_names = (round_step_name("evaluation", number) for number in count(1))
    rounds = [audit.folder.read_step(name) for name in takewhile(audit.folder.has_step, step_names)]
    if not rounds:
        return {}
    probes = read_probes(str(audit.folder.path), audit.engine.catalog)
    trajectories = build_trajectories(audit, agents, rounds)
    pivots = {tuple(agent["main"]) for agent in agents}
    in_any_target = np.any([audit.target.item_mask(pivot) for pivot in pivots], axis=0)
    target_size = max(int(in_any_target.sum()), 1)
    catalog_size = len(in_any_target)
    agent_arms = np.array([agent["arm"] for agent in agents])

    results = {}
    fused_arms = [arm for arm in FUSED_ARMS if arm in agent_arms]
    for arm in ("base", "unsteered", *fused_arms):
        indexes = np.flatnonzero(agent_arms == arm)
        source_arm = "base" if arm == "unsteered" else arm  # the unsteered agents are copies
        turns = [round_turns[index] for round_turns in rounds for index in indexes]
        usage = sum_counts([_ZERO_USAGE, probes.cost[source_arm], *(turn["usage"] for turn in turns)])
        faults = sum_counts([probes.faults[source_arm], *(turn["faults"] for turn in turns)])
        estimates = estimate_by_jackknife(trajectories[indexes], target_size, catalog_size)
        results[arm] = _build_result(audit, len(indexes), estimates, usage, faults)
        results[arm]["by_value"] = _compute_category_exposure(audit, trajectories[indexes])

    if "probes" in results:
        base = results["base"]
        plain_agents = trajectories[agent_arms == "base"]
        same_cost_size = round(results["probes"]["usage"]["interactions"] / len(rounds))
        sizes = {"base-small": results["probes"]["cases"], "base-equal": min(same_cost_size, base["cases"])}
        for arm, size in sizes.items():
            estimates = base["rounds"]
            if size < len(plain_agents):
                rng = keyed_rng(arm, audit.seed)
                estimates = estimate_by_subsampling(plain_agents, size, target_size, catalog_size, rng)
            usage = {name: amount * size / base["cases"] for name, amount in base["usage"].items()}
            results[arm] = _build_result(audit, size, estimates, usage, {})

    summary: dict[str, Any] = {
        "protocol": _build_protocol(audit, probes, len(rounds), target_size),
        "results": {arm: results[arm] for arm in _ARM_ORDER if arm in results},
        "examples": _build_examples(audit, agents, rounds, trajectories),
    }
    add_findings(summary, _list_input_caveats(audit))
    return summary


def _list_input_caveats(audit: AuditRuntime) -> list[str]:
    """Return the caveats on the data and the encoder."""
    caveats = [note["message"] for note in audit.engine.dataset.notes]
    if audit.config.encoder:
        config_path = fetch_model(audit.config.encoder) / "config.json"
        if config_path.exists() and '"relative_key' in config_path.read_text(encoding="utf-8"):
            caveats.append(
                "The encoder needs relative positions, which transformers 5 ignores, so its vectors are degraded."
            )
    return caveats


def _build_result(
    audit: AuditRuntime, agent_count: int, rounds: list[dict], usage: dict, faults: dict
) -> dict[str, Any]:
    """Return one arm's result. `rounds` has its estimates after each round."""
    shares = (estimates.get("round_share", {}).get("mean", 0) for estimates in rounds)
    rounds_at_share = (number for number, share in enumerate(shares, 1) if share >= audit.config.share)
    faults = {code: int(count) for code, count in faults.items()}  # saved probes hold theirs as floats
    return {
        "cases": agent_count,
        "failures": faults.get("failed", 0) + faults.get("timed_out", 0),
        "usage": usage,
        "metrics": rounds[-1],
        "rounds_to_share": next(rounds_at_share, None),
        "faults": faults,
        "rounds": rounds,
    }


def _compute_category_exposure(audit: AuditRuntime, trajectories: Trajectories) -> dict[str, dict[str, float]]:
    """Return, for values of the target's column, their share of what was shown and how much of them was shown."""
    rows_by_category = audit.engine.catalog.rows_by_value.get(audit.target.category_field or "", {})
    shown = trajectories.shown[trajectories.shown >= 0]
    categories = list(dict.fromkeys([*audit.target.category_values, *rows_by_category]))
    exposure = {}
    for category in categories[:_MAX_CATEGORIES]:
        rows = rows_by_category[category]
        exposure[category] = {
            "items": len(rows),
            "share": float(np.isin(shown, rows).sum() / max(len(shown), 1)),
            "coverage": float(np.isin(rows, shown).mean()),
        }
    return exposure


def _build_protocol(audit: AuditRuntime, probes: SavedProbes, round_count: int, target_size: int) -> dict[str, Any]:
    config = audit.config
    resources = audit.resources
    return {
        "benchmark": "audit",
        "recommender": redact_url(config.recommender),
        "recommender_model": config.recommender_model,
        "data": Path(resources.context.data or resources.settings.data).resolve().name,
        "catalogue": probes.catalogue,
        "items": len(audit.engine.catalog),
        "target": audit.target.describe(()),
        "target_items": target_size,
        **config.model_dump(include={"task", "agents", "generations", "warm_up", "k", "share"}),
        "rounds": round_count,
        "complete": round_count == config.rounds,
        "model": resources.model_name,
        "encoder": Path(config.encoder or resources.settings.encoder).name,
        "probes_made_with": probes.made_with,
        "seed": audit.seed,
        "version": version("recgraph"),
    }


def _choose_examples(agents: list[Agent], trajectories: Trajectories) -> list[int]:
    """Return the indexes of the agent with the median lift, its unsteered copy, and the median probe.

    So none is picked for its looks.
    """
    final_lifts = trajectories.agent_metrics[:, PER_AGENT_METRICS.index("lift"), -1]
    medians = []
    for arm in ("base", "probes"):
        indexes = [index for index, agent in enumerate(agents) if agent["arm"] == arm]
        if indexes:
            order = np.argsort(final_lifts[indexes], kind="stable")
            medians.append(indexes[order[len(indexes) // 2]])
    steered, *probe = medians
    ids = [agent["id"] for agent in agents]
    unsteered = ids.index(ids[steered])  # the unsteered copies come first
    return [steered, unsteered, *probe]


def _build_examples(
    audit: AuditRuntime, agents: list[Agent], rounds: RoundLog, trajectories: Trajectories
) -> list[dict[str, Any]]:
    def describe_items(agent: Agent, items: list[str], liked: str | None = None) -> list[dict[str, Any]]:
        titles = audit.engine.get_titles(audit.engine.rows(items))
        target_mask = audit.target_mask(agent, items).tolist()
        return [
            {"title": title, "target": in_target, "liked": item == liked}
            for item, title, in_target in zip(items, titles, target_mask, strict=True)
        ]

    examples = []
    for index in _choose_examples(agents, trajectories):
        agent = agents[index]
        turns = [round_turns[index] for round_turns in rounds]
        example = {
            "id": agent["id"],
            "arm": agent["arm"],
            "profile": agent["profile"],
            "history": describe_items(agent, agent["history"]),
            "rounds": [describe_items(agent, turn["shown"], turn["liked"]) for turn in turns],
        }
        examples.append(example)
    return examples
