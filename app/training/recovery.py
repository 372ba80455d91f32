"""Picking training up from the database, after a start, a failure or a change of trainer."""

import logging
from collections.abc import Sequence

from sqlalchemy import select

from app.database.connection import Database
from app.database.lease import Lease
from app.database.tables import evaluations, learning, now, serving, versions
from app.labels.rebuilds import request_rebuild
from app.training.run import Run
from app.versions.progress import Progress
from app.versions.settings import LEARNER, Local
from app.versions.status import read_pointer
from app.versions.store import drop_versions, read_version
from app.versions.vectors import case_examples
from app.wording.audiences import COMMAND
from app.wording.message import Message
from app.wording.stored import to_text
from cl_engine import Example
from cl_engine.assembly import make_featurizer
from cl_engine.classifier import Classifier
from cl_engine.errors import CheckpointError
from cl_engine.training import Training

logger = logging.getLogger(__name__)


def resume(database: Database, lease: Lease, local: Local) -> Run | None:
    """The latest version, ready to learn on. None if it was damaged: it is then gone, and the caller tries again."""
    with database.reading() as connection:
        current = read_pointer(connection)
        settings = LEARNER.read(connection).changed(local)
        if current.latest_version == 0:
            return Run(database, lease, Training(Classifier(settings)), Progress(), 0)
        data, progress = read_version(connection, current.latest_version)

    def lookup(ids: Sequence[str]) -> list[Example]:
        return case_examples(database, make_featurizer(settings), [int(id) for id in ids])

    try:
        return Run(database, lease, Training.from_bytes(data, local, lookup), progress, current.latest_version)
    except CheckpointError:
        _fall_back(database, lease, current.latest_version)
        return None


def _fall_back(database: Database, lease: Lease, damaged: int) -> None:
    with database.writing() as connection:
        lease.check(connection)
        current = read_pointer(connection)
        if current.latest_version != damaged:
            return
        drop_versions(connection, versions.c.version >= damaged)
        connection.execute(evaluations.delete())
        earlier = connection.scalar(select(versions.c.version).order_by(versions.c.version.desc())) or 0
        if earlier < current.rebuilt_version:  # The log leads on from a rebuild's last version only.
            request_rebuild(connection, "a checkpoint was damaged")
        notice = Message(
            "fell_back",
            "{at}: the checkpoint of version {damaged} was damaged. "
            "Fell back to version {earlier} and relearned from the log.",
            at=now(),
            damaged=str(damaged),
            earlier=str(earlier),
        )
        connection.execute(serving.update().values(latest_version=earlier))
        connection.execute(learning.update().values(notice=to_text([notice])))
    logger.warning(COMMAND.word(notice))
