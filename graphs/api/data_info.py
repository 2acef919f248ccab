"""`data_info`: what a data set holds, and how far its trained models have kept up with it."""

from typing import Any

from ...recsys.data.info import describe_dataset
from ..context import Context
from ..runtime.resources import Resources
from .training_status import describe_trained_models


def data_info(data: str | None = None) -> dict[str, Any]:
    """Describe a data set.

    Args:
        data: A data set's name or path. None means the one in the settings.

    Returns:
        Its `name`; the counts of `items`, `users` and `interactions`; its `sparsity`; its `columns`;
        the ranges of `ratings` and `times`; its `events` with their weights; and warnings as `notes`.
        An imported one also has its kept `options`, and the time and counts of its `previous` version.
        `live` counts the live writes to the `items` and the `interactions` since their import, and those of
        them that are still `unfolded`. `models` says of each trained one what is new to it, and whether
        training `is_due`.

    Raises:
        RecgraphError: If there is no such data set, or it can't be read.
    """
    resources = Resources(Context(data=data))
    summary = describe_dataset(data or resources.settings.data, resources.settings)
    models, notes = describe_trained_models(resources.engine) if resources.models_dir.exists() else ([], [])
    return summary | {"models": models, "notes": summary["notes"] + notes}
