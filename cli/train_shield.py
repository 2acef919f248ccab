"""`recgraph train shield`: fits shield to a user's cases, or to a log of requests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption, ModelOption, SeedOption
from .output import print_json, print_notes, print_text


def shield(
    cases: Annotated[
        Path | None,
        Option(help="JSON Lines: a request and its target on each line. [default: the requests that `serve` logged]"),
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the shipped weights, and remove the log.")] = False,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn from your traffic or cases. What is learned serves this data set, if it beats the shipped weights."""
    if reset and cases is not None:
        raise RecgraphError("Give either --cases FILE, to fit the weights, or --reset, to go back to the shipped ones.")

    from ..eval.train_shield.train import reset_shield, train_shield_weights
    from ..graphs.context import Context

    context = Context(data=data, model=model, seed=seed)
    if reset:
        removed = reset_shield(context)
        if as_json:
            print_json({"removed": removed})
        elif removed:
            print_text("The shipped weights serve again, with no log.")
        else:
            print_text("The shipped weights serve already.")
        return

    report = train_shield_weights(cases, context)
    print_notes(report["notes"])
    if as_json:
        print_json(report)
    else:
        _print_report(report)


def _print_report(report: Mapping[str, Any]) -> None:
    cases = f"{report['cases']:,} cases"
    if report["fitted_cases"] < report["cases"]:
        cases = f"A sample of {report['fitted_cases']:,} of {cases}"
    print_text(f"{cases}, {report['folds']}-fold cross-validation, model {report['model']}")
    print_text(f"{'':8} shipped  fitted  difference (95% interval)", bold=True)
    for metric, scores in report["metrics"].items():
        shipped = scores["shipped"]["mean"]
        fitted = scores["fitted"]["mean"]
        gain = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**scores["difference"])
        print_text(f"{metric:8} {shipped:7.3f} {fitted:7.3f}  {gain}")
    ndcg = report["metrics"]["ndcg@10"]
    print_text(
        f"ndcg@10 is {ndcg['weights_alone']['mean']:.3f} with fitted weights alone, "
        f"and {ndcg['with_log']['mean']:.3f} with the log of what was chosen."
    )
    if not report["installed"]:
        print_text("The fitted weights are no better than the shipped ones, so nothing was changed.")
        return
    for name, weight in report["weights"].items():
        shipped_weight = report["shipped_weights"][name]
        if weight != shipped_weight:
            print_text(f"{name:18} {shipped_weight:6g} -> {weight:g}", indent=2)
    if report["log"]:
        _print_log(report["log"])
    else:
        print_text("The log adds nothing, so no request is stored.")
    print_text(f"Installed at {report['path']}. `recgraph train shield --reset`, with the same --data, removes it all.")


def _print_log(log: Mapping[str, Any]) -> None:
    for name, weight in log["weights"].items():
        print_text(f"{name:18} {weight:6g}", indent=2)
    print_text(f"{log['cases']:,} cases are stored, with their requests, in {log['path']}.")
    if log["cases_without_user"]:
        print_text(f"{log['cases_without_user']:,} name no `user`, so `recgraph memory forget` may not find them.")
