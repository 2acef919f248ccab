"""Training SASRec or NARM for a run that needs it."""

from dataclasses import replace

from ...graphs.context import Context
from ...graphs.registry import is_baseline
from ...graphs.runtime.resources import Resources
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ..spec.benchmark import store_training_data


def ensure_baseline_trained(name: str, context: Context, training_seed: int) -> Context:
    """Return a context on which this method is trained: the given one, if it already is or has nothing to train."""
    if name not in SEQUENCE_MODELS or not is_baseline(name):
        return context
    resources = Resources(context)
    engine = resources.engine
    if not len(engine.dataset.interactions) or engine.rankers.load_or_train(name):
        return context
    # In a copy of the data, or the model would count as the user's own and change what later methods and runs do.
    on_copy = replace(context, data=store_training_data(engine.dataset, resources.settings.home, training_seed))
    Resources(on_copy).engine.rankers.require_sequence_model(name)
    return on_copy
