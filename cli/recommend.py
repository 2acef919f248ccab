"""`recgraph recommend` and `recgraph methods`."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ..core.errors import RecgraphError
from ..graphs import registry
from .options import (
    DataOption,
    FallbackOption,
    IgdOption,
    JsonOption,
    ModelOption,
    RayOption,
    SeedOption,
    SetOption,
    parse_igd_options,
    parse_method_options,
)
from .output import invoke_with_status, print_answer, print_batch, print_json, print_notes, print_text


def recommend(
    request: Annotated[
        str,
        Argument(help="What you want, in your own words.", show_default=False),
    ] = "",
    user: Annotated[str | None, Option(help="Use this user's history and memory.")] = None,
    liked: Annotated[
        list[str] | None,
        Option(metavar="ITEM", help="A title or id that you liked. Repeatable."),
    ] = None,
    disliked: Annotated[
        list[str] | None,
        Option(metavar="ITEM", help="One that you didn't. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="ITEM", help="A title or id to leave out. Repeatable."),
    ] = None,
    filters: Annotated[
        list[str] | None,
        Option(
            "--filter",
            metavar="EXPR",
            help="genres=Comedy,Drama, genres!=Horror or 'year>=1990'. Repeatable.",
        ),
    ] = None,
    history: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A Letterboxd or Goodreads export, a table, or a list of titles.",
        ),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        Option(help="How to read 03/04/2024 in the history."),
    ] = None,
    candidates: Annotated[
        Path | None,
        Option(metavar="FILE", help="A platform's list to re-rank. It needs no --data."),
    ] = None,
    requests: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Answer each row of this table. Other options give the defaults.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="For --requests: a .jsonl, .csv or .parquet file. Run again to resume.",
        ),
    ] = None,
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Replace --out, and keep none of its answers."),
    ] = False,
    concurrency: Annotated[
        int | None, Option(help="Requests at a time. [default: 8 with a hosted model, or 1]")
    ] = None,
    max_cost: Annotated[
        float | None,
        Option(metavar="USD", help="Stop before --requests has cost this much."),
    ] = None,
    ray: RayOption = None,
    method: Annotated[
        str,
        Option(help=f"One of {', '.join(registry.RANKING_METHODS)}."),
    ] = "shield",
    k: Annotated[int, Option("-k", "--k", help="How many items.")] = 10,
    offset: Annotated[int | None, Option(help="How many items to skip.")] = None,
    sort: Annotated[
        list[str] | None,
        Option(metavar="COLUMN[:desc]", help="Sort the relevant items, as in price or rating:desc. Repeatable."),
    ] = None,
    facets: Annotated[
        list[str] | None,
        Option("--facet", metavar="COLUMN", help="Count a column's values among what fits. Repeatable."),
    ] = None,
    seen: Annotated[
        Literal["hide", "allow"] | None,
        Option(help="Whether to list what the user has seen. [default: hide]"),
    ] = None,
    data: DataOption = None,
    model: ModelOption = None,
    fallback: FallbackOption = False,
    igd: IgdOption = None,
    method_options: SetOption = None,
    seed: SeedOption = 0,
    cache: Annotated[bool, Option(help="Keep the model's replies, and use them again.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Recommend items for a request, or for a file of them, with reasons."""
    batch_options: dict[str, Any] = {
        "out": out,
        "overwrite": overwrite,
        "concurrency": concurrency,
        "max_cost": max_cost,
        "ray": ray,
    }
    _check_batch_options(requests, batch_options)
    if requests and facets:
        raise RecgraphError("A file of answers has no facets. Leave out --facet, or --requests.")
    graph = registry.method(method)
    from ..graphs.api.candidates import read_candidates
    from ..graphs.context import Context
    from ..recsys.catalog.filters import parse_filter
    from ..recsys.data.io.history import read_history

    context = Context(
        data=data,
        model=model,
        seed=seed,
        cache=cache,
        igd=parse_igd_options(igd),
        options=parse_method_options(method_options),
        fallback=fallback,
    )
    inputs: dict[str, Any] = {
        "request": request or None,
        "user": user,
        "liked": liked,
        "disliked": disliked,
        "exclude": exclude,
        "filters": [parse_filter(expression) for expression in filters or []],
        "history": history and read_history(history, dates),
        "candidates": candidates and read_candidates(candidates, context),
        "k": k,
        "offset": offset,
        "sort": sort and [_parse_sort(text) for text in sort],
        "facets": facets,
        "seen": seen,
    }
    if requests:
        from ..eval import recommend_many

        result = recommend_many(
            requests,
            method=method,
            context=context,
            defaults=inputs,
            **batch_options,
        )
    else:
        result = invoke_with_status(graph, inputs, context)
    if as_json:
        print_json(result)
        print_notes(result["notes"])
    elif requests:
        print_batch(result)
    else:
        print_answer(result, offset or 0, shows_total=bool(offset is not None or sort or facets))


def _parse_sort(text: str) -> dict[str, str]:
    field, _, order = text.partition(":")
    if order.lower() not in ("", "asc", "desc"):
        raise RecgraphError(f"--sort is {text!r}. Write a column and perhaps asc or desc, as in --sort price:desc.")
    return {"field": field, "order": order.lower() or "asc"}


def _check_batch_options(requests: Path | None, options: Mapping[str, Any]) -> None:
    """Check that `--requests` has its `--out`, and that no batch option is set without it."""
    if requests:
        if not options["out"]:
            raise RecgraphError("--requests needs a file for its answers. Add --out, as in --out answers.csv.")
        return
    for name, value in options.items():
        if value is not None and value is not False:
            flag = name.replace("_", "-")
            raise RecgraphError(f"--{flag} is for a file of requests. Add --requests, or leave it out.")


def methods(as_json: JsonOption = False) -> None:
    """List the methods, with their papers and how they differ from them."""
    if as_json:
        print_json([asdict(method) for method in registry.LISTED_METHODS])
        return
    for method in registry.LISTED_METHODS:
        print_text(f"{method.name} ({method.kind})", bold=True)
        if method.paper or not method.differences:
            print_text(method.paper or "recgraph's own method, and the default.", indent=4)
        for difference in method.differences:
            print_text(f"- {difference}", indent=4)
