"""Choosing among several settings of IGD, by a run of their own on the validation cases."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import is_built_in_ranking_method
from ...graphs.runtime.resources import Resources
from ..benchmarks.registry import load_benchmark
from ..spec.config import EvalConfig
from ..spec.igd_variants import build_igd_ablations, expand_igd_settings, igd_settings_by_label
from ..spec.variants import Variant
from .methods import check_methods


def choose_igd_variants(
    config: EvalConfig, context: Context, evaluate: Callable[[dict[str, Any]], dict[str, Any]]
) -> tuple[list[Variant], str | None]:
    """Return the variants of `igd` that a run tests, and how they were chosen if they had to be.

    Of several settings, the best on the validation cases is tested with its ablations. A run that is itself on those
    cases tests them all.

    Args:
        config: The run's.
        context: The run's, whose `igd` the config's overrides.
        evaluate: Runs an evaluation, from its inputs to its summary.
    """
    if "igd" not in config.methods or not is_built_in_ranking_method("igd"):
        return [], None
    variants = expand_igd_settings((context.igd or {}) | (config.igd or {}))
    if len(variants) < 2 or config.validation:
        return variants, None

    definition = load_benchmark(config.benchmark)
    if not definition.allows_sweep or "validation" not in definition.special_options(config):
        raise RecgraphError(
            "Several values for --igd need validation cases to choose by, which only d3 and next-item's own splits "
            "have. Give one value for each setting."
        )
    # The baseline may be an ablation, whose label is not known yet.
    check_methods(config.model_copy(update={"baseline": None}), Resources(context), variants)
    out = config.out and f"{Path(config.out).expanduser().absolute()}-validation"
    summary = evaluate(config.model_dump() | {"methods": ["igd"], "baseline": None, "validation": True, "out": out})

    settings = igd_settings_by_label(variants)
    metric = summary["protocol"]["headline"][0]
    case_count = summary["protocol"]["cases"]
    best = max(settings, key=lambda label: summary["results"][label]["metrics"][metric]["mean"])
    choice = f"{best} had the best {metric} of {len(variants)} settings, on {case_count:,} validation cases"
    return build_igd_ablations(settings[best]), choice
