"""Going on after the latest version's weights were found damaged."""

import logging

from sqlalchemy import Connection, select

from app.database.tables import evaluations, now, period_ends, prequential, versions
from app.labels.rebuilds import Reason, request_rebuild
from app.versions.checkpoints import HAS_WEIGHTS
from app.versions.learning import read_learning, write_notice
from app.versions.lineages import Lineage, change_lineage
from app.versions.pruning import delete_versions
from app.versions.published import read_pointer
from app.wording.audiences import COMMAND
from app.wording.message import Message

logger = logging.getLogger(__name__)


def recover(connection: Connection, active: Lineage) -> None:
    """Go back to the newest version that is whole, and learn on from there.

    It takes a rebuild instead if that version is from the middle of one, or if a pause allows no learning.
    """
    whole = select(versions.c.version, versions.c.place).where(versions.c.lineage_id == active.id, HAS_WEIGHTS)
    earlier, place = connection.execute(whole.order_by(versions.c.version.desc())).first() or (0, 0)
    if earlier < (active.caught_up_version or 0) or read_learning(connection).paused:
        request_rebuild(connection, Reason.DAMAGE)
        notice = Message(
            "rebuilt_after_damage",
            "{at}: the checkpoint of version {damaged} was damaged. Rebuilt the model from the log.",
            at=now(),
            damaged=str(active.head_version),
        )
    else:
        _go_back(connection, active, earlier, place)
        notice = Message(
            "fell_back",
            "{at}: the checkpoint of version {damaged} was damaged. "
            "Fell back to version {earlier} and relearned from the log.",
            at=now(),
            damaged=str(active.head_version),
            earlier=str(earlier),
        )
    write_notice(connection, notice)
    logger.warning(COMMAND.word(notice))


def _go_back(connection: Connection, active: Lineage, version: int, place: int) -> None:
    """A later version that is rolled back to keeps its row, which says what has to be relearned in its place."""
    change_lineage(connection, active, head_version=version)
    for table, later in (period_ends, period_ends.c.version >= version), (prequential, prequential.c.place >= place):
        connection.execute(table.delete().where(table.c.lineage_id == active.id, later))
    unpinned = versions.c.version != (read_pointer(connection).pinned_version or 0)
    delete_versions(connection, (versions.c.lineage_id == active.id) & (versions.c.version > version) & unpinned)
    connection.execute(evaluations.delete())
