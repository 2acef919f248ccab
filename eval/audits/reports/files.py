"""The files that report on an audit, and the same on a terminal."""

import json
from pathlib import Path

from jinja2 import FileSystemLoader

from ...reports import page as evaluation_page
from ...reports.files import PAGE, writing
from ...reports.format import Summary
from ...reports.terminal import Terminal
from ..folder import FORMAT, SUMMARY
from . import curves, findings, tables


def write_reports(summary: Summary, out: Path) -> None:
    with writing(out / PAGE) as file:
        file.write(_page(summary))
    with writing(out / SUMMARY) as file:
        file.write(json.dumps({"format": FORMAT, **summary}, indent=1, allow_nan=False) + "\n")


def print_summary(summary: Summary) -> None:
    terminal, names = Terminal("Arm"), findings.HEADLINE[summary["protocol"]["task"]]
    terminal.say(tables.title(summary), "bold")
    for name, text in tables.conditions(summary).items():
        terminal.say(f"{name}: {text}")
    headings = [findings.NAMES[name] for name in names]
    terminal.show("After the last round, with 95% intervals", headings, tables.measure_rows(summary, names))
    terminal.show("Cost, fusion included", *tables.cost_table(summary))
    terminal.say("")
    for sentence in summary["findings"]:
        terminal.say(sentence)
    for caveat in summary["protocol"]["caveats"]:
        terminal.say(f"Note: {caveat}", "yellow")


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
        evaluation_page.environment(loader)
        .get_template("audit.jinja")
        .render(
            summary=summary,
            protocol=protocol,
            headline=findings.HEADLINE[protocol["task"]],
            panels={arm: series for arm, series in panels.items() if series},
            curves=curves,
            findings=findings,
            tables=tables,
        )
    )
