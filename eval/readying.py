"""Getting each method ready, so that no case's seconds include training or loading."""

from dataclasses import replace
from itertools import islice

from ..graphs.context import Context
from ..graphs.registry import AGENTS, NEED_A_MODEL, is_baseline, method
from ..graphs.resources import Resources
from .arms import ready
from .benchmarks.trial import derived
from .folder import RunFolder


def ready_contexts(folder: RunFolder, given: Context) -> dict[str, Context]:
    about = folder.about
    memory = f"run {about['id']}"
    context = replace(given, data=about["data"], model=about["protocol"]["model"], memory=memory, igd=None)
    contexts = dict.fromkeys(about["methods"], context)
    resources = Resources(context)
    engine, agents = resources.engine, [name for name in contexts if name in AGENTS]
    contexts |= {name: replace(context, igd=ready(own, engine)) for name, own in about.get("arms", {}).items()}
    fullest = max(islice(folder.cases(), 50), key=lambda case: sum(map(bool, case.ask.values())))
    if "sasrec" in contexts and is_baseline("sasrec") and not engine.rankers.sasrec:
        # In a copy of the data, or the other methods would rank by it too, and differ from a run without it.
        copy = derived(engine.dataset, resources.settings.home, about["settings"]["training_seed"])
        contexts["sasrec"] = replace(context, data=copy)
    for name, own in contexts.items():
        if (name in agents or is_baseline(name)) and not (name in NEED_A_MODEL and "candidates" in fullest.ask):
            # shield works the same ranker and indexes as the agents that can't run without a model.
            method("shield" if name in NEED_A_MODEL else name).invoke(fullest.ask, context=replace(own, model="none"))
    if resources.has_model and agents:
        resources.model(owner="")
    return contexts
