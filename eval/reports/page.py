"""report.html: one page that needs nothing but itself."""

from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from . import figures, plots, statements
from .figures import Summary


def page(summary: Summary, sample: dict[str, Any]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    metrics = figures.headline(summary)
    plotted = [name for name in metrics if figures.is_quality(name)] or metrics
    measures = groupby(figures.all_metrics(summary), lambda name: name.partition("@")[0])
    return environment.get_template("page.jinja").render(
        summary=summary,
        protocol=summary["protocol"],
        results=summary["results"],
        metrics=metrics,
        measures=[list(names) for _, names in measures],
        drawn={name: {cost: plots.plot(summary, name, cost) for cost in plots.COSTS} for name in plotted},
        codes=sorted({code for result in summary["results"].values() for code in result["notes"]}),
        sample=sample,
        figures=figures,
        plots=plots,
        statements=statements,
    )
