"""Writing an audit's reports, to files and to a terminal."""

import json
from pathlib import Path

from ...reports.files import PAGE_FILE, write_report_file
from ...reports.format import Summary
from ...reports.page import render_template
from ...reports.terminal import Terminal
from ..folder import FORMAT_VERSION, SUMMARY_FILE
from . import tables
from .curves import build_panels
from .findings import METRIC_LABELS, list_headline_metrics


def write_reports(summary: Summary, out: Path) -> None:
    """Write report.html and summary.json into the folder `out`."""
    page = render_template(
        Path(__file__).with_name("audit.jinja"),
        summary=summary,
        panels=build_panels(summary),
        metric_labels=METRIC_LABELS,
        tables=tables,
    )
    write_report_file(out / PAGE_FILE, page)
    content = {"format": FORMAT_VERSION, **summary}
    write_report_file(out / SUMMARY_FILE, json.dumps(content, indent=1, allow_nan=False) + "\n")


def print_summary(summary: Summary) -> None:
    """Print an audit's findings, conditions, tables and caveats."""
    metrics = list_headline_metrics(summary)
    terminal = Terminal("Arm")
    terminal.print_header(tables.format_title(summary), summary["findings"], tables.describe_conditions(summary))
    terminal.print_table(
        "After the last round, with 95% intervals",
        [METRIC_LABELS[name] for name in metrics],
        tables.build_metric_rows(summary, metrics),
    )
    terminal.print_paragraph(f"*: {tables.LIFT_LEGEND}.", "dim")
    terminal.print_table("Cost, fusion included", *tables.build_cost_table(summary))
    terminal.print_line("")
    terminal.print_caveats(summary["protocol"]["caveats"])
