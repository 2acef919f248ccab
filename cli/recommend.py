"""`recgraph recommend` and `recgraph methods`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from ..graphs import registry
from .options import Data, Igd, Json, Model, Seed, igd_options
from .printing import print_answer, print_json, print_notes, run_showing_steps, say


def recommend(
    request: Annotated[str, Argument(help="What you want, in your own words.", show_default=False)] = "",
    user: Annotated[str | None, Option(help="Use this user's history and memory.")] = None,
    liked: Annotated[list[str] | None, Option(metavar="ITEM", help="A title or id that you liked. Repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="A title or id to leave out. Repeatable.")] = None,
    filters: Annotated[
        list[str] | None,
        Option("--filter", metavar="EXPR", help="genres=Comedy,Drama, genres!=Horror or 'year>=1990'. Repeatable."),
    ] = None,
    method: Annotated[str, Option(help=f"One of {', '.join(registry.METHODS)}.")] = "shield",
    k: Annotated[int, Option("-k", "--k", help="How many items.")] = 10,
    data: Data = None,
    model: Model = None,
    igd: Igd = None,
    seed: Seed = 0,
    cache: Annotated[bool, Option(help="Keep the model's replies, and use them again.")] = True,
    as_json: Json = False,
) -> None:
    """Recommend items for a request, with reasons."""
    graph = registry.method(method)
    from ..graphs.context import Context
    from ..recsys.filters import parse_filter

    exact = [parse_filter(expression) for expression in filters or []]
    given = {"request": request, "user": user, "liked": liked, "exclude": exclude, "filters": exact, "k": k}
    context = Context(data=data, model=model, seed=seed, cache=cache, igd=igd_options(igd))
    answer = run_showing_steps(graph, given, context)
    if as_json:
        print_json(answer)
        print_notes(answer["notes"])
    else:
        print_answer(answer)


def methods(as_json: Json = False) -> None:
    """List the methods, with their papers and how they differ from them."""
    if as_json:
        print_json([asdict(method) for method in registry.METHODS.values()])
        return
    for method in registry.METHODS.values():
        say(f"{method.name} ({method.kind})", bold=True)
        if method.paper or not method.differences:
            say(method.paper or "recgraph's own method, and the default.", indent=4)
        for difference in method.differences:
            say(f"- {difference}", indent=4)
