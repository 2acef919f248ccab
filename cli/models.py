"""The `models` command: the language models that have sat shield's exam."""

from typing import Annotated

import typer

from ..core.errors import RecgraphError
from .options import JsonOption
from .output import print_json, print_text


def models(
    reset: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Forget this model's verdict, so that it is examined again.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List the models that shield has examined, and whether it follows their order."""
    from ..core.settings import read_settings
    from ..graphs.methods.shield.trust import EXPLANATIONS, list_verdicts, remove_verdicts

    home = read_settings().home
    if reset is not None:
        if not remove_verdicts(home, reset):
            raise RecgraphError(f"There is no verdict on {reset!r}. `recgraph models` lists the names.")
        print_text(f"{reset} will be examined again at its next request.", err=True)
    verdicts = list_verdicts(home)
    if as_json:
        print_json([verdict.model_dump(exclude={"format", "exam"}) for verdict in verdicts])
        return
    if not verdicts and reset is None:
        print_text("No model has been examined. shield examines a capable one at its first request with --model.")
    for verdict in verdicts:
        server = f" at {verdict.server}" if verdict.server else ""
        print_text(f"{verdict.model}{server}: {verdict.grade}", bold=True)
        print_text(f"On {verdict.date}, {EXPLANATIONS[verdict.grade]}.", indent=4)
