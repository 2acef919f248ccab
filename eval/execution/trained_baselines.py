"""Training the ranker that a method is, or ranks with, before a run needs it."""

from dataclasses import replace

from ...graphs.context import Context
from ...graphs.registry import is_baseline
from ...graphs.runtime.options import find_chosen_ranker, select_options
from ...graphs.runtime.own_methods import find_own_ranker
from ...graphs.runtime.rankers import load_ranker
from ...graphs.runtime.resources import Resources
from ...recsys.rankers.registry import SEQUENCE_MODELS, parse_sequence_settings
from ..spec.benchmark import store_training_data


def ensure_baseline_trained(name: str, context: Context, training_seed: int) -> Context:
    """Return a context on which this method is trained: the given one, if it already is or has nothing to train."""
    resources = Resources(context)
    if name not in SEQUENCE_MODELS or not is_baseline(name):
        ranker = name if find_own_ranker(name) else find_chosen_ranker(context.options)
        if ranker:
            load_ranker(ranker, resources.engine, context)
        return context

    engine = resources.engine
    settings = parse_sequence_settings(name, select_options(context.options, name))
    if not len(engine.dataset.interactions) or engine.rankers.load_or_train(name, settings):
        return context
    # In a copy of the data, or the model would count as the user's own and change what later methods and runs do.
    on_copy = replace(context, data=store_training_data(engine.dataset, resources.settings.home, training_seed))
    Resources(on_copy).engine.rankers.require_sequence_model(name, settings)
    return on_copy
