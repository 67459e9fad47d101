"""The geometry of the plots. The template turns it into SVG."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from scheduler.analysis.simulation.result import Comparison, Timeline
from scheduler.analysis.simulation.summary import waits_of
from scheduler.cli.simulate_wording import resources_in_use
from scheduler.model.amounts import noun


class Frame(NamedTuple):
    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int


FRAME = Frame(width=520, height=220, left=52, right=500, top=10, bottom=192)

_TICKS = 4  # intervals, about
_TIME_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60), ("s", 1))
_WAITS = {
    "none": 0,
    "≤1 min": 60,
    "≤10 min": 600,
    "≤1 h": 3_600,
    "≤6 h": 21_600,
    "≤1 d": 86_400,
    "longer": 1e300,
    "never": math.inf,
}


class Tick(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    variant: int
    x: float
    y: float
    width: float
    pods: int


@dataclass
class Plot:
    title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    paths: list[str] = field(default_factory=list)  # one for each variant
    bars: list[Bar] = field(default_factory=list)


def plots_of(comparison: Comparison) -> list[Plot]:
    timelines = [each.result.timeline for each in comparison.variants]
    plots = [
        _lines(
            f"Share of {noun(resource)} requested",
            timelines,
            [[100 * share for share in each.shares[resource]] for each in timelines],
            "%",
        )
        for resource in resources_in_use(comparison)
    ]
    plots.append(_lines("Pending pods", timelines, [each.pending for each in timelines]))
    return [*plots, _waits([waits_of(each.result.placements) for each in comparison.variants])]


def _lines(
    title: str, timelines: list[Timeline], series: Sequence[Sequence[float]], suffix: str = ""
) -> Plot:
    longest = max(each.end for each in timelines)
    top, y_ticks = _y_axis(max(map(max, series)), suffix)
    plot = Plot(title, _x_axis(longest, timelines[0].is_timed), y_ticks)
    for timeline, values in zip(timelines, series, strict=True):
        width = timeline.end / longest / len(values)
        steps = (f"V{_y(value / top)}H{_x(width * at)}" for at, value in enumerate(values, 1))
        plot.paths.append(f"M{_x(0)} {_y(values[0] / top)}{''.join(steps)}")
    return plot


def _waits(waits: list[list[float]]) -> Plot:
    reached = [[0, *(bisect_right(each, bound) for bound in _WAITS.values())] for each in waits]
    counts = [[upto - below for below, upto in pairwise(each)] for each in reached]
    top, y_ticks = _y_axis(max(map(max, counts)), "")
    slot = 1 / len(_WAITS)
    x_ticks = [Tick(_x(slot * (at + 0.5)), label) for at, label in enumerate(_WAITS)]
    plot, width = Plot("Pods, by how long they waited", x_ticks, y_ticks), 0.8 * slot / len(waits)
    for variant, by_bin in enumerate(counts):
        for at, count in enumerate(by_bin):
            if count:  # at least a sliver, or one pod among thousands would not show
                x, y = _x(slot * (at + 0.1) + width * variant), _y(max(count / top, 0.01))
                plot.bars.append(Bar(variant, x, y, round(_x(width) - _x(0) - 1, 1), count))
    return plot


def _y_axis(most: float, suffix: str) -> tuple[float, list[Tick]]:
    step = _step(most)
    count = max(1, math.ceil(most / step))
    return step * count, [Tick(_y(n / count), f"{n * step:,}{suffix}") for n in range(count + 1)]


def _x_axis(end: float, is_timed: bool) -> list[Tick]:
    unit, length = next((each for each in _TIME_UNITS if end >= 3 * each[1]), _TIME_UNITS[-1])
    unit, length = (f" {unit}", length) if is_timed else ("", 1)
    step = _step(end / length)
    marks = range(0, int(end / length) + 1, step)
    return [Tick(_x(mark * length / end), f"{mark:,}{unit}") for mark in marks]


def _step(span: float) -> int:
    """A round one, of at least 1."""
    rough = max(span / (_TICKS + 1), 1)
    power: int = 10 ** math.floor(math.log10(rough))
    return next(each * power for each in (1, 2, 5, 10) if each * power >= rough)


def _x(share: float) -> float:
    return round(FRAME.left + share * (FRAME.right - FRAME.left), 1)


def _y(share: float) -> float:
    return round(FRAME.bottom - share * (FRAME.bottom - FRAME.top), 1)
