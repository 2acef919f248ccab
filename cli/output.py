"""Printing for all commands. Results go to standard output; notes and progress to standard error."""

import json
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from ..core.terminal import escape_controls, escape_json
from ..llm.usage import describe_usage

MAX_ROW_NOTES = 10
_ROW_NOTE_SUMMARIES = {
    "unmatched_row": "were not matched",
    "guessed_row": "were matched by a guess",
}
"""The codes of notes about single rows of a file, and how those that aren't shown are summed up."""
_MAX_LINE_WIDTH = 120
_CLEAR_LINE = "\r\x1b[K"


def invoke_with_status(graph: Any, inputs: Mapping[str, Any], context: object) -> dict[str, Any]:
    """Invoke a graph. A terminal is shown which node is running, as loading a model takes a while."""
    if not sys.stderr.isatty():
        return graph.invoke(inputs, context=context)
    with show_status("") as set_status:
        for mode, chunk in graph.stream(inputs, context=context, stream_mode=["tasks", "values"]):
            if mode == "values":
                state = chunk
            elif "input" in chunk:  # a task starts
                set_status(chunk["name"])
    return {key: state[key] for key in graph.output_channels}


@contextmanager
def show_status(initial_text: str) -> Iterator[Callable[[str], None]]:
    """Show a status line on a terminal, and yield the function that changes its text.

    An empty text clears the line, as does leaving the block.
    """

    def set_status(text: str) -> None:
        if not sys.stderr.isatty():
            return
        if text:
            text += "..."
        typer.echo(f"{_CLEAR_LINE}{escape_controls(text)}\r", err=True, nl=False)

    set_status(initial_text)
    try:
        yield set_status
    finally:
        set_status("")


def print_json(value: object) -> None:
    """Print indented JSON, with non-ASCII letters escaped unless standard output is UTF-8."""
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    typer.echo(escape_json(json.dumps(value, indent=2, ensure_ascii=not is_utf8)))


def print_text(
    text: str,
    indent: int = 0,
    err: bool = False,
    bold: bool = False,
    hanging: int = 4,
    wrap: bool = True,
) -> None:
    """Print one paragraph. Control characters in users' or models' text are shown as text.

    Args:
        text: The paragraph.
        indent: Spaces before each line.
        err: Whether to print to standard error.
        bold: Whether to print in bold.
        hanging: Spaces before each line after the first, if `indent` is 0.
        wrap: Whether to wrap the text to the terminal's width. It is never wrapped for a file.
    """
    text = " " * indent + escape_controls(text)
    stream = sys.stderr if err else sys.stdout
    if wrap and stream.isatty():
        width = min(shutil.get_terminal_size().columns, _MAX_LINE_WIDTH)
        text = textwrap.fill(text, width, subsequent_indent=" " * (indent or hanging))
    typer.secho(text, err=err, bold=bold)


def print_notes(notes: Iterable[Mapping[str, Any]]) -> None:
    """Print notes. Of those on a file's rows, which may be thousands, only the first few are shown."""
    row_note_counts: Counter[str] = Counter()
    for note in notes:
        code = note["code"]
        if code in _ROW_NOTE_SUMMARIES:
            row_note_counts[code] += 1
        if row_note_counts[code] <= MAX_ROW_NOTES:
            print_text(f"Note: {note['message']}", err=True)
    for code, count in row_note_counts.items():
        hidden = count - MAX_ROW_NOTES
        if hidden > 0:
            summary = _ROW_NOTE_SUMMARIES[code]
            print_text(f"Note: {hidden:,} more rows {summary}; --json lists them all.", err=True)


def print_answer(answer: Mapping[str, Any], offset: int = 0, shows_total: bool = False) -> None:
    """Print a ranking graph's output: its constraints, items, any counts or comparison, notes and usage."""
    from ..recsys.catalog.filters import describe_constraint

    if answer["constraints"]:
        constraints = "; ".join(map(describe_constraint, answer["constraints"]))
        print_text(f"Required: {constraints}", err=True)
    for rank, item in enumerate(answer["items"], offset + 1):
        print_text(f"{rank:>2}. {_format_item(item)}", bold=True)
        print_text(item["reason"], indent=4)
    if shows_total and "total" in answer:
        print_text(f"Items that fit: {answer['total']:,}")
    for column, counts in answer.get("facets", {}).items():
        print_text(f"{column}: {', '.join(f'{value} ({count:,})' for value, count in counts.items()) or 'none'}")
    comparison = answer.get("answer")
    if isinstance(comparison, Mapping):
        print_text("Comparison", bold=True)
        for line in comparison.get("text", "").splitlines():
            print_text(line, indent=4)
    print_notes(answer["notes"])
    _print_usage(answer["usage"])


def print_batch(result: Mapping[str, Any]) -> None:
    """Print the result of `recommend_many`: its notes, counts and usage."""
    print_notes(result["notes"])
    line = f"{result['answered']:,} of {result['requests']:,} requests are answered in {result['out']}"
    if result["failed"]:
        line += f"; {result['failed']:,} failed"
    print_text(f"{line}.")
    _print_usage(result["usage"])


def _format_item(item: Mapping[str, Any]) -> str:
    """Return an item's title, with its year and its id unless the title shows them."""
    from ..recsys.text.titles import split_year

    text = item["title"]
    year_in_title = split_year(item["title"])[1]
    if year_in_title is None and item["attributes"].get("year"):
        text += f" ({item['attributes']['year']})"
    if item["id"] != item["title"]:
        text += f"  [{item['id']}]"
    return text


def _print_usage(usage: Mapping[str, Any]) -> None:
    if not usage["calls"]:
        return
    line = describe_usage(usage)
    if "seconds" in usage:
        line += f"; {usage['seconds']:.1f} s"
    print_text(line, err=True)
