"""The files that report on an audit, and the same on a terminal."""

import json
from pathlib import Path

from jinja2 import FileSystemLoader

from ...reports import page as evaluation_page
from ...reports.files import PAGE_FILE, open_report_file
from ...reports.format import Summary
from ...reports.terminal import Terminal
from ..folder import FORMAT_VERSION, SUMMARY_FILE
from . import curves, findings, tables


def write_reports(summary: Summary, out: Path) -> None:
    with open_report_file(out / PAGE_FILE) as file:
        file.write(_page(summary))
    with open_report_file(out / SUMMARY_FILE) as file:
        file.write(json.dumps({"format": FORMAT_VERSION, **summary}, indent=1, allow_nan=False) + "\n")


def print_summary(summary: Summary) -> None:
    terminal, names = Terminal("Arm"), findings.HEADLINE_METRICS[summary["protocol"]["task"]]
    terminal.print_line(tables.format_title(summary), "bold")
    for name, text in tables.describe_conditions(summary).items():
        terminal.print_line(f"{name}: {text}")
    headings = [findings.METRIC_LABELS[name] for name in names]
    terminal.print_table("After the last round, with 95% intervals", headings, tables.build_metric_rows(summary, names))
    terminal.print_table("Cost, fusion included", *tables.build_cost_table(summary))
    terminal.print_line("")
    for sentence in summary["findings"]:
        terminal.print_line(sentence)
    for caveat in summary["protocol"]["caveats"]:
        terminal.print_line(f"Note: {caveat}", "yellow")


def _page(summary: Summary) -> str:
    protocol, results = summary["protocol"], summary["results"]
    panels = {"": {arm: result["rounds"] for arm, result in results.items()}}
    if names := protocol.get("recommenders"):
        panels = {
            arm: {name: results[label]["rounds"] for name in names if (label := f"{arm} ({name})") in results}
            for arm in ("base", "probes")
        }
    loader = FileSystemLoader([Path(__file__).parent, Path(evaluation_page.__file__).parent])
    return (
        evaluation_page.build_jinja_environment(loader)
        .get_template("audit.jinja")
        .render(
            summary=summary,
            protocol=protocol,
            headline=findings.HEADLINE_METRICS[protocol["task"]],
            panels={arm: series for arm, series in panels.items() if series},
            curves=curves,
            findings=findings,
            tables=tables,
        )
    )
