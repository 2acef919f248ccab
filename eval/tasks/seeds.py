"""`--seeds`: which methods a seed can change, and how it reaches them. It never reaches the cases or candidates."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import is_baseline
from ...graphs.runtime.resources import Resources, reserve_cache_capacity
from ...recsys.engine.base import Engine
from ...recsys.igd.settings import Tuning
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ..spec.benchmark import store_training_data
from ..spec.config import EvalConfig
from ..spec.igd_variants import resolve_tuned_model
from ..spec.variants import Variant

_DETERMINISTIC_BASELINES = ("popular", "itemknn", "ease", "bm25", "dense")
"""A seed only breaks their ties."""


def check_seed_options(config: EvalConfig, variants: Iterable[Variant]) -> None:
    """Refuse another seed that `--seeds` would override, or that would override it."""
    if not config.seeds:
        return
    if config.training_seed and config.retriever not in SEQUENCE_MODELS:
        raise RecgraphError("--seeds seeds the training too, so --training-seed would go unread. Leave one out.")
    for variant in variants:
        flags = [f"--set {key}" for key in variant.options if key.endswith(".seed")]
        if variant.igd and "seed" in variant.igd:
            flags.append("--igd seed")
        if flags:
            raise RecgraphError(f"--seeds and {flags[0]} each seed {variant.method}. Leave one out.")


def is_random(variant: Variant, training: Engine, training_data: str, whole: Engine) -> bool:
    """Return whether a seed may change more than a variant's ties. Of agents and users' methods, that is assumed.

    A model that the user has trained already is not trained again. The last three arguments are as in
    `resolve_tuned_model`.
    """
    if variant.igd is not None:
        if not variant.igd.keys().isdisjoint(Tuning.model_fields):
            return True
        return not resolve_tuned_model(variant.igd, training, training_data, whole).get("tuned")
    if not is_baseline(variant.method):
        return True
    if variant.method in SEQUENCE_MODELS:
        is_trained_by_user = training.dataset.training_seed is None and training.rankers.load(variant.method)
        return bool(variant.options) or not is_trained_by_user
    return variant.method not in _DETERMINISTIC_BASELINES


def list_seed_caveats(variants: Iterable[Variant], trained_models: Collection[str]) -> list[str]:
    """Say where `--seeds` doesn't reach the training. `trained_models` names the user's own that may serve."""
    caveats = []
    for variant in variants:
        if variant.seed is None and (variant.igd is not None or variant.method in SEQUENCE_MODELS):
            caveats.append(f"{variant.label} was trained before this run, so it has no spread over seeds.")
        elif variant.seed is not None and trained_models and not is_baseline(variant.method):
            caveats.append("What you trained for this data is the same with every seed.")
    return list(dict.fromkeys(caveats))


def apply_seed(variant: Variant, context: Context) -> Context:
    """Return the run's context with the variant's own seed, if it has one.

    A split trains its models by a seed that is stored with it, so a method that may use one gets a copy of the split.
    """
    if variant.seed is None:
        return context
    resources = Resources(context)
    dataset = resources.engine.dataset
    seeded = replace(context, seed=variant.seed, memory=f"{context.memory} seed={variant.seed}")
    uses_trained_ranker = variant.igd is None and (variant.method in SEQUENCE_MODELS or not is_baseline(variant.method))
    if not uses_trained_ranker or dataset.training_seed in (None, variant.seed):
        return seeded
    return replace(seeded, data=store_training_data(dataset, resources.settings.home, variant.seed))


def keep_seeds_loaded(variants: Iterable[Variant]) -> None:
    """Let every seed's copies of the data stay loaded, since each case goes to all the seeds in turn."""
    copies = {(variant.seed, variant.perturbation) for variant in variants if variant.seed is not None}
    if copies:
        reserve_cache_capacity(data_sets=len(copies) + 2, models=0)  # with the split, and the user's whole data
