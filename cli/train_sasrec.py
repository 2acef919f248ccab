"""`recgraph train sasrec`."""

from typing import Annotated

from typer import Option

from .options import Data, Json, Seed
from .printing import print_json, print_notes, say

DERIVED = "[default: from the data]"


def sasrec(
    data: Data = None,
    epochs: Annotated[int | None, Option(help=f"The most passes over the data. {DERIVED}")] = None,
    width: Annotated[int | None, Option(help="The size of an item's vector. [default: 64]")] = None,
    blocks: Annotated[int | None, Option(help="Self-attention blocks. [default: 2]")] = None,
    heads: Annotated[int | None, Option(help="Attention heads in a block. [default: 2]")] = None,
    length: Annotated[int | None, Option(help="How many of a user's latest items it reads. [default: 200]")] = None,
    batch_size: Annotated[int | None, Option(help=f"Interactions in one step. {DERIVED}")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak learning rate. [default: 0.01]")] = None,
    dropout: Annotated[float | None, Option(help=f"From 0 to below 1. {DERIVED}")] = None,
    negatives: Annotated[
        int | None, Option(help=f"Random items in a sampled softmax; 0 for the full softmax. {DERIVED}")
    ] = None,
    device: Annotated[str | None, Option(help="cuda, cuda:N, mps or cpu. [default: the fastest]")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train SASRec on a data set's interactions. A run that was stopped resumes."""
    from ..recsys.sasrec.settings import SasRecSettings

    size = {"width": width, "blocks": blocks, "heads": heads, "length": length}
    steps = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate, "dropout": dropout}
    given = size | steps | {"negatives": negatives, "seed": seed}
    settings = SasRecSettings.model_validate({name: value for name, value in given.items() if value is not None})

    from ..graphs.context import Context
    from ..graphs.resources import Resources

    engine = Resources(Context(data=data)).engine
    print_notes(engine.dataset.notes)

    from ..recsys.sasrec.training import train

    path = engine.rankers.sasrec_path
    training = train(engine.dataset, path, settings, device)
    if as_json:
        print_json(training.as_json() | {"path": str(path)})
        return
    say(f"Kept epoch {training.best_epoch} of {training.epochs}, trained in {training.seconds:.0f} s: {path}")
    say(f"On the last item of {training.validation_users:,} validation users:")
    say(f"sasrec   {training.validation}", indent=4)
    say(f"popular  {training.popularity}", indent=4)
