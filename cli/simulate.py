"""`recgraph simulate`: compares recommenders on simulated users."""

from typing import Annotated

from typer import Option

from .evaluate import run_and_print, split_commas
from .options import (
    DataOption,
    IgdOption,
    JsonOption,
    ModelOption,
    RayOption,
    SeedOption,
    parse_igd_options,
    parse_method_options,
)


def simulate(
    simulator: Annotated[
        str,
        Option(metavar="NAME", help="agent4rec, recagent, suber, lusim or billp."),
    ],
    recommender: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="Recommenders to compare: methods, chat, module:object or URLs; "
            "or the policies billp and greedy. Repeatable. "
            "[default with the simulator billp: greedy,random,billp]",
        ),
    ] = None,
    users: Annotated[
        int | None,
        Option("--users", "--limit", help="A seeded sample of users. [default: 100]"),
    ] = None,
    pages: Annotated[
        int | None,
        Option(help="The most pages, or recagent's rounds. [default: 5; suber, lusim: 11; billp: 50]"),
    ] = None,
    k: Annotated[
        int | None,
        Option("-k", "--k", help="Items a page. [default: 1; agent4rec: 4; recagent: 5]"),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="NAME", help="What the others are compared with. [default: the first]"),
    ] = None,
    method_options: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME.KEY=VALUE",
            help="An option, as in suber.retrieval=features. Repeatable.",
        ),
    ] = None,
    recommender_model: Annotated[
        str | None, Option(metavar="MODEL", help="The recommenders' chat model. [default: --model]")
    ] = None,
    igd: IgdOption = None,
    concurrency: Annotated[
        int | None,
        Option(help="Episodes at a time. [default: 8 with a hosted model or a URL, or 1]"),
    ] = None,
    rate: Annotated[
        float | None,
        Option(help="The most calls a second to an outside recommender."),
    ] = None,
    deadline: Annotated[
        float | None,
        Option(help="Seconds for one call to an outside one. [default: 30]"),
    ] = None,
    max_cost: Annotated[
        float | None,
        Option(metavar="USD", help="Stop before the run has cost this much."),
    ] = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="The run's folder. [default: one under home]"),
    ] = None,
    ray: RayOption = None,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    training_seed: Annotated[
        int,
        Option(help="Seeds the SASRec and NARM that the split trains."),
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Try recommenders on the same simulated users. Run it again to resume."""
    # The options are named as the graph's inputs are.
    inputs = locals() | {"recommenders": split_commas(",".join(recommender or ()))}
    from ..eval.simulation_graph import graph
    from ..graphs.context import Context

    context = Context(
        data=data,
        model=model,
        seed=seed,
        igd=parse_igd_options(igd),
        options=parse_method_options(method_options),
    )
    run_and_print(graph, inputs, context, as_json)
