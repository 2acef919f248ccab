"""The series of a run's plots of quality against cost."""

from .format import Summary, format_amount, format_estimate, metric_label, usage_per_case
from .plots import Plot, Series, plot_dots

COST_LABELS = {"cost_usd": "US dollars a case", "tokens": "tokens a case", "seconds": "seconds a case"}


def build_cost_plot(summary: Summary, metric: str, cost: str) -> Plot | None:
    """Plot each method's metric against one of `COST_LABELS`. Return None if no method has any of that cost."""
    series = []
    has_cost = False
    for color, (label, result) in enumerate(summary["results"].items()):
        if metric not in result["metrics"]:
            continue
        estimate = result["metrics"][metric]
        spent = usage_per_case(result)[cost]
        has_cost |= spent > 0
        score = f"{metric_label(metric)} {format_estimate(summary, estimate)}"
        tooltip = f"{label}: {score}, {format_amount(spent)} {COST_LABELS[cost]}"
        series.append(Series(label, color, tooltip, {spent: estimate}))
    if not has_cost:
        return None
    chance = (summary["protocol"].get("chance") or {}).get(metric)
    return plot_dots(series, COST_LABELS[cost], metric_label(metric), chance)
