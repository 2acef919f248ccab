"""Where each mark goes in a plot of quality against cost. The page's template draws them as SVG.

A plotting library would take longer to import than the whole report takes to write.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .format import Summary, format_amount, format_score, metric_label, usage_per_case

PLOT_LEFT, PLOT_RIGHT, PLOT_TOP = 52, 312, 14
COST_LABELS = {"cost_usd": "US dollars a case", "tokens": "tokens a case", "seconds": "seconds a case"}
_LINE, _DODGE, _LONGEST_NAME = 15, 8, 20


@dataclass
class Point:
    method: int
    name: str
    description: str
    x: float
    y: float
    low: float
    high: float
    name_y: float = 0.0


@dataclass(frozen=True)
class Plot:
    metric: str
    cost: str
    width: float
    bottom: float
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    zero_edge: float | None
    """A logarithmic axis has no 0, so free methods stand in a lane of their own, which ends here."""
    chance: float | None


def build_cost_plot(summary: Summary, metric: str, cost: str) -> Plot | None:
    """None if no method has any of this cost."""
    results = [
        (number, label, result["metrics"][metric], usage_per_case(result)[cost])
        for number, (label, result) in enumerate(summary["results"].items())
        if metric in result["metrics"]
    ]
    paid = [spent for *_, spent in results if spent > 0]
    if not paid:
        return None
    bottom = PLOT_TOP + max(230, _LINE * len(results))
    free = [number for number, *_, spent in results if spent <= 0]
    lane = min(_DODGE * len(free) + 16, 100) if free else 0
    across, x_ticks = _log_axis(min(paid), max(paid), PLOT_LEFT + lane + 20, PLOT_RIGHT - 12)
    chance = (summary["protocol"].get("chance") or {}).get(metric)
    up, y_ticks = _linear_axis(max(chance or 0, *(found["high"] for _, _, found, _ in results)), bottom)
    points = []
    for number, label, found, spent in results:
        x = across(spent) if spent > 0 else PLOT_LEFT + lane * (free.index(number) + 1) / (len(free) + 1)
        mean, low, high = (format_score(summary, found[part]) for part in ("mean", "low", "high"))
        description = (
            f"{label}: {metric_label(metric)} {mean} [{low}, {high}], {format_amount(spent)} {COST_LABELS[cost]}"
        )
        points.append(Point(number, _short(label), description, x, *(up(found[p]) for p in ("mean", "low", "high"))))
    _place_names(points, bottom)
    x_ticks = [(PLOT_LEFT + lane / 2, "0"), *x_ticks] if free else x_ticks
    edge = PLOT_LEFT + lane if free else None
    width = PLOT_RIGHT + 20 + 7 * max(8, *(len(point.name) for point in points))
    chance_y = up(chance) if chance else None
    return Plot(metric_label(metric), COST_LABELS[cost], width, bottom, points, x_ticks, y_ticks, edge, chance_y)


Axis = tuple[Callable[[float], float], list[tuple[float, str]]]


def _log_axis(least: float, most: float, left: float, right: float) -> Axis:
    first = math.floor(math.log10(least))
    last = max(math.ceil(math.log10(most)), first + 1)

    def across(value: float) -> float:
        return left + (right - left) * (math.log10(value) - first) / (last - first)

    values = [10.0**power for power in range(first, last + 1)]
    if len(values) == 2:
        values.insert(1, 3 * values[0])
    room = 7 * max(len(format_amount(value)) for value in values) + 8
    every = math.ceil(room * (len(values) - 1) / (right - left))
    return across, [(across(value), format_amount(value)) for value in values[::every]]


def _linear_axis(most: float, bottom: float) -> Axis:
    most = most or 1.0
    unit = 10.0 ** math.floor(math.log10(most / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if most / (unit * times) <= 5.000001)
    steps = math.ceil(most / step - 1e-9)

    def up(value: float) -> float:
        return bottom - (bottom - PLOT_TOP) * value / (steps * step)

    return up, [(up(step * number), format_amount(step * number)) for number in range(steps + 1)]


def _place_names(points: Sequence[Point], bottom: float) -> None:
    """Names stand in a column, each as near its point's height as the others allow."""
    ordered = sorted(points, key=lambda point: point.y)
    floor: float = PLOT_TOP - _LINE
    for point in ordered:
        point.name_y = floor = max(point.y, floor + _LINE)
    ceiling = bottom + _LINE
    for point in reversed(ordered):
        point.name_y = ceiling = min(point.name_y, ceiling - _LINE)


def _short(label: str) -> str:
    """Labels of one method differ at their ends, so the middle goes."""
    return label if len(label) <= _LONGEST_NAME else f"{label[:7]}…{label[8 - _LONGEST_NAME :]}"
