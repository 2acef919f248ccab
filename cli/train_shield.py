"""`recgraph train shield`: fits the weights of shield's scores to a user's cases."""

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
        Option(help="JSON Lines: a request and its target on each line."),
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to the shipped weights.")] = False,
    data: DataOption = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Fit shield's weights to your own cases. They then serve this data set, if they beat the shipped ones."""
    if reset == (cases is not None):
        raise RecgraphError("Give either --cases FILE, to fit the weights, or --reset, to go back to the shipped ones.")

    from ..graphs.context import Context
    from ..graphs.runtime.resources import Resources
    from ..recsys.scoring.weights import remove_fitted_weights

    context = Context(data=data, model=model, seed=seed)
    if cases is None:
        removed = remove_fitted_weights(Resources(context).engine)
        if as_json:
            print_json({"removed": removed})
        elif removed:
            print_text("The shipped weights serve again.")
        else:
            print_text("The shipped weights serve already.")
        return

    from ..eval.train_shield.train import train_shield_weights

    report = train_shield_weights(cases, context)
    print_notes(report["notes"])
    if as_json:
        print_json(report)
    else:
        _print_report(report)


def _print_report(report: Mapping[str, Any]) -> None:
    print_text(f"{report['cases']:,} cases, {report['folds']}-fold cross-validation, model {report['model']}")
    print_text(f"{'':8} shipped  fitted  difference (95% interval)", bold=True)
    for metric, scores in report["metrics"].items():
        shipped = scores["shipped"]["mean"]
        fitted = scores["fitted"]["mean"]
        gain = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**scores["difference"])
        print_text(f"{metric:8} {shipped:7.3f} {fitted:7.3f}  {gain}")
    if not report["installed"]:
        print_text("The fitted weights are no better than the shipped ones, so nothing was changed.")
        return
    for name, weight in report["weights"].items():
        shipped_weight = report["shipped_weights"][name]
        if weight != shipped_weight:
            print_text(f"{name:18} {shipped_weight:6g} -> {weight:g}", indent=2)
    print_text(f"Installed at {report['path']}. `recgraph train shield --reset`, with the same --data, removes them.")
