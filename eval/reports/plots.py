"""The layout of every plot in the reports: its frame, axes and marks. plot.jinja draws them as SVG.

Positions are in SVG units, where y grows downwards. A plotting library would take longer to import than the whole
report takes to write.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..metrics.intervals import Estimate
from .format import format_amount

_CHARACTER_WIDTH = 7
_LINE_HEIGHT = 15
_MAX_NAME_LENGTH = 20
_Y_STEPS = 5
_X_STEPS = 8
_TOLERANCE = 1e-9
"""Keeps a rounding error from changing an axis."""


@dataclass(frozen=True)
class Series:
    """What a report plots of one method or arm."""

    label: str
    color: int
    """Its number in the report, which picks its colour."""
    tooltip: str
    estimates: Mapping[float, Estimate]
    """By x value."""
    is_headline: bool = False
    """Whether the report's finding is about it. Its curve is drawn over the others."""


@dataclass(frozen=True)
class Frame:
    """The edges of the area inside the axes."""

    right: float
    bottom: float
    left: float = 52
    top: float = 14


@dataclass
class Axis:
    """A scale from the values between `low` and `high` to the positions between `start` and `end`."""

    title: str
    low: float
    high: float
    start: float
    end: float
    is_log: bool = False
    ticks: list[tuple[float, str]] = field(default_factory=list)
    """Each one's position and text."""

    def position(self, value: float) -> float:
        """Return where a value lies. One beyond the axis lies at its end."""
        value = min(max(value, self.low), self.high)
        if self.is_log:
            share = math.log(value / self.low) / math.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return round(self.start + (self.end - self.start) * share, 1)


@dataclass(frozen=True)
class Point:
    """The position of an estimate: `y` is its mean's, and `low` and `high` its interval's."""

    x: float
    y: float
    low: float
    high: float


@dataclass
class Dot:
    """A series of one estimate, drawn with an error bar and with its name to the right of the frame."""

    series: Series
    point: Point
    name: str
    name_y: float = 0.0


@dataclass(frozen=True)
class Curve:
    """A series drawn as a line, in the band of its intervals."""

    series: Series
    points: list[Point]


@dataclass(frozen=True)
class Plot:
    """All that plot.jinja draws."""

    description: str
    """For screen readers."""
    width: float
    frame: Frame
    x_axis: Axis
    y_axis: Axis
    dots: Sequence[Dot] = ()
    curves: Sequence[Curve] = ()
    zero_lane_width: float = 0
    """A logarithmic axis has no 0, so the dots at 0 stand side by side in a lane at the left."""
    chance_y: float | None = None


def plot_dots(all_series: Sequence[Series], x_title: str, y_title: str, chance: float | None) -> Plot:
    """Lay out named dots, on a logarithmic x axis and a y axis that includes 0.

    Args:
        all_series: Each has one estimate, and at least one has it at an x above 0.
        x_title: What x measures.
        y_title: What the estimates measure.
        chance: If given, the value at which a dashed line is drawn.
    """
    values = [value for series in all_series for value in series.estimates.items()]
    frame = Frame(right=312, bottom=Frame.top + max(230, _LINE_HEIGHT * len(all_series)))
    lowest = min(0, *(estimate["low"] for _, estimate in values))
    highest = max(chance or 0, *(estimate["high"] for _, estimate in values))
    y_axis = _build_y_axis(y_title, lowest, highest or 1.0, frame)

    positive_xs = [x for x, _ in values if x > 0]
    zero_count = len(values) - len(positive_xs)
    lane_width = min(8 * zero_count + 16, 100) if zero_count else 0
    x_axis = _build_log_axis(x_title, positive_xs, frame.left + lane_width + 20, frame.right - 12)
    if zero_count:
        x_axis.ticks.insert(0, (frame.left + lane_width / 2, "0"))
    lane_positions = (frame.left + lane_width * number / (zero_count + 1) for number in range(1, zero_count + 1))

    dots = []
    for series, (x, estimate) in zip(all_series, values, strict=True):
        position = x_axis.position(x) if x > 0 else round(next(lane_positions), 1)
        dots.append(Dot(series, _place_estimate(position, estimate, y_axis), _shorten_name(series.label)))
    _spread_names(dots, frame)
    names_width = _CHARACTER_WIDTH * max(8, *(len(dot.name) for dot in dots))
    return Plot(
        description=f"{y_title} against {x_title}",
        width=frame.right + 20 + names_width,
        frame=frame,
        x_axis=x_axis,
        y_axis=y_axis,
        dots=dots,
        zero_lane_width=lane_width,
        chance_y=y_axis.position(chance) if chance else None,
    )


def plot_curves(all_series: Sequence[Series], x_title: str, y_title: str, last_x: int) -> Plot:
    """Lay out curves over x = 1 to `last_x`. There must be at least one estimate.

    The y axis holds every interval. It has no title: the page puts `y_title` above the plot.
    """
    frame = Frame(right=376, bottom=204)
    estimates = [estimate for series in all_series for estimate in series.estimates.values()]
    lowest = min(estimate["low"] for estimate in estimates)
    highest = max(estimate["high"] for estimate in estimates)
    y_axis = _build_y_axis("", *_pad_range(lowest, highest), frame)

    x_axis = Axis(x_title, 1, max(last_x, 2), frame.left, frame.right)
    step = max(int(_round_step(last_x / _X_STEPS)), 1)
    x_axis.ticks = [(x_axis.position(x), str(x)) for x in sorted({1, *range(step, last_x + 1, step)})]

    curves = []
    for series in sorted(all_series, key=lambda series: series.is_headline):
        points = [_place_estimate(x_axis.position(x), estimate, y_axis) for x, estimate in series.estimates.items()]
        curves.append(Curve(series, points))
    return Plot(f"{y_title} by {x_title}", frame.right + 12, frame, x_axis, y_axis, curves=curves)


def _pad_range(lowest: float, highest: float) -> tuple[float, float]:
    """Widen a range a little, but not past the usual bounds of a measure: -1, 0 and 1."""
    spread = highest - lowest
    margin = spread * 0.03 if spread > _TOLERANCE else 0.05
    low = max(lowest - margin, 0 if lowest >= 0 else -1)
    high = highest + margin
    if highest <= 1 and low < 1:
        high = min(high, 1.0)
    return low, high


def _round_step(min_step: float) -> float:
    """Round up to 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(min_step))
    steps = (power * factor for factor in (1, 2, 5, 10))
    return next(step for step in steps if step >= min_step * (1 - _TOLERANCE))


def _build_y_axis(title: str, low: float, high: float, frame: Frame) -> Axis:
    """Return a linear axis that reaches from a round value at or below `low` to one at or above `high`."""
    step = _round_step((high - low) / _Y_STEPS)
    first = math.floor(low / step + _TOLERANCE)
    last = math.ceil(high / step - _TOLERANCE)
    values = [step * number for number in range(first, last + 1)]
    decimals = max(0, -math.floor(math.log10(step)))
    axis = Axis(title, values[0], values[-1], frame.bottom, frame.top)
    axis.ticks = [(axis.position(value), f"{value:,.{decimals}f}") for value in values]
    return axis


def _build_log_axis(title: str, xs: Sequence[float], start: float, end: float) -> Axis:
    """Return an axis between powers of ten that holds the values, with as many ticks as have room."""
    first = math.floor(math.log10(min(xs)))
    last = max(math.ceil(math.log10(max(xs))), first + 1)
    values = [10.0**power for power in range(first, last + 1)]
    axis = Axis(f"{title} (log scale)", values[0], values[-1], start, end, is_log=True)
    if len(values) == 2:
        values.insert(1, 3 * values[0])
    tick_width = _CHARACTER_WIDTH * max(len(format_amount(value)) for value in values) + 8
    stride = math.ceil(tick_width * (len(values) - 1) / (end - start))
    axis.ticks = [(axis.position(value), format_amount(value)) for value in values[::stride]]
    return axis


def _place_estimate(x: float, estimate: Estimate, y_axis: Axis) -> Point:
    return Point(x, *(y_axis.position(estimate[part]) for part in ("mean", "low", "high")))


def _spread_names(dots: Iterable[Dot], frame: Frame) -> None:
    """Set the names in a column, each as near its dot's height as the others allow."""
    from_top = sorted(dots, key=lambda dot: dot.point.y)
    min_y = frame.top
    for dot in from_top:
        dot.name_y = max(dot.point.y, min_y)
        min_y = dot.name_y + _LINE_HEIGHT
    max_y = frame.bottom
    for dot in reversed(from_top):
        dot.name_y = min(dot.name_y, max_y)
        max_y = dot.name_y - _LINE_HEIGHT


def _shorten_name(label: str) -> str:
    """Cut a long label's middle out, since the labels of one method differ at their ends."""
    if len(label) <= _MAX_NAME_LENGTH:
        return label
    head = label[:7]
    tail_length = _MAX_NAME_LENGTH - len(head) - 1
    return f"{head}…{label[-tail_length:]}"
