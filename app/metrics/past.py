"""Reading the stored evaluation, and keeping periods' scores after retention has erased their cases."""

from collections.abc import Set

from sqlalchemy import Connection, select

from app.database.batches import insert_new
from app.database.connection import read_state
from app.database.tables import evaluations, past_scores
from app.errors import Conflict
from app.metrics.figures import Figures, PeriodFigures


def stored_figures(connection: Connection) -> tuple[int, Figures]:
    """The version that was last evaluated, or 0, and its figures."""
    row = connection.execute(select(evaluations)).first()
    return (row.version, Figures.model_validate(row.figures)) if row else (0, Figures())


def keep_scores(connection: Connection, periods: Set[str]) -> None:
    """A period that is erased in parts keeps the scores that it had while it was whole."""
    evaluated, figures = stored_figures(connection)
    if periods and not evaluated and read_state(connection).latest_version:
        raise Conflict("The model is being evaluated, and the periods' scores would be lost. Try again shortly.")
    rows = [{"period": each.period, "figures": each.model_dump()} for each in figures.periods if each.period in periods]
    insert_new(connection, past_scores, rows)


def historical_periods(connection: Connection) -> list[PeriodFigures]:
    stored = connection.scalars(select(past_scores.c.figures).order_by(past_scores.c.id))
    return [PeriodFigures.model_validate(figures) for figures in stored]
