"""From an evaluation's config to its folder: the cases, and the manifest that says how they were made."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import RecgraphError
from ...core.files import report_full_disk
from ...graphs.runtime.resources import Resources
from ...recsys.engine.base import Engine
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ..benchmarks.case_stats import CaseStats
from ..benchmarks.negative_sampling import describe_candidate_source, select_cases
from ..benchmarks.registry import is_built_in_benchmark, load_benchmark
from ..benchmarks.trained_models import fingerprint_trained_models, list_overfitting_caveats
from ..execution.scheduler import resolve_concurrency
from ..metrics.extra import ExtraMetrics, check_extra_metrics
from ..metrics.slices import CaseSlicer
from ..spec.benchmark import Benchmark
from ..spec.config import EvalConfig, cli_flag
from ..spec.episode import EpisodeConfig
from ..spec.igd_variants import (
    IgdSettings,
    find_common_igd_settings,
    identify_igd_settings,
    igd_settings_by_label,
    resolve_tuned_model,
)
from ..spec.manifest import MethodSetup, RunManifest, RunProtocol, describe_model_use
from ..spec.seeds import expand_seeds
from ..spec.variants import UNPERTURBED, Variant, expand_perturbations
from ..store.run_folder import CASES_FILE, LATER_SETTINGS, RunFolder
from ..tasks.methods import check_methods, find_variant, list_methods_without_model, list_variants, resolve_run_model
from ..tasks.seeds import check_seed_options, is_random, list_seed_caveats
from ..tasks.tuning import TuningRecord, describe_choice, describe_tuning

_MAY_CHANGE_ON_RESUME = {"baseline", "concurrency", "ray", "max_cost", "out", "cases", "adverts", "metrics"}
"""The files may move, as the fingerprint covers what they hold."""
_RESOLVED_ELSEWHERE = {"igd", *EpisodeConfig.__annotations__}
"""The settings have these with their defaults filled in."""


def open_run(
    config: EvalConfig, resources: Resources, chosen: Sequence[Variant], tuning: Mapping[str, TuningRecord]
) -> RunFolder:
    """Prepare the benchmark, and return the run's folder: a new one, or the one that an earlier try left.

    Args:
        config: From `parse_eval_config`.
        resources: Those of the user's context.
        chosen: The variants that take the place of their methods: IGD's, and those that tuning chose.
        tuning: By method, how validation chose them.
    """
    definition = load_benchmark(config.benchmark)
    if definition.open_run:
        for name in ("seeds", "metrics"):
            if getattr(config, name):
                raise RecgraphError(f"{cli_flag(name)} is not for {config.benchmark}. Leave it out.")
        return definition.open_run(config, resources)
    assert definition.prepare
    check_methods(config, resources, chosen)
    model = resolve_run_model(config, resources)
    context = resources.context
    variants = list_variants(config, context, chosen)
    check_seed_options(config, variants)
    check_extra_metrics(config.metrics or ())

    benchmark = definition.prepare(config, resources)
    engine = Resources(replace(context, data=benchmark.data)).engine
    baseline = find_variant(config.baseline or config.retriever or variants[0].method, variants)
    assert baseline
    if config.seeds:
        needs_seeds = partial(is_random, training=engine, training_data=benchmark.data, whole=resources.engine)
        variants = expand_seeds(variants, config.seeds, needs_seeds)
        (baseline,) = expand_seeds([baseline], config.seeds[:1], needs_seeds)
    igd_settings = {
        label: resolve_tuned_model(settings, engine, benchmark.data, resources.engine)
        for label, settings in igd_settings_by_label(variants).items()
    }
    retriever = find_variant(config.retriever or "", variants)
    stats = CaseStats(engine, sorted(set(config.k or benchmark.cutoffs)), benchmark)
    extra_metrics = ExtraMetrics(config.metrics or (), engine, stats.cutoffs)
    slicer = CaseSlicer(engine.dataset, splits_targets=benchmark.episode_config is None)
    with report_full_disk(), TemporaryDirectory() as scratch:
        cases_file = Path(scratch, CASES_FILE)
        with cases_file.open("w", encoding="utf-8") as file:
            selected = select_cases(benchmark, config, engine, context.seed, retriever.options if retriever else None)
            cases = benchmark.transform_cases(selected)
            file.writelines(stats.count_and_serialize(map(slicer.assign_slices, cases), _hashes_groups(config)))
        run = _PreparedRun(
            config=config,
            resources=resources,
            model=model,
            without_model=list_methods_without_model(config, resources),
            variants=variants,
            baseline=baseline,
            igd_settings=igd_settings,
            tuning=tuning,
            benchmark=benchmark,
            engine=engine,
            stats=stats,
            extra_metrics=extra_metrics,
            slice_definitions=slicer.definitions,
            trained_models=fingerprint_trained_models(engine, config.all_methods),
        )
        return RunFolder.open_or_resume(config.out, resources.settings.home, run.build_manifest(), cases_file)


def _hashes_groups(config: EvalConfig) -> bool:
    """Return whether groups are a part of what a run repeats. Those of a JSON Lines file may change between tries."""
    return not config.cases or config.benchmark == "instructrec" or not is_built_in_benchmark(config.benchmark)


@dataclass(frozen=True)
class _PreparedRun:
    """All that a manifest is made of."""

    config: EvalConfig
    resources: Resources
    model: str
    without_model: list[str]
    """The agents that don't get that model."""
    variants: list[Variant]
    baseline: Variant
    igd_settings: dict[str, IgdSettings]
    tuning: Mapping[str, TuningRecord]
    benchmark: Benchmark
    engine: Engine
    """That of the benchmark's training data."""
    stats: CaseStats
    extra_metrics: ExtraMetrics
    slice_definitions: dict[str, str]
    trained_models: dict[str, str]

    def build_manifest(self) -> RunManifest:
        benchmark = self.benchmark
        variants = self.variants
        setups = {
            variant.label: MethodSetup(method=variant.method, options=variant.options)
            for variant in variants
            if variant.options
        }
        seeds = {variant.label: variant.seed for variant in variants if variant.seed is not None}
        baseline = self.baseline
        if benchmark.catalog_changes:
            variants = expand_perturbations(variants)
            baseline = baseline.with_perturbation(UNPERTURBED)
        optional: dict[str, Any] = {
            "setups": setups,
            "seeds": seeds,
            "extra_metrics": self.config.metrics,
            "changes": benchmark.catalog_changes,
            "episodes": benchmark.episode_config,
        }
        return RunManifest(
            settings=self._build_settings(),
            methods=[variant.label for variant in variants],
            baseline=baseline.label,
            data=benchmark.data,
            arms=self.igd_settings,
            **{name: value for name, value in optional.items() if value},
            protocol=self._build_protocol(variants),
        )

    def _build_settings(self) -> dict[str, Any]:
        context = self.resources.context
        settings = self.config.model_dump(exclude=_MAY_CHANGE_ON_RESUME | _RESOLVED_ELSEWHERE) | {
            **(self.benchmark.episode_config or {}),
            "model": describe_model_use(self.model, self.without_model),
            "seed": context.seed,
            "profile_rounds": context.profile_rounds,
            "set": json.loads(json.dumps(context.options or None)),  # as it would be read back
            "encoder": self.engine.encoder.identity,
            "data or cases": self.stats.fingerprint,
            "trained models": self.trained_models,
        }
        settings |= dict.fromkeys(LATER_SETTINGS & settings.keys())
        settings |= self.config.model_dump(include=LATER_SETTINGS, exclude_defaults=True)
        if not is_built_in_benchmark(self.config.benchmark):  # its code may change them between tries
            settings["the cut-offs"] = self.stats.cutoffs
        if self.igd_settings:
            settings["IGD's settings and models"] = {
                label: identify_igd_settings(igd, self.engine) for label, igd in self.igd_settings.items()
            }
        if self.config.tune:
            settings["what tuning chose"] = {method: record["best"] for method, record in self.tuning.items()}
        return settings

    def _build_protocol(self, variants: Sequence[Variant]) -> RunProtocol:
        config = self.config
        benchmark = self.benchmark
        stats = self.stats
        context = self.resources.context
        models = [self.model]
        if benchmark.episode_config:
            models.append(benchmark.episode_config["user_model"])
        protocol: dict[str, Any] = {
            "benchmark": config.benchmark,
            "data": Path(context.data or self.resources.settings.data).resolve().name,
            "model": self.model,
            "seed": context.seed,
            **benchmark.protocol,
            "candidates": describe_candidate_source(benchmark, config, stats.has_candidates),
            "seen_items": "never recommended",
            "ties": "equal times keep the file's order; a baseline's equal scores are shuffled",
            **stats.to_protocol(),
            "headline": benchmark.select_headline(stats.cutoffs, stats.candidate_count),
            "your_trained_models": list(self.trained_models) or None,
            "concurrency": resolve_concurrency(config.concurrency, *models),
            "version": version("recgraph"),
            "caveats": [
                *describe_tuning(self.tuning, config.all_methods),
                *benchmark.caveats,
                *stats.list_caveats(),
                *(note["message"] for note in self.engine.dataset.notes),
                *list_overfitting_caveats(self.engine, config.methods, benchmark),
            ],
        }
        if self.without_model:
            protocol["models"] = {variant.label: "none" for variant in variants if variant.method in self.without_model}
        if self.igd_settings:
            protocol["igd"] = find_common_igd_settings(self.igd_settings.values())
            protocol["igd_sweep"] = describe_choice(self.tuning["igd"]) if "igd" in self.tuning else None
        if self.tuning:
            protocol["tuning"] = self.tuning
        if context.options:
            protocol["options"] = context.options
        if config.seeds:
            protocol["method_seeds"] = config.seeds
            protocol["caveats"] += list_seed_caveats(self.variants, self.trained_models)
            if config.retriever not in SEQUENCE_MODELS:
                protocol.pop("training_seed", None)
        if self.slice_definitions:
            protocol["slice_definitions"] = self.slice_definitions
        if definitions := self.extra_metrics.definitions:
            protocol["metric_definitions"] = definitions
            protocol["ceilings"] = protocol.get("ceilings", {}) | self.extra_metrics.ceilings
        return RunProtocol(**protocol)
