"""A summary as tables on standard output."""

from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from . import legends
from .breakdown import list_breakdowns
from .caveats import describe_conditions, format_title, list_caveats
from .findings import list_contested_metrics
from .format import (
    Cell,
    Summary,
    TableRows,
    build_advert_table,
    build_cost_table,
    build_difference_rows,
    build_headline_rows,
    build_lead_table,
    build_seed_table,
    build_turn_table,
    headline_metrics,
    metric_label,
    reference_label,
    replace_unprintable,
)
from .simulations import build_simulation_tables, first_column_heading

_MIN_WIDTH = 60
_MAX_WIDTH = 120
_COLUMN_GAP = 2
_MAX_LABEL_WIDTH = 28
_BEST_MARK = "(top)"
"""Bold type is lost in a pipe or a log."""


class Terminal:
    """Prints the parts of a run's or an audit's report. `first_heading` heads the first column of its tables."""

    def __init__(self, first_heading: str) -> None:
        self._first_heading = first_heading
        self._console = Console(highlight=False)
        self._console.width = min(max(self._console.width, _MIN_WIDTH), _MAX_WIDTH)

    def print_line(self, text: str, style: str = "") -> None:
        """Print the text as it is, without reading markup in it or wrapping it."""
        self._console.print(Text(replace_unprintable(text), style), soft_wrap=True)

    def print_paragraph(self, text: str, style: str = "") -> None:
        """Print the text wrapped at word boundaries."""
        self._console.print(Text(replace_unprintable(text), style), overflow="fold")

    def print_header(self, title: str, findings: Sequence[str], conditions: Mapping[str, str]) -> None:
        """Print the title, the findings, and a line for each condition."""
        self.print_line(title, "bold")
        self.print_line("")
        for finding in findings:
            self.print_paragraph(finding)
        self.print_line("")
        for name, text in conditions.items():
            self.print_line(f"{name}: {text}")

    def print_table(self, caption: str, headings: Sequence[str], rows: TableRows) -> None:
        """Print a table under its caption, or nothing if it has no rows."""
        if not rows:
            return
        self.print_line("")
        self.print_line(caption, "bold")
        for index, table in enumerate(self._split_table(headings, rows)):
            if index:
                self._console.print("")
            self._console.print(table)

    def print_caveats(self, caveats: Sequence[str]) -> None:
        """Print each caveat as a note."""
        for caveat in caveats:
            self.print_line(f"Note: {caveat}", "yellow")

    def _split_table(self, headings: Sequence[str], rows: TableRows) -> Iterator[Table]:
        """Yield as many columns as fit, then another table for the rest: rich itself would cut the figures short."""
        label_width = min(max(map(cell_len, [self._first_heading, *rows])), _MAX_LABEL_WIDTH)
        texts = {label: [_render_cell(cell) for cell in cells] for label, cells in rows.items()}
        column_groups: list[list[int]] = []
        width_left = 0
        for column, heading in enumerate(headings):
            lines = [heading]
            for row in texts.values():
                lines += row[column].plain.splitlines()
            column_width = max(map(cell_len, lines)) + _COLUMN_GAP
            if column_width > width_left:
                column_groups.append([])
                width_left = self._console.width - label_width
            column_groups[-1].append(column)
            width_left -= column_width

        for columns in column_groups:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _COLUMN_GAP - 1))
            table.add_column(self._first_heading, overflow="fold", width=label_width)
            for column in columns:
                table.add_column(Text(replace_unprintable(headings[column])), overflow="fold")
            for label, row in texts.items():
                table.add_row(Text(replace_unprintable(label)), *(row[column] for column in columns))
            yield table


def print_summary(summary: Summary) -> None:
    """Print a run's findings, conditions, tables and caveats."""
    terminal = Terminal(first_column_heading(summary))
    terminal.print_header(format_title(summary), summary["findings"], describe_conditions(summary))
    if summary["protocol"]["scored_cases"]:
        _print_tables(terminal, summary)
    if caveats := list_caveats(summary):
        terminal.print_line("")
        terminal.print_caveats(caveats)


def _print_tables(terminal: Terminal, summary: Summary) -> None:
    metrics = headline_metrics(summary)
    headings = [metric_label(name) for name in metrics]
    terminal.print_table("Scores", headings, build_headline_rows(summary, metrics))
    terminal.print_paragraph(legends.describe_scores(summary, _BEST_MARK, "*"), "dim")
    for metric in list_contested_metrics(summary)[:1]:
        terminal.print_table(legends.format_lead_caption(summary, metric), *build_lead_table(summary, metric))
        terminal.print_paragraph(legends.describe_correction(summary, metric), "dim")
    reference = reference_label(summary)
    marks = "(* significant once corrected)"
    differences = build_difference_rows(summary, metrics)
    terminal.print_table(f"Paired differences from {reference} {marks}", headings, differences)
    terminal.print_table(f"Adverts less the placebo, and by their kind {marks}", *build_advert_table(summary))
    marks = f"(* significantly different from {reference})"
    terminal.print_table(f"Recall by turn {marks}", *build_turn_table(summary))
    for caption, table_headings, rows in build_simulation_tables(summary):
        terminal.print_table(f"{caption} {marks}", table_headings, rows)
    terminal.print_table(f"{headings[0]} with each seed", *build_seed_table(summary))
    for breakdown in list_breakdowns(summary):
        subset_headings, subset_rows = breakdown.build_table(summary)
        terminal.print_table(breakdown.format_caption(summary), subset_headings, subset_rows)
        if not subset_rows:
            terminal.print_line("")
        for sentence in breakdown.list_notes(summary):
            terminal.print_paragraph(sentence, "dim")
    terminal.print_table("Failures and cost", *build_cost_table(summary))


def _render_cell(cell: Cell) -> Text:
    mean = f"{cell.mean} ±{cell.spread}" if cell.spread else cell.mean
    if cell.sign:
        mean += " *"
    if cell.best:
        mean += f" {_BEST_MARK}"
    text = Text()
    text.append(mean, "bold" if cell.best else "")
    if cell.interval:
        text.append(f"\n{cell.interval}", "dim")
    return text
