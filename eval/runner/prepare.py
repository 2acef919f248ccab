"""From a plan to a run: its cases, and the record of how they were made."""

import json
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import RecgraphError, choices
from ...graphs.registry import AGENTS, NEED_A_MODEL, is_built_in, method, speaker
from ...graphs.runtime.resources import Resources
from ...recsys.engine.base import Engine
from ...recsys.scoring.weights import fingerprint, installed, path_of
from ..benchmarks.negative_sampling import chosen_cases, in_words
from ..benchmarks.protocol import Census
from ..execution.scheduler import concurrency
from ..spec.benchmark import Trial
from ..spec.config import ONLY_DIALOGUE, Plan
from ..spec.igd_grid import Arms, identities, in_common, with_model
from ..spec.option_grid import setups
from ..spec.variants import in_arms
from ..store.resume import place, settled
from ..store.run_folder import CASES, RunFolder

_FREE = {"baseline", "concurrency", "ray", "max_cost", "out", "cases", "adverts"}
"""What may change when a run resumes. The files may move, as the fingerprint covers what they hold."""


def open_run(plan: Plan, resources: Resources, arms: Arms, choice: str | None) -> RunFolder:
    """The arms take the place of `igd`."""
    if plan.benchmark == "fidelity":
        return import_module("..simulation.fidelity.benchmark", __package__).open_fidelity(plan, resources)
    model, context = check_methods(plan, resources, arms), resources.context
    each = setups(_methods(plan, {}), context.options)
    methods = [own for name in each for own in (arms if arms and name == "igd" else [name])]
    benchmark = import_module(f"..benchmarks.{plan.benchmark.replace('-', '_')}", __package__)
    trial: Trial = benchmark.prepare(plan, resources)
    engine = Resources(replace(context, data=trial.data)).engine
    arms = {name: with_model(options, engine, trial.data, resources.engine) for name, options in arms.items()}
    census = Census(engine, sorted(set(plan.k or trial.cutoffs)), trial)
    with TemporaryDirectory() as scratch:
        with (cases := Path(scratch, CASES)).open("w", encoding="utf-8") as file:
            file.writelines(census.lines(trial.changing(chosen_cases(trial, plan, engine, context.seed))))
        protocol = _protocol(plan, resources, model, trial, census, engine)
        protocol |= {"igd": in_common(arms), "igd_sweep": choice} if arms else {}
        protocol |= {"options": context.options} if context.options else {}
        settings = plan.model_dump(exclude={*_FREE, *ONLY_DIALOGUE, "igd"}) | {
            **(trial.episodes or {}),
            "model": model,
            "seed": context.seed,
            "profile_rounds": context.profile_rounds,
            "set": json.loads(json.dumps(context.options or None)),
            "encoder": engine.encoder.identity,
            "data or cases": protocol["fingerprint"],
            "trained models": _trained(engine, plan),
            **({"IGD's settings and models": identities(arms, engine)} if arms else {}),
        }
        baseline = plan.baseline or plan.retriever or methods[0]
        baseline = next(iter(arms)) if arms and baseline == "igd" else baseline
        baseline = next((name for name, own in each.items() if own["method"] == baseline), baseline)
        methods, baseline = in_arms(methods, trial.changes), in_arms([baseline], trial.changes)[0]
        about = {"settings": settings, "methods": methods, "baseline": baseline, "data": trial.data, "arms": arms}
        about |= {"setups": {name: own for name, own in each.items() if own["options"]}} if context.options else {}
        about |= {"changes": trial.changes} if trial.changes else {}
        about |= {"episodes": trial.episodes} if trial.episodes else {}
        path = place(plan.out, plan.benchmark, settings, resources.settings.home)
        return settled(path, about | {"protocol": protocol}, cases)


def _protocol(
    plan: Plan, resources: Resources, model: str, trial: Trial, census: Census, engine: Engine
) -> dict[str, Any]:
    context, counted = resources.context, census.protocol()
    named = context.data or (plan.benchmark == "instructrec" and plan.cases) or resources.settings.data
    caveats = [*trial.caveats, *census.caveats(), *(own["message"] for own in engine.dataset.notes)]
    fitted = installed(engine) if "shield" in plan.methods else None
    if fitted and trial.file and fitted.cases == fingerprint(trial.file):
        caveats.append("shield's weights were fitted on these very cases, which flatters it. Score it on others.")
    return {
        "benchmark": plan.benchmark,
        "data": Path(named).resolve().name,
        "model": model,
        "seed": context.seed,
        **trial.protocol,
        "candidates": in_words(trial, plan, census.has_candidates),
        "seen_items": "never recommended",
        "ties": "equal times keep the file's order; a baseline's equal scores are shuffled",
        **counted,
        "headline": _headline(trial, counted["cutoffs"], counted["candidate_count"]),
        "your_trained_models": list(_trained(engine, plan)) or None,
        "concurrency": concurrency(plan.concurrency, model, trial.episodes["user_model"] if trial.episodes else model),
        "version": version("recgraph"),
        "caveats": caveats,
    }


def _methods(plan: Plan, arms: Arms) -> list[str]:
    named = dict.fromkeys([*plan.methods, *filter(None, [plan.retriever])])
    return [own for name in named for own in (arms if arms and name == "igd" else [name])]


def check_methods(plan: Plan, resources: Resources, arms: Arms) -> str:
    """Refuse what would fail later, before anything slow is done, and say which chat model the run needs."""
    methods = _methods(plan, {})
    for name in methods:
        graph = speaker(name) if plan.benchmark == "dialogue" else method(name)
        if not hasattr(graph, "invoke") and not callable(graph):
            raise RecgraphError(f"{name} is a {type(graph).__name__}. Name a compiled graph or a function.")
        if name in NEED_A_MODEL and is_built_in(name) and not resources.has_model:
            raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    if plan.baseline and plan.baseline not in [*methods, *arms, *setups(methods, resources.context.options)]:
        raise RecgraphError(
            f"The baseline {plan.baseline!r} is not among the methods. {choices(plan.baseline, _methods(plan, arms))}"
        )
    if all(is_built_in(name) and name not in AGENTS for name in methods):
        return "none"
    resources.check_model()
    return resources.model_name


def _headline(trial: Trial, cutoffs: list[int], candidates: int | None) -> list[str]:
    """The benchmark's own, or else the deepest cut-off that a list can still miss at."""
    own = [name for name in trial.headline if "@" not in name or int(name.partition("@")[2]) in cutoffs]
    first, last = cutoffs[0], cutoffs[-1]
    if trial.changes:
        k = max((k for k in cutoffs if not candidates or k < candidates), default=first)
        return [f"{measure}@{k}" for measure in ("ndcg", "hr", "moved", "promoted")]
    if candidates and candidates <= last:
        return own or [f"hr@{first}", f"ndcg@{last}", f"mrr@{last}"]
    return own or list(dict.fromkeys([f"ndcg@{last}", f"hr@{last}", f"hr@{first}"]))


def _trained(engine: Engine, plan: Plan) -> dict[str, str]:
    """What the user has trained for the data. A split has only what the benchmark trains."""
    files = [engine.rankers.sasrec_path, path_of(engine), engine.generators.installed.record_path]
    if "narm" in _methods(plan, {}) and is_built_in("narm"):  # no other method reads it
        files.append(engine.rankers.path_of("narm"))
    return {
        path.name: fingerprint(path)[:16] for path in files if path.exists() and engine.dataset.training_seed is None
    }
