"""Results go to standard output; notes go to standard error."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import typer


def run_showing_steps(graph: Any, given: Mapping[str, Any], context: object) -> dict[str, Any]:
    """Invoke a graph. A terminal is shown which step is running, since loading a model takes a while."""
    if not sys.stderr.isatty():
        return graph.invoke(given, context=context)
    try:
        for mode, chunk in graph.stream(given, context=context, stream_mode=["tasks", "values"]):
            if mode == "values":
                state = chunk
            elif "input" in chunk:
                typer.echo(f"\x1b[K{chunk['name']}...\r", err=True, nl=False)
    finally:
        typer.echo("\x1b[K", err=True, nl=False)
    return {key: state[key] for key in graph.output_channels}


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8"))


def say(text: str, indent: int = 0, err: bool = False, bold: bool = False) -> None:
    """Print one paragraph. Control characters in users' or models' text never reach the terminal."""
    text = " " * indent + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    if (sys.stderr if err else sys.stdout).isatty():
        text = textwrap.fill(text, min(shutil.get_terminal_size().columns, 120), subsequent_indent=" " * (indent or 4))
    typer.secho(text, err=err, bold=bold)


def print_notes(notes: Iterable[Mapping[str, Any]]) -> None:
    for note in notes:
        say(f"Note: {note['message']}", err=True)


def print_answer(answer: Mapping[str, Any]) -> None:
    from ..recsys.filters import describe
    from ..recsys.titles import split_year

    if answer["constraints"]:
        say(f"Required: {'; '.join(describe(constraint) for constraint in answer['constraints'])}", err=True)
    for place, item in enumerate(answer["items"], 1):
        year = item["attributes"].get("year") if split_year(item["title"])[1] is None else None
        say(f"{place:>2}. {item['title']}{f' ({year})' if year else ''}  [{item['id']}]", bold=True)
        say(item["reason"], indent=4)
    print_notes(answer["notes"])
    usage = answer["usage"]
    if usage["calls"]:
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        say(f"Model calls: {usage['calls']}; {tokens}; ${usage['cost_usd']:.4f}; {usage['seconds']:.1f} s", err=True)
