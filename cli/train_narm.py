"""`recgraph train narm`."""

from typing import Annotated

from typer import Option

from .options import Data, Json, Seed
from .train_sasrec import BatchSize, Device, DropoutRate, Epochs, LearningRate, Negatives, Width, train_and_print


def narm(
    data: Data = None,
    epochs: Epochs = None,
    width: Width = None,
    length: Annotated[int | None, Option(help="How many of a user's latest items it reads. [default: 30]")] = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    dropout: DropoutRate = None,
    negatives: Negatives = None,
    device: Device = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train NARM on a data set's interactions. A run that was stopped resumes."""
    from ..recsys.narm.settings import NarmSettings

    size = {"width": width, "length": length}
    steps = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "dropout": dropout}
    train_and_print(NarmSettings, size | steps | {"negatives": negatives, "seed": seed}, data, device, as_json)
