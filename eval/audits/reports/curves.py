"""Where each mark goes in a plot of one measure by round. The page's template draws them as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 46, 370, 10, 200


@dataclass(frozen=True)
class Line:
    color: int
    label: str
    points: str
    band: str


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, str]]


def build_chart(series: Mapping[str, Sequence[Mapping[str, Any]]], name: str) -> Chart | None:
    """`series` has the rounds of each line. None if the measure is nowhere defined."""
    each = {
        label: {at: own[name] for at, own in enumerate(rounds, 1) if name in own} for label, rounds in series.items()
    }
    if not (means := [found["mean"] for own in each.values() for found in own.values()]):
        return None
    last, margin = max(map(len, series.values())), (max(means) - min(means)) * 0.15 or 0.05
    least, most = max(min(means) - margin, 0 if min(means) >= 0 else -1), max(means) + margin
    most = min(most, 1.0) if max(means) <= 1 and least < 1 else most
    step = _round_step((most - least) / 5)
    ticks = [step * at for at in range(math.floor(least / step), math.ceil(most / step) + 1)]

    def across(number: int) -> float:
        return round(PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (number - 1) / max(last - 1, 1), 1)

    def up(value: float) -> float:
        share = (value - ticks[0]) / (ticks[-1] - ticks[0])
        return round(PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * min(max(share, 0), 1), 1)

    def points(own: dict[int, Any], part: str) -> list[str]:
        return [f"{across(number)},{up(found[part])}" for number, found in own.items()]

    lines = [
        Line(at % 10, label, " ".join(points(own, "mean")), " ".join(points(own, "high") + points(own, "low")[::-1]))
        for at, (label, own) in enumerate(each.items())
    ]
    every = max(int(_round_step(last / 8)), 1)
    numbers = sorted({1, *range(every, last + 1, every)})
    return Chart(lines, [(across(own), own) for own in numbers], [(up(own), f"{own:zg}") for own in ticks])


def _round_step(least: float) -> float:
    power = 10 ** math.floor(math.log10(least))
    return next(power * times for times in (1, 2, 5, 10) if power * times >= least)
