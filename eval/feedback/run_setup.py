"""What the folders of `rating`, `explanation` and `user-tasks` have in common: the options, methods and manifest."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...core.files import report_full_disk
from ...graphs.registry import is_baseline, is_registered, may_require_llm, method
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import Dataset
from ..execution.scheduler import resolve_concurrency
from ..simulation.config import SIMULATORS, split_simulator_options
from ..simulation.run_setup import resolve_simulator_model
from ..spec.benchmark import store_training_data
from ..spec.cases import Case
from ..spec.config import EvalConfig, cli_flag
from ..spec.manifest import MethodSetup, RunManifest, RunProtocol
from ..spec.splits import attach_histories
from ..spec.variants import Variant, expand_options
from ..store.run_folder import CASES_FILE, RunFolder, serialize_case

_COMMON_OPTIONS = (
    "benchmark",
    "methods",
    "limit",
    "training_seed",
    "baseline",
    "concurrency",
    "ray",
    "max_cost",
    "out",
)


@dataclass(frozen=True)
class Lineup:
    """The methods of a run."""

    variants: list[Variant]
    models: dict[str, str]
    """By label, each one's chat model, or "none"."""
    baseline: str


def refuse_other_options(config: EvalConfig, accepted: Collection[str]) -> None:
    """Raise `RecgraphError` for any option but the common and the `accepted` ones, since it would go unread."""
    for name, field in EvalConfig.model_fields.items():
        if name not in (*_COMMON_OPTIONS, *accepted) and getattr(config, name) not in (field.default, None):
            raise RecgraphError(f"{config.benchmark} has no use for {cli_flag(name)}. Leave it out.")


def is_own_method(name: str) -> bool:
    """Return whether the name is registered or is `module:object`. A registered name hides a built-in one."""
    return ":" in name or is_registered(name)


def build_lineup(
    config: EvalConfig, resources: Resources, always: Sequence[str], baselines: Collection[str], others: Collection[str]
) -> Lineup:
    """Check the methods and their options, before anything slow is done.

    Args:
        config: The run's.
        resources: Those of the user's context.
        always: The baselines that take part though they aren't named. The others are compared with the first.
        baselines: All the benchmark's own baselines.
        others: The other built-in methods and simulators that it takes.
    """
    names = list(dict.fromkeys([*always, *config.methods]))
    model_by_method = {}
    for name in names:
        if is_own_method(name):
            _check_callable(name)
        elif name in baselines:
            model_by_method[name] = "none"
            continue
        elif name not in others:
            choices = format_choices(name, [*baselines, *others])
            raise RecgraphError(f"{config.benchmark} has no method {name!r}. {choices} Or give module:function.")
        model_by_method[name] = _resolve_model(name, resources)

    options = resources.context.options or {}
    for_simulators = {key: value for key, value in options.items() if key.partition(".")[0] in SIMULATORS}
    simulator_options, _ = split_simulator_options(for_simulators, names)
    rules = [name for name in names if name in baselines and not is_own_method(name)]
    variants = [Variant(name, name) for name in rules]
    other_options = {key: value for key, value in options.items() if key not in for_simulators}
    for variant in expand_options([name for name in names if name not in rules], other_options):
        own_options = {key: value for key, value in simulator_options.items() if key.startswith(f"{variant.method}.")}
        variants.append(replace(variant, options=variant.options | own_options))

    wanted = config.baseline or always[0]
    baseline = next((variant for variant in variants if wanted in (variant.method, variant.label)), None)
    if baseline is None:
        raise RecgraphError(f"The baseline {wanted!r} is not among the methods. {format_choices(wanted, names)}")
    models = {variant.label: model_by_method[variant.method] for variant in variants}
    return Lineup(variants, models, baseline.label)


def open_feedback_folder(
    config: EvalConfig,
    resources: Resources,
    lineup: Lineup,
    training: Dataset,
    cases: Iterable[Case],
    protocol: dict[str, Any],
) -> RunFolder:
    """Store the training data, and return the run's folder: a new one, or the one that an earlier try left.

    `protocol` has what is the benchmark's own: `split`, `headline`, `chance`, `caveats` and any more.
    """
    context = resources.context
    home = resources.settings.home
    data = store_training_data(training, home, config.training_seed)
    # A method of one's own is offered the default model, which it may never call. So that doesn't name the run.
    built_in_models = [lineup.models[variant.label] for variant in lineup.variants if not is_own_method(variant.method)]
    model = next((model for model in built_in_models if model != "none"), "none")
    if any(is_own_method(variant.method) for variant in lineup.variants) and resources.has_model:
        model = resources.model_name
    digest = hashlib.sha256(f"{config.benchmark} {Path(data).name}".encode())

    with report_full_disk(), TemporaryDirectory() as scratch:
        cases_file = Path(scratch, CASES_FILE)
        case_count = 0
        with cases_file.open("w", encoding="utf-8") as file:
            for line in map(serialize_case, attach_histories(lambda: cases, training)()):
                file.write(line)
                digest.update(line.encode())
                case_count += 1
        fingerprint = digest.hexdigest()[:16]
        options = json.loads(json.dumps(context.options or None))  # as it would be read back
        protocol = {
            "benchmark": config.benchmark,
            "held_out_feedback": config.benchmark,
            "data": Path(context.data or resources.settings.data).resolve().name,
            "model": model,
            "models": lineup.models,
            "options": options,
            "seed": context.seed,
            "training_seed": config.training_seed,
            "candidates": "none: a case is one question",
            "candidate_count": None,
            "seen_items": "never asked about",
            "cases": case_count,
            "items": len(training.catalog),
            "cutoffs": [1],
            "fingerprint": fingerprint,
            "concurrency": resolve_concurrency(config.concurrency, model),
            "version": version("recgraph"),
            **protocol,
            "caveats": [*protocol["caveats"], *(note["message"] for note in training.notes)],
        }
        settings = config.model_dump(include={"benchmark", "limit", "validation", "training_seed"}) | {
            "methods": list(lineup.models),
            "model": model,
            "each one's model": lineup.models,
            "set": options,
            "seed": context.seed,
            "encoder": resources.engine.encoder.identity,
            "data or cases": fingerprint,
        }
        manifest = RunManifest(
            settings=settings,
            methods=list(lineup.models),
            baseline=lineup.baseline,
            data=data,
            setups={
                variant.label: MethodSetup(method=variant.method, options=variant.options)
                for variant in lineup.variants
                if variant.options
            },
            protocol=RunProtocol(**protocol),
        )
        return RunFolder.open_or_resume(config.out, home, manifest, cases_file)


def _check_callable(name: str) -> None:
    function = method(name)
    if not hasattr(function, "invoke") and not callable(function):
        raise RecgraphError(f"{name} is a {type(function).__name__}. Name a function or a compiled graph.")


def _resolve_model(name: str, resources: Resources) -> str:
    if is_baseline(name):
        return "none"
    if name in SIMULATORS and not is_own_method(name):
        return resolve_simulator_model(name, resources)
    if may_require_llm(name) and not is_own_method(name) and not resources.allows_model:
        raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    resources.check_model()
    return resources.get_model_name_for(name)
