"""From the names in an evaluation's config to the variants that it runs. What would fail later is refused here."""

from collections.abc import Sequence

from ...core.errors import RecgraphError, format_choices
from ...graphs.context import Context
from ...graphs.registry import (
    CHAT_METHODS,
    LLM_AGENTS,
    METHODS_REQUIRING_LLM,
    is_built_in_ranking_method,
    may_require_llm,
)
from ...graphs.runtime.resources import Resources
from ..benchmarks.registry import load_benchmark
from ..spec.config import EvalConfig
from ..spec.variants import Variant, expand_options


def list_variants(config: EvalConfig, context: Context, igd_variants: Sequence[Variant]) -> list[Variant]:
    """Return the run's unperturbed variants in order, with `igd_variants` in the place of `igd`."""
    variants: list[Variant] = []
    for variant in expand_options(config.all_methods, context.options):
        if igd_variants and variant.method == "igd":
            variants += igd_variants
        else:
            variants.append(variant)
    return variants


def check_methods(config: EvalConfig, resources: Resources, igd_variants: Sequence[Variant]) -> None:
    """Refuse a method, a baseline or a chat model that can't be used, before anything slow is done."""
    load_method = load_benchmark(config.benchmark).load_method
    for name in config.all_methods:
        graph = load_method(name)
        if not hasattr(graph, "invoke") and not callable(graph):
            raise RecgraphError(f"{name} is a {type(graph).__name__}. Name a compiled graph or a function.")
        if name in METHODS_REQUIRING_LLM and is_built_in_ranking_method(name) and not resources.allows_model:
            raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    if config.baseline:
        variants = list_variants(config, resources.context, igd_variants)
        if find_variant(config.baseline, variants) is None:
            # Without the options, a method goes by its name, and only IGD by its labels.
            labels = [variant.label for variant in list_variants(config, Context(), igd_variants)]
            raise RecgraphError(
                f"The baseline {config.baseline!r} is not among the methods. {format_choices(config.baseline, labels)}"
            )
    if _can_use_model(config):
        resources.check_model()


def _can_use_model(config: EvalConfig) -> bool:
    """Return whether any of the methods may call a chat model. A user's own may."""
    return any(name in LLM_AGENTS or not is_built_in_ranking_method(name) for name in config.all_methods)


def resolve_run_model(config: EvalConfig, resources: Resources) -> str:
    """Return the chat model that a run's methods use, or `none`."""
    if any(map(may_require_llm, config.all_methods)):
        return resources.required_model_name
    return resources.model_name if _can_use_model(config) else "none"


def list_methods_without_model(config: EvalConfig, resources: Resources) -> list[str]:
    """Return the agents that go without the run's model, because it is the default and they can."""
    if resolve_run_model(config, resources) == resources.model_name:
        return []
    agents = [name for name in config.all_methods if name in (*LLM_AGENTS, *CHAT_METHODS, "chat")]
    return [name for name in agents if not may_require_llm(name)]


def find_variant(name: str, variants: Sequence[Variant]) -> Variant | None:
    """Return the first variant with this label or of this method."""
    return next((variant for variant in variants if name in (variant.method, variant.base_label)), None)
