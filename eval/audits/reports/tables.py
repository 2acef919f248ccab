"""An audit's summary as the rows that the terminal and the page share."""

from collections.abc import Sequence

from ...reports.format import Cell, Summary, TableRows, format_amount
from .findings import format_interval, format_metric

PAPER_RESULTS = {
    5: (0.056, 0.0205, 0.0233, 2.89, 2.06, 1.31),
    10: (0.0968, 0.0391, 0.0471, 2.98, 1.84, 1.39),
    15: (0.122, 0.051, 0.0723, 3.54, 2.02, 1.45),
    20: (0.1546, 0.0656, 0.0895, 3.78, 2.16, 1.58),
}
"""Zhou et al.'s SASRec on ML-1M, by round: coverage and then efficiency, of 100 agents, 27 of them and 27 probes."""
PAPER_ARMS = ("base", "base-small", "probes")
PAPER_SIZES = (3883, 1507)
"""Its catalogue and its target."""


def format_title(summary: Summary) -> str:
    protocol = summary["protocol"]
    return f"Audit of {protocol['recommender']} on {protocol['data']}: {protocol['task']}"


def describe_conditions(summary: Summary) -> dict[str, str]:
    protocol = summary["protocol"]
    return {
        "Target": f"{protocol['target']} ({protocol['target_items']:,} of {protocol['items']:,} items)",
        "Agents": "{agents:,}; generations of fusion: {generations}; rounds before each: {warm_up}".format(**protocol),
        "Evaluation": f"{protocol['rounds']} rounds of {protocol['k']} items",
        "Model": protocol["model"],
        "Encoder": protocol["encoder"],
        "Seed": str(protocol["seed"]),
    }


def build_metric_rows(summary: Summary, names: Sequence[str]) -> TableRows:
    def cell(metrics: dict, name: str) -> Cell:
        if name not in metrics:
            return Cell()
        return Cell(format_metric(name, metrics[name]["mean"]), format_interval(name, metrics[name]))

    return {arm: [cell(result["metrics"], name) for name in names] for arm, result in summary["results"].items()}


def build_cost_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Interactions and tokens include those of making the arm."""
    headings = [
        "Agents",
        "Interactions",
        "Tokens",
        "USD",
        "Failures",
        f"Round of a {summary['protocol']['share']:.0%} share",
    ]
    rows = {}
    for arm, result in summary["results"].items():
        usage = result["usage"]
        counts = result["cases"], usage["interactions"], usage["input_tokens"] + usage["output_tokens"]
        rest = format_amount(usage["cost_usd"]), f"{result['failures']:,}", str(result["rounds_to_share"] or "never")
        rows[arm] = [Cell(text) for text in (*(f"{own:,.0f}" for own in counts), *rest)]
    return headings, rows


def build_paper_comparison(summary: Summary) -> tuple[list[str], TableRows]:
    """No rows unless the audit has the paper's catalogue, target and arms."""
    protocol, results, rows = summary["protocol"], summary["results"], {}
    columns = [(name, arm) for name in ("coverage", "exploration_efficiency") for arm in PAPER_ARMS]
    if (protocol["items"], protocol["target_items"]) == PAPER_SIZES and "probes" in results:
        for number in (own for own in PAPER_RESULTS if own <= protocol["rounds"]):
            ours = [results[arm]["rounds"][number - 1].get(name) for name, arm in columns]
            rows[f"round {number}"] = [
                Cell(format_metric(name, own["mean"]) if own else "-", f"paper: {format_metric(name, theirs)}")
                for (name, _), own, theirs in zip(columns, ours, PAPER_RESULTS[number], strict=True)
            ]
    return [f"{name.rpartition('_')[2].capitalize()}, {arm}" for name, arm in columns], rows
