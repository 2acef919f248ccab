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
from ..spec.igd_grid import ensure_tuned_model
from ..spec.variants import base_method_name, parse_variants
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
    named = parse_variants(about)
    contexts = dict.fromkeys((variant.method for variant in named.values()), context)
    resources = Resources(context)
    engine, agents = resources.engine, [name for name in contexts if base_method_name(about, name) in _SPEAKING]
    contexts |= {name: replace(context, options=own["options"]) for name, own in about.setups.items()}
    contexts |= {name: replace(context, igd=ensure_tuned_model(own, engine)) for name, own in about.arms.items()}
    fullest = max(islice(folder.cases(), 50), key=lambda case: sum(map(bool, case.ask.values())))
    contexts = {name: ensure_baseline_trained(name, own, about.training_seed) for name, own in contexts.items()}
    episodes = about.episodes
    for name, own in contexts.items():
        _warm_up(base_method_name(about, name), own, fullest.ask | ({"request": "something new"} if episodes else {}))
    if changes := about.changes:
        copy = cache(lambda arm, data: build_perturbed_data(arm, changes, replace(context, data=data)))
        contexts = {
            label: replace(contexts[name], data=copy(arm, contexts[name].data)) for label, (name, arm) in named.items()
        }
        for label, own in contexts.items():
            _warm_up(base_method_name(about, named[label].method), own, fullest.ask)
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
