"""Training or loading every model of a run's methods, except agents with textual memory."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from ...graphs.context import Context
from ...graphs.registry import CHAT_METHODS, LLM_AGENTS, METHODS_REQUIRING_LLM, is_baseline, is_trainable_agent, method
from ...graphs.runtime.resources import Resources
from ..benchmarks.robustness.perturbed_data import build_perturbed_data
from ..execution.trained_baselines import ensure_baseline_trained
from ..spec.igd_variants import ensure_tuned_model
from ..spec.variants import CatalogChanges, Variant
from ..store.run_folder import RunFolder
from .base import build_run_context
from .seeds import apply_seed, keep_seeds_loaded
from .train_agents import isolate_lesson_store

_METHODS_WITH_LLM = (*LLM_AGENTS, *CHAT_METHODS)
_CASES_TO_INSPECT = 50


def warm_up_methods(
    folder: RunFolder, context: Context, extra_inputs: Mapping[str, Any] | None = None
) -> dict[str, Context]:
    """Get each variant ready, and return its context by its label.

    Indexes are loaded by answering the early case that has the most inputs. `extra_inputs` are added to that case.
    """
    manifest = folder.manifest
    variants = manifest.variants
    keep_seeds_loaded(variants.values())
    run_context = build_run_context(manifest, context)
    resources = Resources(run_context)
    early_cases = islice(folder.cases(), _CASES_TO_INSPECT)
    inputs = max((case.ask for case in early_cases), key=lambda ask: sum(map(bool, ask.values())))

    contexts: dict[str, Context] = {}
    unperturbed = {variant.base_label: variant for variant in variants.values()}
    for base_label, variant in unperturbed.items():
        variant_context = replace(
            run_context, model=manifest.protocol.get_model(variant.label), options=variant.options or None
        )
        variant_context = apply_seed(variant, variant_context)
        if variant.igd is not None:
            variant_context = replace(variant_context, igd=ensure_tuned_model(variant.igd, resources.engine))
        training_seed = manifest.training_seed if variant.seed is None else variant.seed
        contexts[base_label] = ensure_baseline_trained(variant.method, variant_context, training_seed)
    for base_label, variant in unperturbed.items():
        _load_indexes(variant.method, contexts[base_label], {**inputs, **(extra_inputs or {})})

    # The changed copies come after training, since they take the original's models.
    if manifest.changes:
        contexts = _perturb_contexts(variants, contexts, manifest.changes, run_context)
        for label, variant in variants.items():
            _load_indexes(variant.method, contexts[label], inputs)

    if any(
        variant.method in _METHODS_WITH_LLM and contexts[label].model != "none" for label, variant in variants.items()
    ):
        resources.model(owner="")
    for label, variant in variants.items():
        if is_trainable_agent(variant.method):
            contexts[label] = isolate_lesson_store(variant.method, contexts[label])
    return contexts


def _perturb_contexts(
    variants: Mapping[str, Variant], contexts: Mapping[str, Context], changes: CatalogChanges, run_context: Context
) -> dict[str, Context]:
    """From a context for each base label to one for each label, on its perturbation's copy of the data."""

    @cache
    def copy_data(perturbation: str, data: str | None) -> str | None:
        return build_perturbed_data(perturbation, changes, replace(run_context, data=data))

    perturbed = {}
    for label, variant in variants.items():
        context = contexts[variant.base_label]
        perturbed[label] = replace(context, data=copy_data(variant.perturbation, context.data))
    return perturbed


def _load_indexes(name: str, context: Context, inputs: dict[str, Any]) -> None:
    """Have a built-in method answer once without a chat model, which loads its ranker and its indexes."""
    if name not in _METHODS_WITH_LLM and not is_baseline(name):
        return
    if name in METHODS_REQUIRING_LLM and "candidates" in inputs:
        return
    if name in (*METHODS_REQUIRING_LLM, *CHAT_METHODS):
        name = "shield"  # it has the same ranker and indexes, and runs without a model
    method(name).invoke(inputs, context=replace(context, model="none"))
