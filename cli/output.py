"""Results go to standard output; notes go to standard error."""

import json
import re
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

MAX_ROW_NOTES = 10
_ROW_NOTES = {"unmatched_row": "were not matched", "guessed_row": "were matched by a guess"}


def invoke_with_status(graph: Any, given: Mapping[str, Any], context: object) -> dict[str, Any]:
    """Invoke a graph. A terminal is shown which step is running, since loading a model takes a while."""
    if not sys.stderr.isatty():
        return graph.invoke(given, context=context)
    with show_status("") as status:
        for mode, chunk in graph.stream(given, context=context, stream_mode=["tasks", "values"]):
            if mode == "values":
                state = chunk
            elif "input" in chunk:
                status(chunk["name"])
    return {key: state[key] for key in graph.output_channels}


@contextmanager
def show_status(first: str) -> Iterator[Callable[[str], None]]:
    """A line on a terminal that says what is going on. An empty text clears it, as does the end."""

    def status(text: str) -> None:
        if sys.stderr.isatty():
            typer.echo(f"\r\x1b[K{text}{'...' * bool(text)}\r", err=True, nl=False)

    status(first)
    try:
        yield status
    finally:
        status("")


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8"))


def print_text(
    text: str, indent: int = 0, err: bool = False, bold: bool = False, hanging: int = 4, wrap: bool = True
) -> None:
    """Print one paragraph. Control characters in users' or models' text never reach the terminal."""
    text = " " * indent + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    if wrap and (sys.stderr if err else sys.stdout).isatty():
        width = min(shutil.get_terminal_size().columns, 120)
        text = textwrap.fill(text, width, subsequent_indent=" " * (indent or hanging))
    typer.secho(text, err=err, bold=bold)


def print_notes(notes: Iterable[Mapping[str, Any]]) -> None:
    """Of those on the rows of a file, which may be thousands, only the first few."""
    rows: Counter[str] = Counter()
    for note in notes:
        rows[note["code"]] += note["code"] in _ROW_NOTES
        if rows[note["code"]] <= MAX_ROW_NOTES:
            print_text(f"Note: {note['message']}", err=True)
    for code, count in rows.items():
        if count > MAX_ROW_NOTES:
            print_text(
                f"Note: {count - MAX_ROW_NOTES:,} more rows {_ROW_NOTES[code]}; --json lists them all.", err=True
            )


def print_answer(answer: Mapping[str, Any]) -> None:
    from ..recsys.catalog.filters import describe_constraint
    from ..recsys.text.titles import split_year

    if answer["constraints"]:
        print_text(
            f"Required: {'; '.join(describe_constraint(constraint) for constraint in answer['constraints'])}", err=True
        )
    for place, item in enumerate(answer["items"], 1):
        year = item["attributes"].get("year") if split_year(item["title"])[1] is None else None
        known_as = "" if item["id"] == item["title"] else f"  [{item['id']}]"
        print_text(f"{place:>2}. {item['title']}{f' ({year})' if year else ''}{known_as}", bold=True)
        print_text(item["reason"], indent=4)
    if isinstance(comparison := answer.get("answer"), Mapping):
        print_text("Comparison", bold=True)
        for line in comparison.get("text", "").splitlines():
            print_text(line, indent=4)
    print_notes(answer["notes"])
    _print_usage(answer["usage"])


def print_batch(result: Mapping[str, Any]) -> None:
    print_notes(result["notes"])
    failed = f"; {result['failed']:,} failed" if result["failed"] else ""
    print_text(f"{result['answered']:,} of {result['requests']:,} requests are answered in {result['out']}{failed}.")
    _print_usage(result["usage"])


def _print_usage(usage: Mapping[str, Any]) -> None:
    if usage["calls"]:
        tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        seconds = f"; {usage['seconds']:.1f} s" if "seconds" in usage else ""
        print_text(f"Model calls: {usage['calls']}; {tokens}; ${usage['cost_usd']:.4f}{seconds}", err=True)
