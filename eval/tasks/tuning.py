"""Choosing among several settings of a method, by a run of their own on the validation cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.text import join_words
from ...graphs.context import Context
from ...graphs.registry import is_built_in_ranking_method
from ...graphs.runtime.options import get_owner
from ...graphs.runtime.resources import Resources
from ..benchmarks.registry import load_benchmark
from ..spec.config import EvalConfig
from ..spec.igd_variants import build_igd_ablations, expand_igd_settings
from ..spec.variants import Variant, list_varied_settings
from ..store.run_folder import RunFolder
from .methods import check_methods, list_variants, resolve_run_model

Evaluate = Callable[[dict[str, Any], Context], dict[str, Any]]
"""Runs an evaluation, from its inputs and its context to its output."""
_FOR_THE_TEST_ONLY = {"baseline", "seeds", "tune"}
_MIN_VALUES_OF_A_RANGE = 3
"""Of two values, the best is always at an end."""


class TuningRecord(TypedDict):
    """What was tried for one method, and what was chosen."""

    metric: str
    cases: int
    """How many validation cases there were."""
    grid: dict[str, list[Any]]
    """The values of each setting that had several."""
    scores: dict[str, float]
    """By label, each variant's mean on the validation cases."""
    best: str
    """The label that scored highest. Of equals, it is the first."""
    chosen: dict[str, Any]
    """Its value of each setting in `grid`."""
    failures: int
    """How many answers failed, which count as misses."""
    cost_usd: float


@dataclass(frozen=True)
class TunedPlan:
    """What is left to do after tuning."""

    config: EvalConfig
    """The run's, with its folder, and with what tuning has left of its limit on cost."""
    variants: list[Variant]
    """They take the place of their methods: those that were chosen, and always IGD's."""
    tuning: dict[str, TuningRecord]
    """By method, for those that were tuned."""


def tune_methods(config: EvalConfig, context: Context, evaluate: Evaluate) -> TunedPlan:
    """Choose the settings that a run tests. No test case is read.

    With `tune`, each method that has several variants keeps the one with the best chief metric on the validation
    cases. Without it only IGD does, and its best is tested with its ablations. A run that is itself on the validation
    cases tests all.

    Raises:
        RecgraphError: There is nothing to choose from or by, a setting is wrong, or the limit on cost was reached.
    """
    igd_variants = _list_igd_variants(config, context)
    if not config.tune and (len(igd_variants) < 2 or config.validation):
        return TunedPlan(config, igd_variants, {})
    _check_has_validation(config)
    resources = Resources(context)
    # The baseline may be an ablation or a tuned method, whose label is not known yet.
    check_methods(config.model_copy(update={"baseline": None}), resources, igd_variants)
    contenders = _group_contenders(list_variants(config, context, igd_variants) if config.tune else igd_variants)
    _check_contenders(config, contenders)

    test_out, validation_out = _choose_folders(config, resources)
    inputs = config.model_dump(exclude=_FOR_THE_TEST_ONLY)
    inputs |= {"methods": list(contenders), "validation": True, "out": validation_out}
    if "igd" not in contenders:
        inputs["igd"] = None
    output = evaluate(inputs, replace(context, options=_select_read_options(config, context, contenders)))
    _check_finished(output)
    summary = output["summary"]
    tuning = {method: _build_record(variants, summary) for method, variants in contenders.items()}

    chosen = [] if "igd" in contenders else igd_variants
    for method, variants in contenders.items():
        best = next(variant for variant in variants if variant.label == tuning[method]["best"])
        if best.igd is not None and not config.tune:
            chosen += build_igd_ablations(best.igd)
        else:
            chosen.append(replace(best, base_label=method))
    max_cost = _deduct_cost(config.max_cost, tuning)
    return TunedPlan(config.model_copy(update={"out": test_out, "max_cost": max_cost}), chosen, tuning)


def describe_choice(record: TuningRecord) -> str:
    """Return which variant won, and among how many."""
    count = len(record["scores"])
    return (
        f"{record['best']} had the best {record['metric']} of {count} settings, on {record['cases']:,} validation cases"
    )


def describe_tuning(tuning: Mapping[str, TuningRecord], methods: Sequence[str]) -> list[str]:
    """Return what every report says of tuning: what was tried and chosen, and which of `methods` had no tuning."""
    sentences = []
    for method, record in tuning.items():
        scores = record["scores"].values()
        grid = "; ".join(f"{key} = {', '.join(map(str, values))}" for key, values in record["grid"].items())
        text = f"Tuned: {describe_choice(record)} ({max(scores):.4f}; the worst had {min(scores):.4f}). Tried: {grid}."
        if max(scores) == min(scores):
            text += " All scored alike, so the first was taken."
        elif edges := _list_edges(record):
            text += f" The best {join_words(edges)} {'is' if len(edges) == 1 else 'are'} at an end of the range tried."
        if record["failures"]:
            text += f" {record['failures']:,} of these answers failed, and counted as misses."
        if record["cost_usd"]:
            text += f" Tuning {method} cost {record['cost_usd']:.4f} USD."
        sentences.append(text)
    untuned = [method for method in methods if method not in tuning]
    if tuning and untuned:
        sentences.append(f"No settings were compared for {join_words(untuned)}.")
    return sentences


def _list_igd_variants(config: EvalConfig, context: Context) -> list[Variant]:
    """Return IGD's variants. `--set igd.KEY` is another spelling of `--igd KEY`, and both override the context's."""
    if "igd" not in config.methods or not is_built_in_ranking_method("igd"):
        return []
    given = dict(config.igd or {})
    for key, value in (context.options or {}).items():
        if get_owner(key) != "igd":
            continue
        name = key.removeprefix("igd.")
        if name in given:
            raise RecgraphError(f"--igd and --set each give IGD's {name}. Give it once.")
        given[name] = value
    return expand_igd_settings((context.igd or {}) | given)


def _check_has_validation(config: EvalConfig) -> None:
    if config.validation:
        raise RecgraphError(
            "--tune chooses on the validation cases and scores on the test ones. Leave out --validation, or leave out "
            "--tune to see every setting's validation score."
        )
    definition = load_benchmark(config.benchmark)
    if not definition.allows_sweep or "validation" not in definition.special_options(config):
        subject = "--tune needs" if config.tune else "Several values for --igd need"
        raise RecgraphError(
            f"{subject} validation cases to choose by, which only d3 and next-item's own splits have. "
            "Tune on one of those, and give one value for each setting here."
        )


def _group_contenders(variants: Sequence[Variant]) -> dict[str, list[Variant]]:
    """Return the variants of each method that has several."""
    by_method: dict[str, list[Variant]] = {}
    for variant in variants:
        by_method.setdefault(variant.method, []).append(variant)
    return {method: group for method, group in by_method.items() if len(group) > 1}


def _check_contenders(config: EvalConfig, contenders: Mapping[str, Sequence[Variant]]) -> None:
    if not contenders:
        raise RecgraphError(
            "--tune has nothing to choose from. Give an option several values, as in --set ease.penalty=50,250,1250."
        )
    if config.tune and config.baseline and config.baseline not in config.all_methods:
        raise RecgraphError(
            f"The baseline {config.baseline!r} is not among the methods. With --tune, each has one row: name it as in "
            "--methods."
        )


def _choose_folders(config: EvalConfig, resources: Resources) -> tuple[str | None, str | None]:
    """Return the folders of the test and of the validation, or None for one that is named as any run's is.

    They go in pairs, so that a test that is resumed finds its validation finished, and doesn't pay for it again.
    """
    if config.out:
        return config.out, f"{Path(config.out).expanduser().absolute()}-validation"
    if not config.tune:
        return None, None
    context = resources.context
    dataset = resources.engine.dataset
    settings = config.model_dump(exclude={"baseline", "concurrency", "ray", "max_cost"}, exclude_defaults=True) | {
        "context": [context.seed, context.profile_rounds, context.igd, context.options],
        "models": [resolve_run_model(config, resources), resources.settings.encoder],
        "data": [dataset.catalog.fingerprint, dataset.interactions.fingerprint, len(dataset.interactions)],
    }
    test = RunFolder.find(None, resources.settings.home / "runs", settings, prefix=f"{config.benchmark}-").path
    return str(test), str(test.with_name(f"validation-{test.name}"))


def _select_read_options(
    config: EvalConfig, context: Context, contenders: Mapping[str, Sequence[Variant]]
) -> dict[str, Any] | None:
    """Return the options that the validation run reads, which refuses any other."""
    keys = {key for variants in contenders.values() for variant in variants for key in variant.options}
    owners = {"igd"} & contenders.keys() | {config.retriever}
    return {
        key: value for key, value in (context.options or {}).items() if key in keys or get_owner(key) in owners
    } or None


def _check_finished(output: Mapping[str, Any]) -> None:
    """Refuse to choose by a validation run that its limit on cost has stopped. Any other stop has raised already."""
    protocol = output["summary"]["protocol"]
    if not protocol["complete"]:
        reasons = " ".join(note["message"] for note in output["notes"] if note["code"] == "max_cost")
        raise RecgraphError(
            f"Tuning has finished {protocol['scored_cases']:,} of the {protocol['cases']:,} validation cases, so "
            f"nothing was chosen. {reasons}"
        )


def _build_record(variants: Sequence[Variant], summary: Mapping[str, Any]) -> TuningRecord:
    protocol = summary["protocol"]
    metric = protocol["headline"][0]
    results = {variant.label: summary["results"][variant.label] for variant in variants}
    scores = {label: result["metrics"][metric]["mean"] for label, result in results.items()}
    best = max(scores, key=scores.__getitem__)
    varied = list_varied_settings(variants)
    grid: dict[str, list[Any]] = {}
    for settings in varied.values():
        for key, value in settings.items():
            if value not in grid.setdefault(key, []):
                grid[key].append(value)
    usages = [part["usage"] for result in results.values() for part in (result, result.get("training")) if part]
    return TuningRecord(
        metric=metric,
        cases=protocol["cases"],
        grid=grid,
        scores=scores,
        best=best,
        chosen=varied[best],
        failures=sum(result["failures"] for result in results.values()),
        cost_usd=sum(usage["cost_usd"] for usage in usages),
    )


def _deduct_cost(max_cost: float | None, tuning: Mapping[str, TuningRecord]) -> float | None:
    """Return what the test may cost, so that one limit holds for the whole command."""
    if max_cost is None:
        return None
    spent = sum(record["cost_usd"] for record in tuning.values())
    if spent >= max_cost:
        raise RecgraphError(
            f"Tuning has cost {spent:.4f} USD, which leaves nothing of --max-cost for the test. Raise it, and run the "
            "same command to go on."
        )
    return max_cost - spent


def _list_edges(record: TuningRecord) -> list[str]:
    """Return the settings whose best value is the least or the greatest number tried. 0 is taken for a bound."""
    edges = []
    for key, value in record["chosen"].items():
        try:
            numbers = [float(tried) for tried in record["grid"][key]]
        except (TypeError, ValueError):
            continue
        if len(numbers) >= _MIN_VALUES_OF_A_RANGE and float(value) in {min(numbers), max(numbers)} - {0}:
            edges.append(key)
    return edges
