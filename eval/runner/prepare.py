"""From a plan to a run: its cases, and the record of how they were made."""

import json
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...graphs.registry import (
    LLM_AGENTS,
    METHODS_REQUIRING_LLM,
    is_built_in_ranking_method,
    load_chat_or_ranking_graph,
    method,
)
from ...graphs.runtime.resources import Resources
from ...recsys.engine.base import Engine
from ...recsys.scoring.weights import fitted_weights_path, hash_cases_file, load_fitted_weights
from ..benchmarks.case_stats import CaseStats
from ..benchmarks.negative_sampling import describe_candidate_source, select_cases
from ..execution.scheduler import resolve_concurrency
from ..spec.benchmark import Benchmark
from ..spec.config import DIALOGUE_ONLY_FIELDS, EvalConfig
from ..spec.igd_grid import IgdVariants, common_igd_options, identify_igd_variants, resolve_tuned_model
from ..spec.manifest import RunManifest
from ..spec.option_grid import expand_option_grid
from ..spec.variants import expand_perturbations
from ..store.run_folder import CASES_FILE, RunFolder

_FREE = {"baseline", "concurrency", "ray", "max_cost", "out", "cases", "adverts"}
"""What may change when a run resumes. The files may move, as the fingerprint covers what they hold."""


def open_run(plan: EvalConfig, resources: Resources, arms: IgdVariants, choice: str | None) -> RunFolder:
    """The arms take the place of `igd`."""
    if plan.benchmark == "fidelity":
        return import_module("..simulation.fidelity.benchmark", __package__).open_fidelity(plan, resources)
    model, context = check_methods(plan, resources, arms), resources.context
    each = expand_option_grid(_methods(plan, {}), context.options)
    methods = [own for name in each for own in (arms if arms and name == "igd" else [name])]
    benchmark = import_module(f"..benchmarks.{plan.benchmark.replace('-', '_')}", __package__)
    trial: Benchmark = benchmark.prepare(plan, resources)
    engine = Resources(replace(context, data=trial.data)).engine
    arms = {name: resolve_tuned_model(options, engine, trial.data, resources.engine) for name, options in arms.items()}
    census = CaseStats(engine, sorted(set(plan.k or trial.cutoffs)), trial)
    with TemporaryDirectory() as scratch:
        with (cases := Path(scratch, CASES_FILE)).open("w", encoding="utf-8") as file:
            file.writelines(
                census.count_and_serialize(trial.transform_cases(select_cases(trial, plan, engine, context.seed)))
            )
        protocol = _protocol(plan, resources, model, trial, census, engine)
        protocol |= {"igd": common_igd_options(arms), "igd_sweep": choice} if arms else {}
        protocol |= {"options": context.options} if context.options else {}
        settings = plan.model_dump(exclude={*_FREE, *DIALOGUE_ONLY_FIELDS, "igd"}) | {
            **(trial.episode_config or {}),
            "model": model,
            "seed": context.seed,
            "profile_rounds": context.profile_rounds,
            "set": json.loads(json.dumps(context.options or None)),
            "encoder": engine.encoder.identity,
            "data or cases": protocol["fingerprint"],
            "trained models": _trained(engine, plan),
            **({"IGD's settings and models": identify_igd_variants(arms, engine)} if arms else {}),
        }
        baseline = plan.baseline or plan.retriever or methods[0]
        baseline = next(iter(arms)) if arms and baseline == "igd" else baseline
        baseline = next((name for name, own in each.items() if own["method"] == baseline), baseline)
        methods, baseline = (
            expand_perturbations(methods, trial.catalog_changes),
            expand_perturbations([baseline], trial.catalog_changes)[0],
        )
        about = {"settings": settings, "methods": methods, "baseline": baseline, "data": trial.data, "arms": arms}
        about |= {"setups": {name: own for name, own in each.items() if own["options"]}} if context.options else {}
        about |= {"changes": trial.catalog_changes} if trial.catalog_changes else {}
        about |= {"episodes": trial.episode_config} if trial.episode_config else {}
        manifest = RunManifest.model_validate(about | {"protocol": protocol})
        return RunFolder.open_or_resume(plan.out, resources.settings.home, manifest, cases)


def _protocol(
    plan: EvalConfig, resources: Resources, model: str, trial: Benchmark, census: CaseStats, engine: Engine
) -> dict[str, Any]:
    context, counted = resources.context, census.to_protocol()
    named = context.data or (plan.benchmark == "instructrec" and plan.cases) or resources.settings.data
    caveats = [*trial.caveats, *census.caveats(), *(own["message"] for own in engine.dataset.notes)]
    fitted = load_fitted_weights(engine) if "shield" in plan.methods else None
    if fitted and trial.cases_file and fitted.cases == hash_cases_file(trial.cases_file):
        caveats.append("shield's weights were fitted on these very cases, which flatters it. Score it on others.")
    return {
        "benchmark": plan.benchmark,
        "data": Path(named).resolve().name,
        "model": model,
        "seed": context.seed,
        **trial.protocol,
        "candidates": describe_candidate_source(trial, plan, census.has_candidates),
        "seen_items": "never recommended",
        "ties": "equal times keep the file's order; a baseline's equal scores are shuffled",
        **counted,
        "headline": _headline(trial, counted["cutoffs"], counted["candidate_count"]),
        "your_trained_models": list(_trained(engine, plan)) or None,
        "concurrency": resolve_concurrency(
            plan.concurrency, model, trial.episode_config["user_model"] if trial.episode_config else model
        ),
        "version": version("recgraph"),
        "caveats": caveats,
    }


def _methods(plan: EvalConfig, arms: IgdVariants) -> list[str]:
    named = dict.fromkeys([*plan.methods, *filter(None, [plan.retriever])])
    return [own for name in named for own in (arms if arms and name == "igd" else [name])]


def check_methods(plan: EvalConfig, resources: Resources, arms: IgdVariants) -> str:
    """Refuse what would fail later, before anything slow is done, and say which chat model the run needs."""
    methods = _methods(plan, {})
    for name in methods:
        graph = load_chat_or_ranking_graph(name) if plan.benchmark == "dialogue" else method(name)
        if not hasattr(graph, "invoke") and not callable(graph):
            raise RecgraphError(f"{name} is a {type(graph).__name__}. Name a compiled graph or a function.")
        if name in METHODS_REQUIRING_LLM and is_built_in_ranking_method(name) and not resources.has_model:
            raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    if plan.baseline and plan.baseline not in [
        *methods,
        *arms,
        *expand_option_grid(methods, resources.context.options),
    ]:
        raise RecgraphError(
            f"The baseline {plan.baseline!r} is not among the methods. "
            f"{format_choices(plan.baseline, _methods(plan, arms))}"
        )
    if all(is_built_in_ranking_method(name) and name not in LLM_AGENTS for name in methods):
        return "none"
    resources.check_model()
    return resources.model_name


def _headline(trial: Benchmark, cutoffs: list[int], candidates: int | None) -> list[str]:
    """The benchmark's own, or else the deepest cut-off that a list can still miss at."""
    own = [name for name in trial.headline_metrics if "@" not in name or int(name.partition("@")[2]) in cutoffs]
    first, last = cutoffs[0], cutoffs[-1]
    if trial.catalog_changes:
        k = max((k for k in cutoffs if not candidates or k < candidates), default=first)
        return [f"{measure}@{k}" for measure in ("ndcg", "hr", "moved", "promoted")]
    if candidates and candidates <= last:
        return own or [f"hr@{first}", f"ndcg@{last}", f"mrr@{last}"]
    return own or list(dict.fromkeys([f"ndcg@{last}", f"hr@{last}", f"hr@{first}"]))


def _trained(engine: Engine, plan: EvalConfig) -> dict[str, str]:
    """What the user has trained for the data. A split has only what the benchmark trains."""
    files = [engine.rankers.sasrec_path, fitted_weights_path(engine), engine.igd_models.default_folder.record_path]
    if "narm" in _methods(plan, {}) and is_built_in_ranking_method("narm"):  # no other method reads it
        files.append(engine.rankers.model_path("narm"))
    return {
        path.name: hash_cases_file(path)[:16]
        for path in files
        if path.exists() and engine.dataset.training_seed is None
    }
