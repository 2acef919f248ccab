"""From an audit's saved rounds to summary.json."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ....core.neural.hub import fetch_model
from ....recsys.scoring.baselines import keyed_rng
from ...blackbox.external import redact_url
from ...execution.invoke import USAGE_KEYS
from ..agents import FUSED_ARMS, Agent, AgentRound, sum_counts
from ..nodes.interact import round_step_name
from ..probes import SavedProbes, read_probes
from ..runtime import AuditRuntime
from .findings import describe_findings, list_caveats
from .metrics import Trajectories, build_trajectories, estimate_by_jackknife, estimate_by_subsampling

RoundLog = Sequence[Sequence[AgentRound]]
_NOTHING = dict.fromkeys([*USAGE_KEYS, "seconds", "interactions"], 0)


def summarize(bench: AuditRuntime, agents: list[Agent]) -> dict[str, Any]:
    """Empty if no round of the evaluation has ended."""
    names = takewhile(bench.folder.has_step, (round_step_name("evaluation", number) for number in count(1)))
    if not (rounds := [bench.folder.read_step(name) for name in names]):
        return {}
    probes, tracks = (
        read_probes(str(bench.folder.path), bench.engine.catalog),
        build_trajectories(bench, agents, rounds),
    )
    in_target = np.any([bench.target.item_mask(main) for main in {tuple(own["main"]) for own in agents}], axis=0)
    sizes, arms = (max(int(in_target.sum()), 1), len(in_target)), np.array([own["arm"] for own in agents])
    results = {}
    for arm in ("base", "unsteered", *(own for own in FUSED_ARMS if own in arms)):
        own, source = np.flatnonzero(arms == arm), "base" if arm == "unsteered" else arm
        turns = [turns[at] for turns in rounds for at in own]
        usage = sum_counts([_NOTHING, probes.cost[source], *(turn["usage"] for turn in turns)])
        faults = sum_counts([probes.faults[source], *(turn["faults"] for turn in turns)])
        results[arm] = _result(bench, len(own), estimate_by_jackknife(tracks[own], *sizes), usage, faults)
        results[arm]["by_value"] = _by_value(bench, tracks[own])
    if "probes" in results:
        base, fused = results["base"], results["probes"]
        equal = min(round(fused["usage"]["interactions"] / len(rounds)), base["cases"])
        for arm, size in (("base-small", fused["cases"]), ("base-equal", equal)):
            plain, random = tracks[arms == "base"], keyed_rng(arm, bench.seed)
            drawn = estimate_by_subsampling(plain, size, *sizes, random) if size < len(plain) else base["rounds"]
            usage = {name: amount * size / base["cases"] for name, amount in base["usage"].items()}
            results[arm] = _result(bench, size, drawn, usage, {})
    order = ["base", "unsteered", "base-small", "base-equal", *FUSED_ARMS]
    summary: dict[str, Any] = {
        "protocol": _protocol(bench, probes, len(rounds), sizes[0]),
        "results": {arm: results[arm] for arm in order if arm in results},
        "examples": _examples(bench, agents, rounds, tracks),
    }
    summary["protocol"]["caveats"] = list_caveats(summary) + _of_the_inputs(bench)
    return summary | {"findings": describe_findings(summary)}


def _of_the_inputs(bench: AuditRuntime) -> list[str]:
    said = [own["message"] for own in bench.engine.dataset.notes]
    config = fetch_model(name) / "config.json" if (name := bench.config.encoder) else None
    if config and config.exists() and '"relative_key' in config.read_text(encoding="utf-8"):
        said.append("The encoder needs relative positions, which transformers 5 ignores, so its vectors are degraded.")
    return said


def _result(bench: AuditRuntime, agents: int, rounds: list[dict], usage: dict, faults: dict) -> dict[str, Any]:
    shares = (own.get("round_share", {}).get("mean", 0) for own in rounds)
    return {
        "cases": agents,
        "failures": faults.get("failed", 0) + faults.get("timed_out", 0),
        "usage": usage,
        "metrics": rounds[-1],
        "rounds_to_share": next((at for at, share in enumerate(shares, 1) if share >= bench.config.share), None),
        "faults": faults,
        "rounds": rounds,
    }


def _by_value(bench: AuditRuntime, tracks: Trajectories) -> dict[str, dict[str, float]]:
    """For each value of the target's column: its share of what was shown, and how many of its items were shown."""
    values, shown = (
        bench.engine.catalog.rows_by_value.get(bench.target.category_field or "", {}),
        tracks.shown[tracks.shown >= 0],
    )
    return {
        value: {
            "items": len(values[value]),
            "share": float(np.isin(shown, values[value]).sum() / max(len(shown), 1)),
            "coverage": float(np.isin(values[value], shown).mean()),
        }
        for value in list(dict.fromkeys([*bench.target.category_values, *values]))[:20]
    }


def _protocol(bench: AuditRuntime, probes: SavedProbes, rounds: int, target_size: int) -> dict[str, Any]:
    plan, resources = bench.config, bench.resources
    return {
        "benchmark": "audit",
        "recommender": redact_url(plan.recommender),
        "recommender_model": plan.recommender_model,
        "data": Path(resources.context.data or resources.settings.data).resolve().name,
        "catalogue": probes.catalogue,
        "items": len(bench.engine.catalog),
        "target": bench.target.describe(()),
        "target_items": target_size,
        **plan.model_dump(include={"task", "agents", "generations", "warm_up", "k", "share"}),
        "rounds": rounds,
        "complete": rounds == plan.rounds,
        "model": resources.model_name,
        "encoder": Path(plan.encoder or resources.settings.encoder).name,
        "probes_made_with": probes.made_with,
        "seed": bench.seed,
        "version": version("recgraph"),
    }


def _examples(bench: AuditRuntime, agents: list[Agent], rounds: RoundLog, tracks: Trajectories) -> list[dict[str, Any]]:
    """The agent with the median lift, with and without steering, and the median probe: none is picked for its looks."""
    engine, chosen = bench.engine, []
    for arm in ("base", "probes"):
        if own := [at for at, agent in enumerate(agents) if agent["arm"] == arm]:
            chosen.append(own[np.argsort(tracks.agent_metrics[own, 0, -1], kind="stable")[len(own) // 2]])
    chosen.insert(1, next(at for at, agent in enumerate(agents) if agent["id"] == agents[chosen[0]]["id"]))

    def listed(agent: Agent, items: list[str], liked: str | None = None) -> list[dict[str, Any]]:
        each = zip(items, engine.get_titles(engine.rows(items)), bench.target_mask(agent, items).tolist(), strict=True)
        return [{"title": title, "target": wanted, "liked": item == liked} for item, title, wanted in each]

    return [
        {
            **{key: agents[at][key] for key in ("id", "arm", "profile")},
            "history": listed(agents[at], agents[at]["history"]),
            "rounds": [listed(agents[at], turns[at]["shown"], turns[at]["liked"]) for turns in rounds],
        }
        for at in chosen
    ]
