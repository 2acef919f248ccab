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
from ...graphs.runtime.options import get_owner
from ...graphs.runtime.own_methods import find_own_ranker
from ...graphs.runtime.resources import Resources
from ..benchmarks.registry import load_benchmark
from ..spec.config import EvalConfig
from ..spec.variants import Variant, expand_options


def list_variants(config: EvalConfig, context: Context, chosen: Sequence[Variant]) -> list[Variant]:
    """Return the run's unperturbed variants in order. Those of `chosen` take the place of their methods' own."""
    options = context.options or {}
    if any(variant.igd is not None for variant in chosen):  # they hold these already
        options = {key: value for key, value in options.items() if get_owner(key) != "igd"}
    expanded = expand_options(config.all_methods, options)
    if sum(variant.method == config.retriever for variant in expanded) > 1:
        raise RecgraphError(
            f"The retriever {config.retriever} has several settings, and the methods must share one list of "
            "candidates. Tune it in a run of its own, and give one value for each setting here."
        )
    variants: list[Variant] = []
    for method in config.all_methods:
        replacements = [variant for variant in chosen if variant.method == method]
        variants += replacements or [variant for variant in expanded if variant.method == method]
    return variants


def check_methods(config: EvalConfig, resources: Resources, chosen: Sequence[Variant]) -> None:
    """Refuse a method, a baseline or a chat model that can't be used, before anything slow is done."""
    load_method = load_benchmark(config.benchmark).load_method
    for name in config.all_methods:
        graph = load_method(name)
        if not hasattr(graph, "invoke") and not callable(graph):
            raise RecgraphError(
                f"{name} is a {type(graph).__name__}. Name a compiled graph, a function or a ranker's class."
            )
        if name in METHODS_REQUIRING_LLM and is_built_in_ranking_method(name) and not resources.allows_model:
            raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    if config.baseline:
        variants = list_variants(config, resources.context, chosen)
        if find_variant(config.baseline, variants) is None:
            # Without the options, a method goes by its name, and only IGD by its labels.
            labels = [variant.label for variant in list_variants(config, Context(), chosen)]
            raise RecgraphError(
                f"The baseline {config.baseline!r} is not among the methods. {format_choices(config.baseline, labels)}"
            )
    if _can_use_model(config):
        resources.check_model()


def _can_use_model(config: EvalConfig) -> bool:
    """Return whether any of the methods may call a chat model. A user's own may, unless it is a ranker."""
    return any(name in LLM_AGENTS or not is_built_in_ranking_method(name) for name in _drop_own_rankers(config))


def _drop_own_rankers(config: EvalConfig) -> list[str]:
    return [name for name in config.all_methods if not find_own_ranker(name)]


def resolve_run_model(config: EvalConfig, resources: Resources) -> str:
    """Return the chat model that a run's methods use, or `none`."""
    if any(map(may_require_llm, _drop_own_rankers(config))):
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
