"""`recgraph eval`."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

from .options import DataOption, JsonOption, ModelOption, RayOption, SeedOption, parse_igd_options, parse_method_options
from .output import print_json, print_notes, print_text


def evaluate(
    benchmark: Annotated[
        str,
        Argument(
            help="next-item, d3, instructrec, requests, robustness, dialogue, fidelity, rating, explanation, "
            "user-tasks, or module:function.",
            show_default=False,
        ),
    ],
    methods: Annotated[
        str, Option(metavar="A,B", help="Methods to compare: names, simulators or module:object, by benchmark.")
    ],
    cases: Annotated[
        str | None, Option(metavar="FILE", help="JSON Lines cases; for next-item, also a CSV of held-out interactions.")
    ] = None,
    limit: Annotated[int | None, Option(help="Take a seeded sample of this many cases.")] = None,
    k: Annotated[
        str | None,
        Option("-k", "--k", metavar="K,K", help="Cut-offs, or items a turn. [default: 1,5,10; d3: 5,10; dialogue: 10]"),
    ] = None,
    split: Annotated[str | None, Option(help="next-item: leave-one-out or time. [default: leave-one-out]")] = None,
    test_share: Annotated[
        float | None, Option(help="The latest share that a time split holds out. [default: 0.1]")
    ] = None,
    targets: Annotated[
        str | None,
        Option(
            help="A time split's targets: each user's next item, or all later ones. [default: next]", metavar="next|all"
        ),
    ] = None,
    request_time: Annotated[
        bool, Option("--request-time", help="next-item: tell the methods when the target was taken.")
    ] = False,
    validation: Annotated[
        bool, Option("--validation", help="Score the targets before the test ones, for tuning.")
    ] = False,
    negatives: Annotated[int | None, Option(help="Rank the target among this many other items.")] = None,
    sampler: Annotated[str | None, Option(help="Negatives are uniform, or by popularity. [default: uniform]")] = None,
    retriever: Annotated[str | None, Option(metavar="BASELINE", help="Re-rank this baseline's list.")] = None,
    depth: Annotated[int | None, Option(help="The length of the retriever's list. [default: 20]")] = None,
    keep_order: Annotated[bool, Option("--keep-order", help="Don't shuffle the candidates that a file gives.")] = False,
    adverts: Annotated[
        str | None, Option(metavar="FILE", help="robustness: a TOML file of your own lines to plant.")
    ] = None,
    simulator: Annotated[
        str | None,
        Option(
            help="dialogue: the user is vague, paraphrasing, fickle or impatient; mixed, for all four; "
            "or simple, ievalm, cshi or search. [default: mixed]"
        ),
    ] = None,
    user_model: Annotated[
        str | None, Option(metavar="MODEL", help="dialogue: the simulated user's model. [default: --model]")
    ] = None,
    turns: Annotated[int | None, Option(help="dialogue: the most turns an episode. [default: 5]")] = None,
    igd: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE",
            help="How igd is tuned or decoded, as in steps=400. Repeatable. "
            "Of several values, as in alpha=0.1,0.2, the best on validation is taken.",
        ),
    ] = None,
    method_options: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="METHOD.KEY=VALUE",
            help="A method's option. Repeatable. With several values, as in llmrank.prompt=recency,in-context, "
            "the method takes part once with each, unless --tune chooses.",
        ),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Of several values for --set, test only each method's best on validation cases.")
    ] = False,
    baseline: Annotated[
        str | None, Option(metavar="METHOD", help="What the others are compared with. [default: the first]")
    ] = None,
    concurrency: Annotated[int | None, Option(help="Cases at a time. [default: 8 with a hosted model, or 1]")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="Stop before the run has cost this much.")] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The run's folder. [default: one under home]")] = None,
    ray: RayOption = None,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    training_seed: Annotated[int, Option(help="Seeds the SASRec and NARM that the benchmark trains.")] = 0,
    seeds: Annotated[
        str | None, Option(metavar="N,N", help="Train and run each method once with each seed, on the same cases.")
    ] = None,
    metrics: Annotated[
        str | None, Option(metavar="A,B", help="More metrics: novelty, diversity, or module:function.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Compare methods on the same cases. Run it again to resume."""
    inputs = dict(locals())
    inputs["methods"] = split_commas(methods)
    for name in ("k", "seeds", "metrics"):
        if inputs[name] is not None:
            inputs[name] = split_commas(inputs[name])
    inputs["igd"] = _split_values(parse_igd_options(igd))
    options = _split_values(parse_method_options(method_options))
    from ..eval.graph import graph
    from ..graphs.context import Context

    run_and_print(graph, inputs, Context(data=data, model=model, seed=seed, options=options), as_json)


def run_and_print(graph: Any, inputs: dict[str, Any], context: object, as_json: bool) -> None:
    """Run the evaluation or the simulation graph, and print its summary, its notes and where its report is."""
    from ..eval.reports.terminal import print_summary

    try:
        result = graph.invoke(select_inputs(graph, inputs), context=context)
    except KeyboardInterrupt:
        print_text("Stopped. The finished cases are saved: run the same command to go on.", err=True)
        raise Exit(130) from None
    notes = result["notes"]
    if as_json:
        print_json(result["summary"])
    else:
        print_summary(result["summary"])
        notes = [note for note in notes if note["message"] not in result["summary"]["protocol"]["caveats"]]
    print_notes(notes)
    print_text(f"The report is report.html in {result['folder']}", err=True)


def select_inputs(graph: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return those of a command's parameters that are inputs of its graph, which would refuse or note the others."""
    return {name: parameters[name] for name in graph.input_names if name in parameters}


def split_commas(text: str) -> list[str]:
    """Return the parts of a comma-separated list that are not empty."""
    return [part.strip() for part in text.split(",") if part.strip()]


def _split_values(settings: dict[str, Any] | None) -> dict[str, list[str]] | None:
    if not settings:
        return None
    return {key: split_commas(values) for key, values in settings.items()}
