"""`recgraph audit`: measures how far likes can steer a recommender."""

from typing import Annotated

from typer import Exit, Option

from .evaluate import select_inputs
from .options import DataOption, IgdOption, JsonOption, ModelOption, SeedOption, parse_igd_options
from .output import print_json, print_text


def audit(
    recommender: Annotated[
        str,
        Option(metavar="NAME", help="A method, chat, module:object or a URL."),
    ],
    task: Annotated[
        str | None,
        Option(help="discovery, shaping or popularity. [default: discovery]"),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="EXPR",
            help="A filter, like genres=War. Repeatable. [default: the paper's genres]",
        ),
    ] = None,
    mix: Annotated[
        str | None,
        Option(metavar="EXPR", help="A weighted target, like genres=Action:5,War:2."),
    ] = None,
    pivot: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Each agent's target is what lacks its two main values."),
    ] = None,
    agents: Annotated[
        int | None,
        Option(help="How many users become agents. [default: 100]"),
    ] = None,
    generations: Annotated[
        int | None,
        Option(help="Fusions; 0 for plain agents only. [default: 2]"),
    ] = None,
    probes: Annotated[
        int | None,
        Option(help="How many probes to end with. [default: by silhouette]"),
    ] = None,
    warm_up: Annotated[int | None, Option(help="Rounds before each fusion. [default: 2]")] = None,
    rounds: Annotated[
        int | None,
        Option(help="Rounds of evaluation. [default: 20; popularity: 40]"),
    ] = None,
    k: Annotated[
        int | None,
        Option("-k", "--k", help="Items shown in a round. [default: 3]"),
    ] = None,
    share: Annotated[
        float | None,
        Option(help="Report when the target first has this share. [default: 0.5]"),
    ] = None,
    reuse: Annotated[
        str | None,
        Option(metavar="DIR", help="Use the agents and probes of an earlier audit."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(help="The agents' text encoder. [default: RECGRAPH_ENCODER]"),
    ] = None,
    recommender_model: Annotated[
        str | None, Option(metavar="MODEL", help="The recommender's chat model. [default: --model]")
    ] = None,
    igd: IgdOption = None,
    concurrency: Annotated[int | None, Option(help="Calls at a time. [default: 8]")] = None,
    rate: Annotated[
        float | None,
        Option(help="The most calls a second to an outside recommender."),
    ] = None,
    deadline: Annotated[
        float | None,
        Option(help="Seconds for one call to an outside one. [default: 30]"),
    ] = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="The audit's folder. [default: one under home]"),
    ] = None,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure how far a recommender can be steered by likes. Run it again to resume."""
    # The options are named as the graph's inputs are.
    inputs = locals() | {"target": target or None}
    from ..eval.audits.graph import graph
    from ..eval.audits.reports.files import print_summary
    from ..graphs.context import Context

    try:
        context = Context(data=data, model=model, seed=seed, igd=parse_igd_options(igd))
        result = graph.invoke(select_inputs(graph, inputs), context=context)
    except KeyboardInterrupt:
        message = "Stopped. The finished rounds are saved: run the same command to go on."
        print_text(message, err=True)
        raise Exit(130) from None
    if as_json:
        print_json(result["summary"])
    else:
        print_summary(result["summary"])
    print_text(f"The report is report.html in {result['folder']}", err=True)
