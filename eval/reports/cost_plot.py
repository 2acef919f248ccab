"""The series of a run's plots of quality against cost."""

from .format import Summary, format_amount, format_estimate, is_unknown, join_names, metric_label, usage_per_case
from .plots import Plot, Series, plot_dots

COST_LABELS = {"cost_usd": "US dollars a case", "tokens": "tokens a case", "seconds": "seconds a case"}


def build_cost_plot(summary: Summary, metric: str, cost: str) -> Plot | None:
    """Plot each method's metric against one of `COST_LABELS`. Return None if no method is known to have any.

    A method whose cost is unknown is left out, since any place on the axis would be a claim.
    """
    series = []
    has_cost = False
    for color, (label, result) in enumerate(summary["results"].items()):
        if metric not in result["metrics"] or is_unknown(result["usage"], cost):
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


def list_plot_omissions(summary: Summary) -> list[str]:
    """Return a sentence for each cost that is unknown for some methods, and one for those that are 0 for all."""
    results = summary["results"]
    sentences = []
    zero_costs = []
    for cost, title in COST_LABELS.items():
        if unknown := [label for label, result in results.items() if is_unknown(result["usage"], cost)]:
            sentences.append(f"Not plotted against {title}, which are unknown: {join_names(unknown)}.")
        elif not any(usage_per_case(result)[cost] for result in results.values()):
            zero_costs.append(title)
    if zero_costs:
        sentences.append(f"Not plotted, being 0 for every method: {', '.join(zero_costs)}.")
    return sentences
