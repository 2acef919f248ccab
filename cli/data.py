"""The `recgraph data` group, with the two commands that make data sets: `instruct` and `prepare`."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from . import data_sets
from .options import DataOption, JsonOption, ModelOption, SeedOption
from .output import print_json, print_notes, print_text

app = typer.Typer(help="Import, inspect and make data sets.", no_args_is_help=True)
app.command("import")(data_sets.import_)
app.command()(data_sets.info)
app.command("list")(data_sets.list_)
app.command()(data_sets.restore)
app.command()(data_sets.remove)


@app.command()
def instruct(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the set.")],
    limit: Annotated[
        int | None,
        Option(min=1, help="Stop once this many users are kept. [default: all]"),
    ] = None,
    adverts: Annotated[
        str | None,
        Option(metavar="DATA", help="Another domain, to draw adverts from."),
    ] = None,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Have a model write an instruction for each user's last item, for `recgraph eval instructrec`.

    Replies are cached, so a run that was stopped goes on when it is started again.
    """
    from ..eval.benchmarks.instructrec.build import build_instruction_set
    from ..eval.benchmarks.instructrec.generator import DROP_REASONS
    from ..graphs.context import Context

    context = Context(data=data, model=model, seed=seed)
    manifest = build_instruction_set(context, out, limit, adverts)
    if as_json:
        print_json({"out": str(out), **manifest.model_dump()})
    else:
        writer = manifest.recipe.model
        dropped = manifest.tried - manifest.kept
        print_text(f"{out} holds {manifest.kept:,} instructions, written by {writer}.")
        print_text(f"Tried {manifest.tried:,} of {manifest.users:,} users, and dropped {dropped:,}.")
        _print_dropped(manifest.dropped, DROP_REASONS)
    print_notes(manifest.notes)


@app.command()
def prepare(
    category: Annotated[
        Path,
        Argument(metavar="CATEGORY_PATH", help="Amazon files, as FOLDER/CATEGORY."),
    ],
    out: Annotated[
        Path,
        Option(metavar="DIR", help="The folder that gets info/, train/, valid/ and test/."),
    ],
    items: Annotated[
        int,
        Option(min=1, help="Start a year earlier until this many items remain."),
    ] = 10_000,
    start: Annotated[
        str,
        Option(metavar="YYYY-MM", help="The window starts on this month's first day."),
    ] = "2017-10",
    end: Annotated[
        str,
        Option(metavar="YYYY-MM", help="The window ends on this month's first day."),
    ] = "2018-11",
    as_json: JsonOption = False,
) -> None:
    """Split an Amazon category as the D3 and IGD papers do, for `recgraph eval d3` and for their code."""
    from ..recsys.data.datasets import d3_prepare

    summary = d3_prepare.prepare_split(category, out, items, start, end)
    if as_json:
        print_json(asdict(summary))
    else:
        print_text(
            f"{summary.data} holds {summary.items:,} items and {summary.users:,} users, "
            f"from {summary.start} to {summary.end}."
        )
        row_counts = ", ".join(f"{count:,} {part}" for part, count in summary.rows.items())
        print_text(f"Rows: {row_counts}.")
        print_text(f"Dropped {sum(summary.dropped.values()):,} of {summary.reviews:,} reviews.")
        _print_dropped(summary.dropped, d3_prepare.DROP_REASONS)
    print_notes(summary.notes)


def _print_dropped(counts: Mapping[str, int], reasons: Mapping[str, str]) -> None:
    for reason, count in counts.items():
        if count:
            print_text(f"{count:,}: {reasons[reason]}", indent=4)
