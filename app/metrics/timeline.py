"""Putting the evaluated periods and those that retention has reached together, each once and in order."""

import heapq
import re
from collections.abc import Sequence
from typing import NamedTuple

from app.database.tables import now
from app.labels.rules import calendar_periods
from app.metrics.figures import Figures, PeriodFigures

_CALENDAR_NAME = re.compile(r"\d{4}(-[WQ]?\d\d?){0,2}")  # These sort by date.


class Timeline(NamedTuple):
    periods: list[PeriodFigures]
    matrix: list[list[float | None]]
    historical: list[PeriodFigures]
    order: list[str]  # The names from both lists.


def timeline(figures: Figures, kept: Sequence[PeriodFigures]) -> Timeline:
    """A period that retention has reached is historical, unless it is still running."""
    running = {*calendar_periods(now()).values()} & {each.period for each in figures.periods}
    whole = {each.period: each for each in kept}
    historical = sorted((each for each in kept if each.period not in running), key=lambda each: _date(each.period, ""))
    places = [place for place, each in enumerate(figures.periods) if each.period in running or each.period not in whole]
    periods = [whole.get(figures.periods[place].period, figures.periods[place]) for place in places]
    # Of periods with other names, all that is known is that the historical ones are the older.
    dated = heapq.merge(
        ((_date(each.period, ""), each.period) for each in historical),
        ((_date(each.period, "9999"), each.period) for each in periods),
        key=lambda each: each[0],
    )
    return Timeline(periods, _matrix(figures.matrix, places), historical, [name for _, name in dated])


def _date(period: str, otherwise: str) -> str:
    return period if _CALENDAR_NAME.fullmatch(period) else otherwise


def _matrix(matrix: Sequence[Sequence[float | None]], places: Sequence[int]) -> list[list[float | None]]:
    """Only the rows and columns of these periods. The last row remains the latest version's."""
    trained = [place for place in places if place < len(matrix)]
    return [
        [matrix[-1 if row == trained[-1] else row][column] for column in trained[: count + 1]]
        for count, row in enumerate(trained)
    ]
