"""A tuning's weights, as series of chunks: its state at some step, and in the end its encoder."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from app.database.tables import tuning_cases, tuning_chunks
from app.versions.naming import name_for
from app.versions.tunings import Tuning
from cl_engine import checkpoint


def saved_state(connection: Connection, tuning: Tuning) -> checkpoint.State:
    """Raises `CheckpointError` if it is damaged or gone."""
    saved = select(tuning_chunks.c.id).filter_by(tuning_id=tuning.id, step=tuning.saved_step)

    def chunks() -> Iterator[bytes]:
        for id in connection.scalars(saved.order_by(tuning_chunks.c.id)).all():
            yield connection.execute(select(tuning_chunks.c.data).filter_by(id=id)).scalar_one()

    return checkpoint.assemble(chunks())


def seen_by(connection: Connection, tuning: Tuning) -> list[str]:
    """The cases that it was tuned on, by the engine's names."""
    return list(map(name_for, connection.scalars(select(tuning_cases.c.case_id).filter_by(tuning_id=tuning.id))))
