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
from ..benchmarks.case_stats import CaseStats
from ..benchmarks.negative_sampling import describe_candidate_source, select_cases
from ..benchmarks.trained_models import fingerprint_trained_models, list_overfitting_caveats
from ..execution.scheduler import resolve_concurrency
from ..spec.benchmark import Benchmark
from ..spec.config import DIALOGUE_ONLY_FIELDS, EvalConfig
from ..spec.igd_variants import (
    find_common_igd_settings,
    identify_igd_settings,
    igd_settings_by_label,
    resolve_tuned_model,
)
from ..spec.manifest import RunManifest
from ..spec.variants import Variant, expand_options, expand_perturbations
from ..store.run_folder import CASES_FILE, RunFolder

_FREE = {"baseline", "concurrency", "ray", "max_cost", "out", "cases", "adverts"}
"""What may change when a run resumes. The files may move, as the fingerprint covers what they hold."""


def open_run(plan: EvalConfig, resources: Resources, igd_variants: list[Variant], choice: str | None) -> RunFolder:
    """The arms take the place of `igd`."""
    if plan.benchmark == "fidelity":
        return import_module("..simulation.fidelity.benchmark", __package__).open_fidelity(plan, resources)
    arms = igd_settings_by_label(igd_variants)
    model, context = check_methods(plan, resources, arms), resources.context
    variants = []
    for variant in expand_options(_methods(plan, {}), context.options):
        variants += igd_variants if arms and variant.method == "igd" else [variant]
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
        protocol |= {"igd": find_common_igd_settings(arms.values()), "igd_sweep": choice} if arms else {}
        protocol |= {"options": context.options} if context.options else {}
        settings = plan.model_dump(exclude={*_FREE, *DIALOGUE_ONLY_FIELDS, "igd"}) | {
            **(trial.episode_config or {}),
            "model": model,
            "seed": context.seed,
            "profile_rounds": context.profile_rounds,
            "set": json.loads(json.dumps(context.options or None)),
            "encoder": engine.encoder.identity,
            "data or cases": protocol["fingerprint"],
            "trained models": fingerprint_trained_models(engine, _methods(plan, {})),
            **(
                {"IGD's settings and models": {n: identify_igd_settings(s, engine) for n, s in arms.items()}}
                if arms
                else {}
            ),
        }
        setups = {v.label: {"method": v.method, "options": v.options} for v in variants if v.options}
        variants = expand_perturbations(variants) if trial.catalog_changes else variants
        name = plan.baseline or plan.retriever or variants[0].method
        baseline = next(v.label for v in variants if name in (v.method, v.base_label))
        methods = [variant.label for variant in variants]
        about = {"settings": settings, "methods": methods, "baseline": baseline, "data": trial.data, "arms": arms}
        about |= {"setups": setups} if setups else {}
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
    caveats += list_overfitting_caveats(engine, plan.methods, trial.cases_file)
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
        "your_trained_models": list(fingerprint_trained_models(engine, _methods(plan, {}))) or None,
        "concurrency": resolve_concurrency(
            plan.concurrency, model, trial.episode_config["user_model"] if trial.episode_config else model
        ),
        "version": version("recgraph"),
        "caveats": caveats,
    }


def _methods(plan: EvalConfig, arms: dict[str, Any]) -> list[str]:
    named = dict.fromkeys([*plan.methods, *filter(None, [plan.retriever])])
    return [own for name in named for own in (arms if arms and name == "igd" else [name])]


def check_methods(plan: EvalConfig, resources: Resources, arms: dict[str, Any]) -> str:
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
        *(variant.label for variant in expand_options(methods, resources.context.options)),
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
