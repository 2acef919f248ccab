"""report.html: one page that needs nothing but itself."""

from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import caveats, format, plots, simulations
from .format import Summary


def build_jinja_environment(loader: FileSystemLoader) -> Environment:
    """Users' text stays text in it."""
    own = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    own.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return own


def render_page(summary: Summary, sample: dict[str, Any]) -> str:
    template = build_jinja_environment(FileSystemLoader(Path(__file__).parent)).get_template("page.jinja")
    metrics = format.headline_metrics(summary)
    plotted = [name for name in metrics if format.is_quality_metric(name)] or metrics
    measures = groupby(format.list_metrics(summary), lambda name: name.partition("@")[0])
    return template.render(
        summary=summary,
        protocol=summary["protocol"],
        results=summary["results"],
        metrics=metrics,
        measures=[list(names) for _, names in measures],
        drawn={
            name: {cost: plots.build_cost_plot(summary, name, cost) for cost in plots.COST_LABELS} for name in plotted
        },
        codes=sorted({code for result in summary["results"].values() for code in result["notes"]}),
        sample=sample,
        figures=format,
        plots=plots,
        simulations=simulations,
        statements=caveats,
    )
