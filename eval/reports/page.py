"""report.html: one page that needs nothing but itself."""

from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import caveats, format, legends, measures, simulations
from .breakdown import list_breakdowns
from .cost_plot import COST_LABELS, build_cost_plot, list_plot_omissions
from .findings import list_contested_metrics
from .format import Summary


def render_template(path: Path, **variables: Any) -> str:
    """Render a Jinja template, which may use this package's macros and styles. Users' text is escaped."""
    return _get_environment(path.parent).get_template(path.name).render(variables)


@cache  # compiling a page takes longer than the rest of a small run's reports
def _get_environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["metric_label"] = format.metric_label
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_page(summary: Summary, sample: dict[str, Any]) -> str:
    """Return a run's page. `sample` holds its cases, from `CaseSample.to_page_data`."""
    results = summary["results"]
    headline = format.headline_metrics(summary)
    plotted_metrics = [name for name in headline if format.is_quality_metric(name)] or headline
    plots = {}
    for metric in plotted_metrics:
        plots[metric] = {label: build_cost_plot(summary, metric, cost) for cost, label in COST_LABELS.items()}
    metrics_by_measure = groupby(format.list_metrics(summary), lambda name: name.partition("@")[0])
    return render_template(
        Path(__file__).with_name("page.jinja"),
        summary=summary,
        protocol=summary["protocol"],
        results=results,
        headline=headline,
        metrics_by_measure=[(measure, list(metrics)) for measure, metrics in metrics_by_measure],
        contested=list_contested_metrics(summary),
        breakdowns=list_breakdowns(summary),
        plots=plots,
        plot_omissions=list_plot_omissions(summary),
        hit_filters=_list_hit_filters(summary),
        note_codes=sorted({code for result in results.values() for code in result["notes"]}),
        sample=sample,
        caveats=caveats,
        format=format,
        legends=legends,
        measures=measures,
        simulations=simulations,
    )


def _list_hit_filters(summary: Summary) -> list[tuple[str, str, str]]:
    """Return each way to tell a hit from a miss: the suffix of its filters' names, and the words for either.

    A cut-off that holds every candidate has no misses, so it is left out.
    """
    protocol = summary["protocol"]
    if "held_out_feedback" in protocol:
        return []
    if simulations.is_simulation(summary):
        return [("", "earned a reward", "earned no reward")]
    if protocol["benchmark"] == "fidelity":
        return [("", "said yes to the real item", "said no to the real item")]
    if "simulator" in protocol:
        return [("", "succeeded", "did not succeed")]
    candidate_count = protocol["candidate_count"]
    cutoffs = [k for k in protocol["cutoffs"] if not isinstance(candidate_count, int) or k < candidate_count]
    return [(f"@{k}", f"hit in the top {k}", f"missed in the top {k}") for k in cutoffs or [1]]
