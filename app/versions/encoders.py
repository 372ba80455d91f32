"""A tuning's weights, as series of chunks: its state at some step, and in the end its encoder."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from app.database.tables import lineages, tuning_cases, tuning_chunks, versions
from app.versions.checkpoints import release_weights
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


def release_versions(connection: Connection, tuning_id: int) -> None:
    """Delete the weights of the versions that need its encoder."""
    release_weights(connection, versions.c.lineage_id.in_(select(lineages.c.id).filter_by(tuning_id=tuning_id)))
