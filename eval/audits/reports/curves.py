"""The series of an audit's plots: each measure by round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...metrics.intervals import Estimate
from ...reports.format import Summary
from ...reports.plots import Plot, Series, plot_curves
from .comparison import compared_arm_label
from .findings import METRIC_LABELS, list_headline_metrics

_RoundsByLabel = Mapping[str, Sequence[Mapping[str, Estimate]]]


@dataclass(frozen=True)
class Panel:
    """Plots that share a legend."""

    title: str
    labels: list[str]
    """The legend, in the order of the colours."""
    plots: dict[str, Plot]
    """By the measure's label."""
    headline: str | None
    """The label of the curve that the finding is about."""


def build_panels(summary: Summary) -> list[Panel]:
    """Return one panel with a curve for each arm. A comparison has one for each main arm, with a curve an audit."""
    protocol = summary["protocol"]
    results = summary["results"]
    metrics = list(dict.fromkeys([*list_headline_metrics(summary), *METRIC_LABELS]))
    if not protocol.get("recommenders"):
        rounds_by_arm = {arm: result["rounds"] for arm, result in results.items()}
        return [_build_panel("By round", rounds_by_arm, metrics, summary["steering"]["headline_arm"])]
    panels = []
    for arm in dict.fromkeys(["base", "probes", *summary["steering"]["headline_arms"].values()]):
        labels = {name: compared_arm_label(arm, name) for name in protocol["recommenders"]}
        rounds_by_audit = {name: results[label]["rounds"] for name, label in labels.items() if label in results}
        if rounds_by_audit:
            panels.append(_build_panel(f"By round: {arm}", rounds_by_audit, metrics))
    return panels


def _build_panel(
    title: str, rounds_by_label: _RoundsByLabel, metrics: Sequence[str], headline: str | None = None
) -> Panel:
    """Plot each of the metrics that is defined in some round."""
    round_count = max(map(len, rounds_by_label.values()))
    plots = {}
    for metric in metrics:
        all_series = []
        for color, (label, rounds) in enumerate(rounds_by_label.items()):
            estimates = {
                float(number): measures[metric] for number, measures in enumerate(rounds, 1) if metric in measures
            }
            all_series.append(Series(label, color, tooltip=label, estimates=estimates, is_headline=label == headline))
        if any(series.estimates for series in all_series):
            heading = METRIC_LABELS[metric]
            plots[heading] = plot_curves(all_series, "round", heading, round_count)
    return Panel(title, list(rounds_by_label), plots, headline)
