"""The geometry of the report's line charts. The template turns it into SVG, and escapes every name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cl_engine.evaluation.scores import Score

WIDTH, HEIGHT = 520, 270
LEFT, RIGHT, TOP, BOTTOM = 46, 484, 10, 222  # The plot's edges.
_MOST_TICKS = 6


class Series(NamedTuple):
    name: str
    style: str  # A CSS class.
    values: Sequence[Score]
    spread: Sequence[Score] = ()
    at: Sequence[int] = ()  # The place of each value, unless there is one for every place.


class Point(NamedTuple):
    x: float
    y: float
    place: str
    value: float


class Line(NamedTuple):
    name: str
    style: str
    points: list[Point]
    band: list[tuple[float, float]]  # The outline of one standard deviation either way.


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    axis: str
    lines: list[Line]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, float]]


def line_chart(title: str, caption: str, axis: str, places: Sequence[str], series: Sequence[Series]) -> Chart | None:
    """A line for each series over the evenly spaced `places`. None if no line has two points."""
    known = [_known(each) for each in series]
    if max(map(len, known), default=0) < 2:
        return None
    floor = 0 if all(value >= 0 for points in known for _, value, _ in points) else -1

    def band(points: list[tuple[int, float, float]]) -> list[tuple[int, float]]:
        edges = ((place, value + way * spread) for way in (1, -1) for place, value, spread in points[::way])
        return [(place, min(1, max(floor, edge))) for place, edge in edges]

    ticks = _ticks([edge for points in known for _, edge in band(points)])

    def x(place: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * place / (len(places) - 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    lines = [
        Line(
            each.name,
            each.style,
            [Point(x(place), y(value), places[place], value) for place, value, _ in points],
            [(x(place), y(edge)) for place, edge in band(points)],
        )
        for each, points in zip(series, known, strict=True)
        if points
    ]
    room = max(_MOST_TICKS, 50 // max(1, *map(len, places)))
    steps = (digit * 10**power for power in range(10) for digit in (1, 2, 3, 4, 5))
    shown = range(0, len(places), next(step for step in steps if step * room >= len(places)))
    return Chart(title, caption, axis, lines, [(x(at), places[at]) for at in shown], [(y(at), at) for at in ticks])


def _known(series: Series) -> list[tuple[int, float, float]]:
    spreads = series.spread or [None] * len(series.values)
    points = zip(series.at or range(len(spreads)), series.values, spreads, strict=True)
    return [(place, value, spread or 0) for place, value, spread in points if value is not None]


def _ticks(values: Sequence[float]) -> list[float]:
    """At least two round numbers that enclose the values.

    >>> _ticks([0.33, 0.61])
    [0.3, 0.4, 0.5, 0.6, 0.7]
    """
    step = next((step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if max(values) - min(values) <= 5 * step), 0.5)
    low, high = math.floor(round(min(values) / step, 6)), math.ceil(round(max(values) / step, 6))
    return [round(number * step, 2) for number in range(min(low, high - 1), high + 1)]
