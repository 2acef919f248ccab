"""`recgraph train sasrec`, and what the commands of other sequence models share with it."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .options import DataOption, JsonOption, SeedOption
from .output import print_json, print_notes, print_text

if TYPE_CHECKING:
    from ..recsys.sequential.settings import SequenceSettings

DERIVED_DEFAULT_HELP = "[default: from the data]"
EpochsOption = Annotated[
    int | None,
    Option(help=f"The most passes over the data. {DERIVED_DEFAULT_HELP}"),
]
BatchSizeOption = Annotated[
    int | None,
    Option(help=f"Interactions in one step. {DERIVED_DEFAULT_HELP}"),
]
LearningRateOption = Annotated[float | None, Option(help="The peak learning rate. [default: 0.01]")]
DropoutOption = Annotated[float | None, Option(help=f"From 0 to below 1. {DERIVED_DEFAULT_HELP}")]
NegativesOption = Annotated[
    int | None,
    Option(help=f"Random items in a sampled softmax; 0 for the full softmax. {DERIVED_DEFAULT_HELP}"),
]
DeviceOption = Annotated[
    str | None,
    Option(help="cuda, cuda:N, mps or cpu. [default: RECGRAPH_DEVICE, or the fastest]"),
]
WidthOption = Annotated[int | None, Option(help="The size of an item's vector. [default: 64]")]


def sasrec(
    data: DataOption = None,
    epochs: EpochsOption = None,
    width: WidthOption = None,
    blocks: Annotated[int | None, Option(help="Self-attention blocks. [default: 2]")] = None,
    heads: Annotated[int | None, Option(help="Attention heads in a block. [default: 2]")] = None,
    length: Annotated[
        int | None,
        Option(help="How many of a user's latest items it reads. [default: 200]"),
    ] = None,
    times: Annotated[bool, Option(help="Read the time between interactions, where the data has times.")] = True,
    batch_size: BatchSizeOption = None,
    learning_rate: LearningRateOption = None,
    dropout: DropoutOption = None,
    negatives: NegativesOption = None,
    device: DeviceOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Train SASRec on a data set's interactions. A run that was stopped resumes."""
    from ..recsys.sasrec.settings import SasRecSettings

    options = {
        "width": width,
        "blocks": blocks,
        "heads": heads,
        "length": length,
        "times": times,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "dropout": dropout,
        "negatives": negatives,
        "seed": seed,
    }
    train_and_print(SasRecSettings, options, data, device, as_json)


def train_and_print(
    settings_class: "type[SequenceSettings]",
    options: dict[str, Any],
    data: str | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Train a sequence model, and print its validation metrics beside those of popularity.

    Args:
        settings_class: The model's settings, which also say which method it serves.
        options: Values for the settings' fields. None leaves a field at its default.
        data: The data set, or None for the default one.
        device: Where to train, or None for RECGRAPH_DEVICE or the fastest device.
        as_json: Whether to print JSON.
    """
    overrides = {name: value for name, value in options.items() if value is not None}
    settings = settings_class.model_validate(overrides)

    from .training_data import load_training_engine

    engine = load_training_engine(data)
    print_notes(engine.dataset.notes)

    from ..recsys.sequential.train import train

    path = engine.rankers.model_path(settings_class.method)
    training = train(engine.dataset, path, settings, device)
    if as_json:
        print_json(training.as_json() | {"path": str(path)})
        return
    epochs = f"{training.best_epoch} of {training.epochs}"
    print_text(f"Kept epoch {epochs}, trained in {training.seconds:.0f} s: {path}")
    print_text(f"On the last item of {training.validation_users:,} validation users:")
    print_text(f"{settings_class.method:9}{training.validation}", indent=4)
    print_text(f"popular  {training.popularity}", indent=4)
