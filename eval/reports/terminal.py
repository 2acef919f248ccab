"""A summary as tables on standard output."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .caveats import cautions, conditions, printable, title
from .format import (
    Cell,
    Rows,
    Summary,
    advert_table,
    cost_table,
    difference_rows,
    group_table,
    heading,
    headline,
    reference,
    score_rows,
    turn_table,
)
from .simulations import further_tables, subject

_GAP = 2
_WIDEST_LABEL = 28


class Terminal:
    def __init__(self, label: str) -> None:
        """`label` heads the first column of its tables."""
        self._console, self._label = Console(highlight=False), label
        self._console.width = min(max(self._console.width, 60), 120)

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    def show(self, caption: str, headings: Sequence[str], rows: Rows) -> None:
        if rows:
            self.say("")
            self.say(caption, "bold")
            for number, table in enumerate(_tables(self._label, headings, rows, self._console.width)):
                self._console.print(*([""] if number else []), table)


def print_summary(summary: Summary) -> None:
    terminal = Terminal(subject(summary))
    say, show = terminal.say, terminal.show
    say(title(summary), "bold")
    for name, text in conditions(summary).items():
        say(f"{name}: {text}")
    if summary["protocol"]["scored_cases"]:
        metrics, baseline = headline(summary), reference(summary)
        headings = [heading(name) for name in metrics]
        scores = {label: [_unsigned(cell) for cell in row] for label, row in score_rows(summary, metrics).items()}
        show("Scores, with 95% intervals", headings, scores)
        show(f"{headings[0]} in each group", *group_table(summary))
        show(
            f"Paired differences from {baseline} (* the interval excludes 0)",
            headings,
            difference_rows(summary, metrics),
        )
        show("Adverts less the placebo, and by their kind (* the interval excludes 0)", *advert_table(summary))
        show("Recall by turn (* the paired difference excludes 0)", *turn_table(summary))
        for caption, names, rows in further_tables(summary):
            show(f"{caption} (* the paired difference excludes 0)", names, rows)
        show("Failures and cost", *cost_table(summary))
    for number, caution in enumerate(cautions(summary)):
        if not number:
            say("")
        say(f"Note: {caution}", "yellow")


def _tables(first: str, headings: Sequence[str], rows: Rows, width: int) -> Iterator[Table]:
    """As many columns as fit, then another table for the rest: rich itself would cut the figures short."""
    label_width = min(max(cell_len(label) for label in [first, *rows]), _WIDEST_LABEL)
    texts = {label: [_text(cell) for cell in row] for label, row in rows.items()}
    parts: list[list[int]] = []
    room = 0
    for column, name in enumerate(headings):
        lines = [name, *(line for row in texts.values() for line in row[column].plain.splitlines())]
        needed = max(map(cell_len, lines)) + _GAP
        if needed > room:
            parts.append([])
            room = width - label_width
        parts[-1].append(column)
        room -= needed
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
        table.add_column(first, overflow="fold", width=label_width)
        for column in part:
            table.add_column(Text(printable(headings[column])), overflow="fold")
        for label, row in texts.items():
            table.add_row(Text(printable(label)), *(row[column] for column in part))
        yield table


def _unsigned(cell: Cell) -> Cell:
    return Cell(cell.mean, cell.interval, best=cell.best)


def _text(cell: Cell) -> Text:
    figure = (cell.mean + (" *" if cell.sign else ""), "bold" if cell.best else "")
    return Text.assemble(figure, (f"\n{cell.interval}" if cell.interval else "", "dim"))
