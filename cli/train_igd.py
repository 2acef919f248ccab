"""`recgraph train igd`: fine-tunes a language model for the method `igd`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from .options import DataOption, JsonOption, SeedOption
from .output import print_json, print_notes, print_text


def igd(
    data: DataOption = None,
    model: Annotated[
        str | None,
        Option(help="A causal model's Hub id or folder. [default: HuggingFaceTB/SmolLM2-135M]"),
    ] = None,
    loss: Annotated[str | None, Option(help="igd, plain, pos or cft. [default: igd]")] = None,
    beta: Annotated[
        float | None,
        Option(help="The weight of zero-gain tokens; for pos and cft, of a title's last. [default: 0.1; 0.5]"),
    ] = None,
    cft_alpha: Annotated[
        float | None,
        Option(help="The weight of CFT's second loss. [default: 0.1]"),
    ] = None,
    layout: Annotated[
        str | None,
        Option(help="packed, or the paper's rows. [default: packed]"),
    ] = None,
    history: Annotated[
        int | None,
        Option(help="How many of a user's latest titles it reads. [default: 10]"),
    ] = None,
    smoothing: Annotated[
        float | None,
        Option(help="Added to each item's count; 0 leaves out what was never a target. [default: 1]"),
    ] = None,
    lora: Annotated[
        int | None,
        Option(metavar="RANK", help="Tune adapters of this rank, not all weights."),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(help="The most passes over the data. [default: 3]"),
    ] = None,
    steps: Annotated[
        int | None,
        Option(help="The most steps. [default: 500 without CUDA or --epochs]"),
    ] = None,
    batch_size: Annotated[
        int | None,
        Option(help="Targets in one step. [default: 128 with CUDA, or 32]"),
    ] = None,
    learning_rate: Annotated[
        float | None,
        Option(help="The peak rate. [default: 0.0003; 0.001 with --lora]"),
    ] = None,
    check_every: Annotated[
        int | None,
        Option(
            metavar="STEPS",
            help="How often to validate and save. [default: a tenth of the steps]",
        ),
    ] = None,
    patience: Annotated[
        int | None,
        Option(help="Stop after this many checks with no gain. [default: 3]"),
    ] = None,
    precision: Annotated[
        str | None,
        Option(help="float32 or bfloat16. [default: bfloat16 if CUDA has it]"),
    ] = None,
    pass_tokens: Annotated[
        int | None,
        Option(
            min=1,
            help="Tokens in one pass; fewer need less memory. [default: 4096 with CUDA, or 1024]",
        ),
    ] = None,
    device: Annotated[
        str | None,
        Option(help="cuda, cuda:N, mps or cpu. [default: RECGRAPH_DEVICE, or the fastest]"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Keep the model here. [default: under home, where it serves the data]",
        ),
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Tune a language model to write the title that a user takes next. A run that was stopped resumes."""
    options = locals()  # each field of `Tuning` has an option of its name
    from ..recsys.igd.settings import Decoding, Tuning

    overrides = {name: options[name] for name in Tuning.model_fields if options[name] is not None}
    settings = Tuning.model_validate(overrides)

    from .training_data import load_training_engine

    engine = load_training_engine(data)
    print_notes(engine.dataset.notes)

    path = out.expanduser().absolute() if out else engine.igd_models.default_folder.path
    try:
        record = engine.igd_models.tune(settings, path, device, pass_tokens)
    except KeyboardInterrupt:
        print_text("Stopped. Run the same command to go on from the last check.", err=True)
        raise Exit(130) from None
    if os.environ.get("RANK", "0") != "0":  # one of the other processes of `accelerate launch`
        return
    engine.igd_models.warm_up(Decoding(tuned=str(path), device=device))
    best = record.best_check
    if as_json:
        print_json(record.model_dump() | {"best_step": best.step, "path": str(path)})
        return
    untuned = record.checks[0]
    last = record.checks[-1]
    print_text(f"Kept step {best.step} of {last.step}, tuned in {last.seconds:.0f} s: {path}")
    print_text(f"Validation loss {best.validation}; untuned, {untuned.validation}.")
    print_text("losses.svg there shows the two kinds of token, step by step.")
