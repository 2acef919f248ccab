"""`recgraph train narm`: trains the sequence model NARM."""

from typing import Annotated

from typer import Option

from .options import DataOption, JsonOption, SeedOption
from .train_sasrec import (
    BatchSizeOption,
    DeviceOption,
    DropoutOption,
    EpochsOption,
    LearningRateOption,
    NegativesOption,
    WidthOption,
    train_and_print,
)


def narm(
    data: DataOption = None,
    epochs: EpochsOption = None,
    width: WidthOption = None,
    length: Annotated[
        int | None,
        Option(help="How many of a user's latest items it reads. [default: 30]"),
    ] = None,
    batch_size: BatchSizeOption = None,
    learning_rate: LearningRateOption = None,
    dropout: DropoutOption = None,
    negatives: NegativesOption = None,
    device: DeviceOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Train NARM on a data set's interactions. A run that was stopped resumes."""
    from ..recsys.narm.settings import NarmSettings

    options = {
        "width": width,
        "length": length,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "dropout": dropout,
        "negatives": negatives,
        "seed": seed,
    }
    train_and_print(NarmSettings, options, data, device, as_json)
