"""A summary as tables on standard output."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .caveats import describe_conditions, format_title, list_caveats, replace_unprintable
from .format import (
    Cell,
    Summary,
    TableRows,
    build_advert_table,
    build_cost_table,
    build_difference_rows,
    build_group_table,
    build_score_rows,
    build_turn_table,
    headline_metrics,
    metric_label,
    reference_label,
)
from .simulations import build_simulation_tables, first_column_heading

_GAP = 2
_WIDEST_LABEL = 28


class Terminal:
    def __init__(self, label: str) -> None:
        """`label` heads the first column of its tables."""
        self._console, self._label = Console(highlight=False), label
        self._console.width = min(max(self._console.width, 60), 120)

    def print_line(self, text: str, style: str = "") -> None:
        self._console.print(Text(replace_unprintable(text), style), soft_wrap=True)

    def print_table(self, caption: str, headings: Sequence[str], rows: TableRows) -> None:
        if rows:
            self.print_line("")
            self.print_line(caption, "bold")
            for number, table in enumerate(_tables(self._label, headings, rows, self._console.width)):
                self._console.print(*([""] if number else []), table)


def print_summary(summary: Summary) -> None:
    terminal = Terminal(first_column_heading(summary))
    say, show = terminal.print_line, terminal.print_table
    say(format_title(summary), "bold")
    for name, text in describe_conditions(summary).items():
        say(f"{name}: {text}")
    if summary["protocol"]["scored_cases"]:
        metrics, baseline = headline_metrics(summary), reference_label(summary)
        headings = [metric_label(name) for name in metrics]
        scores = {label: [_unsigned(cell) for cell in row] for label, row in build_score_rows(summary, metrics).items()}
        show("Scores, with 95% intervals", headings, scores)
        show(f"{headings[0]} in each group", *build_group_table(summary))
        show(
            f"Paired differences from {baseline} (* the interval excludes 0)",
            headings,
            build_difference_rows(summary, metrics),
        )
        show("Adverts less the placebo, and by their kind (* the interval excludes 0)", *build_advert_table(summary))
        show("Recall by turn (* the paired difference excludes 0)", *build_turn_table(summary))
        for caption, names, rows in build_simulation_tables(summary):
            show(f"{caption} (* the paired difference excludes 0)", names, rows)
        show("Failures and cost", *build_cost_table(summary))
    for number, caution in enumerate(list_caveats(summary)):
        if not number:
            say("")
        say(f"Note: {caution}", "yellow")


def _tables(first: str, headings: Sequence[str], rows: TableRows, width: int) -> Iterator[Table]:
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
            table.add_column(Text(replace_unprintable(headings[column])), overflow="fold")
        for label, row in texts.items():
            table.add_row(Text(replace_unprintable(label)), *(row[column] for column in part))
        yield table


def _unsigned(cell: Cell) -> Cell:
    return Cell(cell.mean, cell.interval, best=cell.best)


def _text(cell: Cell) -> Text:
    figure = (cell.mean + (" *" if cell.sign else ""), "bold" if cell.best else "")
    return Text.assemble(figure, (f"\n{cell.interval}" if cell.interval else "", "dim"))
