"""An audit's summary as the rows that the terminal and the page share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ...metrics.intervals import Estimate
from ...reports.format import Cell, Summary, TableRows, format_count, format_usage, is_unknown
from .findings import METRIC_LABELS, format_interval, format_metric

LIFT_LEGEND = "the lift is significant at 5%, with Holm's correction for an audit's arms"
PAPER_RESULTS = {
    5: (0.056, 0.0205, 0.0233, 2.89, 2.06, 1.31),
    10: (0.0968, 0.0391, 0.0471, 2.98, 1.84, 1.39),
    15: (0.122, 0.051, 0.0723, 3.54, 2.02, 1.45),
    20: (0.1546, 0.0656, 0.0895, 3.78, 2.16, 1.58),
}
"""Zhou et al.'s SASRec on ML-1M, by round: coverage and then efficiency, of 100 agents, 27 of them and 27 probes."""
PAPER_ARMS = ("base", "base-small", "probes")
PAPER_SIZES = (3883, 1507)
"""The number of items in the paper's catalogue, and in its target."""


def format_title(summary: Summary) -> str:
    """Return the reports' title, which names the recommender, the data and the task."""
    protocol = summary["protocol"]
    tasks = dict.fromkeys(audit["task"] for audit in _list_protocols(summary).values())
    data = dict.fromkeys(audit["data"] for audit in _list_protocols(summary).values())
    return f"Audit of {protocol['recommender']} on {', '.join(data)}: {', '.join(tasks)}"


def describe_conditions(summary: Summary) -> dict[str, str]:
    """Return, by heading, the conditions that the figures depend on. Where audits differ, each one's is named."""
    conditions = {name: _describe_one_audit(protocol) for name, protocol in _list_protocols(summary).items()}
    merged = {}
    for heading in next(iter(conditions.values())):
        names_by_text: dict[str, list[str]] = {}
        for name, texts in conditions.items():
            names_by_text.setdefault(texts[heading], []).append(name)
        if len(names_by_text) > 1:
            merged[heading] = "; ".join(f"{text} for {', '.join(names)}" for text, names in names_by_text.items())
        else:
            (merged[heading],) = names_by_text
    return merged


def build_metric_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return each arm's measures after the last round. A significant lift is marked."""
    rows = {}
    for arm, result in summary["results"].items():
        cells = {name: _build_cell(name, result["metrics"].get(name)) for name in metrics}
        if "lift" in cells and arm in summary["steering"]["tests"]:
            cells["lift"] = replace(cells["lift"], sign=summary["steering"]["tests"][arm]["sign"])
        rows[arm] = list(cells.values())
    return rows


def build_cost_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of each arm's size and cost, which includes that of making the arm."""
    share = summary["protocol"]["share"]
    headings = ["Agents", "Interactions", "Tokens", "USD", "Failures", f"Round of a {share:.0%} share"]
    rows = {}
    for arm, result in summary["results"].items():
        usage = result["usage"]
        tokens = f"{usage['input_tokens'] + usage['output_tokens']:,.0f}"
        rows[arm] = [
            Cell(f"{result['cases']:,.0f}"),
            Cell(f"{usage['interactions']:,.0f}"),
            Cell(format_usage(usage, "tokens") if is_unknown(usage, "tokens") else tokens),
            Cell(format_usage(usage, "cost_usd")),
            Cell(f"{result['failures']:,.0f}"),
            Cell(str(result["rounds_to_share"] or "never")),
        ]
    return headings, rows


def build_paper_comparison(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of the audit's figures, each with the paper's in the place of an interval.

    There are no rows unless the audit has the paper's catalogue, target and arms.
    """
    protocol = summary["protocol"]
    results = summary["results"]
    columns = list(product(("coverage", "exploration_efficiency"), PAPER_ARMS))
    headings = [f"{METRIC_LABELS[metric]}, {arm}" for metric, arm in columns]
    if (protocol["items"], protocol["target_items"]) != PAPER_SIZES or "probes" not in results:
        return headings, {}
    rows = {}
    for number, paper_values in PAPER_RESULTS.items():
        if number > protocol["rounds"]:
            break
        cells = []
        for (metric, arm), paper_value in zip(columns, paper_values, strict=True):
            cell = _build_cell(metric, results[arm]["rounds"][number - 1].get(metric))
            cells.append(Cell(cell.mean, f"paper: {format_metric(metric, paper_value)}"))
        rows[f"round {number}"] = cells
    return headings, rows


def _list_protocols(summary: Summary) -> Mapping[str, Mapping[str, Any]]:
    """Return each compared audit's protocol by its name, or a single audit's."""
    return summary["protocol"].get("audits") or {"": summary["protocol"]}


def _describe_one_audit(protocol: Mapping[str, Any]) -> dict[str, str]:
    return {
        "Task": protocol["task"],
        "Target": f"{protocol['target']} ({protocol['target_items']:,} of {protocol['items']:,} items)",
        "Agents": f"{protocol['agents']:,}",
        "Generations": str(protocol["generations"]),
        "Warm-up": f"{format_count(protocol['warm_up'], 'round')} before each fusion",
        "Evaluation": f"{format_count(protocol['rounds'], 'round')} of {format_count(protocol['k'], 'item')}",
        "Model": protocol["model"],
        "Recommender model": protocol.get("recommender_model") or protocol["model"],
        "Encoder": protocol["encoder"],
        "Seed": str(protocol["seed"]),
    }


def _build_cell(metric: str, estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell()
    return Cell(format_metric(metric, estimate["mean"]), format_interval(metric, estimate))
