"""report.html: one page that needs nothing but itself."""

from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import caveats, format, simulations
from .cost_plot import COST_LABELS, build_cost_plot
from .format import Summary


def render_template(path: Path, **variables: Any) -> str:
    """Render a Jinja template, which may use this package's macros and styles. Users' text is escaped."""
    environment = Environment(
        loader=FileSystemLoader([path.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["metric_label"] = format.metric_label
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(path.name).render(variables)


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
        plots=plots,
        note_codes=sorted({code for result in results.values() for code in result["notes"]}),
        sample=sample,
        caveats=caveats,
        format=format,
        simulations=simulations,
    )
