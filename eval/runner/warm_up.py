"""Getting each method ready, so that no case's seconds include training or loading."""

from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from ...graphs.context import Context
from ...graphs.registry import CHAT_METHODS, LLM_AGENTS, METHODS_REQUIRING_LLM, is_baseline, method
from ...graphs.runtime.resources import Resources
from ..benchmarks.robustness.perturbed_data import build_perturbed_data
from ..execution.trained_baselines import ensure_baseline_trained
from ..spec.igd_variants import ensure_tuned_model
from ..store.run_folder import RunFolder

_SPEAKING = (*LLM_AGENTS, *CHAT_METHODS)


def warm_up_methods(folder: RunFolder, given: Context) -> dict[str, Context]:
    about = folder.manifest
    memory = f"run {about.id}"
    model = about.protocol.model
    context = replace(given, data=about.data, model=model, memory=memory, igd=None, options=None)
    if about.task == "simulation":  # it gets its other recommenders ready itself
        igd = ensure_tuned_model(about.igd, Resources(context).engine) if about.igd is not None else given.igd
        return dict.fromkeys(about.methods, replace(context, igd=igd, options=about.recommender_options))
    variants = {variant.base_label: variant for variant in about.variants.values()}
    resources = Resources(context)
    engine, agents = resources.engine, [name for name, variant in variants.items() if variant.method in _SPEAKING]
    contexts = {
        name: replace(
            context, options=v.options or None, igd=None if v.igd is None else ensure_tuned_model(v.igd, engine)
        )
        for name, v in variants.items()
    }
    fullest = max(islice(folder.cases(), 50), key=lambda case: sum(map(bool, case.ask.values())))
    contexts = {
        name: ensure_baseline_trained(variants[name].method, own, about.training_seed) for name, own in contexts.items()
    }
    episodes = about.episodes
    for name, own in contexts.items():
        _warm_up(variants[name].method, own, fullest.ask | ({"request": "something new"} if episodes else {}))
    if changes := about.changes:
        copy = cache(lambda arm, data: build_perturbed_data(arm, changes, replace(context, data=data)))
        contexts = {
            label: replace(contexts[v.base_label], data=copy(v.perturbation, contexts[v.base_label].data))
            for label, v in about.variants.items()
        }
        for label, own in contexts.items():
            _warm_up(about.variants[label].method, own, fullest.ask)
    if resources.has_model and agents:
        resources.model(owner="")
    if episodes and episodes["user_model"] != "none":
        Resources(replace(context, model=episodes["user_model"])).model(owner="")
    return contexts


def _warm_up(name: str, context: Context, ask: dict[str, Any]) -> None:
    if (name in _SPEAKING or is_baseline(name)) and not (name in METHODS_REQUIRING_LLM and "candidates" in ask):
        # shield works the same ranker and indexes as the agents that can't run without a model.
        method("shield" if name in (*METHODS_REQUIRING_LLM, *CHAT_METHODS) else name).invoke(
            ask, context=replace(context, model="none")
        )
