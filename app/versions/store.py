"""Published versions: storing, finding, pruning, and choosing the one to serve."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, select

from app.access import audit
from app.access.roles import Caller
from app.database.tables import checkpoints, evaluations, serving, versions
from app.errors import NotFound
from app.versions.progress import Progress
from app.versions.settings import Local
from app.versions.status import read_pointer
from app.wording.message import translatable
from cl_engine import checkpoint
from cl_engine.classifier import Classifier


class Version(BaseModel):
    version: int
    created_at: datetime
    preset: str | None
    updates: int
    last_event: int
    ends_periods: list[str] = Field(description="The periods at whose end it stands.")
    serving: bool


# A rebuild stores its period ends as it goes. They count only once it has moved `latest_version` past them.
PUBLISHED = versions.c.version <= select(serving.c.latest_version).scalar_subquery()


def published(connection: Connection) -> list[int]:
    """The versions that are kept, newest first."""
    return list(connection.scalars(select(versions.c.version).where(PUBLISHED).order_by(versions.c.version.desc())))


def list_versions(connection: Connection) -> list[Version]:
    served, latest = read_pointer(connection).served, Progress.latest(connection)
    # Picked out by the database, since each version's progress counts its buffer by class and period.
    described = select(
        *versions.c["version", "created_at", "last_event"],
        versions.c.progress["preset"].as_string().label("preset"),
        versions.c.progress["updates"].as_integer().label("updates"),
    )
    return [
        Version(
            version=row.version,
            created_at=row.created_at,
            preset=row.preset,
            updates=row.updates,
            last_event=row.last_event,
            ends_periods=[
                name for name, end in zip(latest.periods, latest.period_ends, strict=False) if end == row.version
            ],
            serving=row.version == served,
        )
        for row in connection.execute(described.where(PUBLISHED).order_by(versions.c.version.desc()))
    ]


def read_version(connection: Connection, version: int) -> tuple[bytes, Progress]:
    query = select(checkpoints.c.data, versions.c.progress).join(versions).where(versions.c.version == version)
    if (row := connection.execute(query).first()) is None:
        raise _gone(version)
    return row.data, Progress.model_validate(row.progress)


def load_classifier(connection: Connection, version: int, local: Local) -> Classifier:
    return Classifier.from_state(checkpoint.unpack(read_version(connection, version)[0]), local)


def drop_versions(connection: Connection, condition: ColumnElement[bool]) -> None:
    """Delete versions with their checkpoints and predictions. A rollback to one of them ends."""
    connection.execute(
        checkpoints.delete().where(checkpoints.c.id.in_(select(versions.c.checkpoint_id).where(condition)))
    )
    connection.execute(
        serving.update().where(serving.c.pinned_version.not_in(select(versions.c.version))).values(pinned_version=None)
    )


def prune(connection: Connection, progress: Progress, recent: int) -> None:
    """Keep the recent versions, each period's last, the one being served, and the recent best."""
    baseline = connection.scalar(select(evaluations.c.baseline_version))
    others = [version for version in published(connection) if version not in progress.period_ends]
    keep = {*others[:recent], read_pointer(connection).pinned_version, baseline}
    drop_versions(connection, versions.c.version.in_([version for version in others if version not in keep]))


def roll_back(connection: Connection, caller: Caller, version: int) -> None:
    if version not in published(connection):
        raise _gone(version)
    if read_pointer(connection).pinned_version != version:
        connection.execute(serving.update().values(pinned_version=version))
        audit.record(connection, caller.name, translatable("rolled back"), version)


def resume_serving(connection: Connection, caller: Caller) -> None:
    if read_pointer(connection).pinned_version is not None:
        connection.execute(serving.update().values(pinned_version=None))
        audit.record(connection, caller.name, translatable("ended the rollback"))


def _gone(version: int) -> NotFound:
    return NotFound(
        "unknown_version",
        "Version {version} is not among those that are kept.",
        hint="GET /models lists them.",
        version=str(version),
    )
