"""The data that a `train` command learns from."""

from ..graphs.api.fold import fold_data
from ..graphs.context import Context
from ..graphs.runtime.resources import Resources
from ..recsys.engine.base import Engine


def load_training_engine(data: str | None) -> Engine:
    """Return the data set's engine, after folding in any live writes, since a model is held against the stored data."""
    resources = Resources(Context(data=data))
    source = resources.source
    if not source.store or not any(resources.live_data.write_counts.values()):
        return resources.engine
    fold_data(source.name)
    folded = Resources(Context(data=data))
    # Its `engine` would be the version before, which serves until the folded one has loaded.
    return folded.build_engine(folded.source.load(), folded.settings.encoder)
