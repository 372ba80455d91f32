"""Old period ends give up their weights, since the figures need only their answers."""

import numpy as np
from sqlalchemy import select

from app.database.connection import Database
from app.database.lease import Lease
from app.database.tables import cases, period_ends
from app.settings import TrainerRules
from app.versions.answers import Answers
from app.versions.pruning import prune


def release_old_ends(database: Database, lease: Lease, answers: Answers, lineage_id: int, rules: TrainerRules) -> None:
    """Before a version loses its weights, its answers to the held-out cases up to its period are stored."""
    if rules.keep_period_ends == "all":
        return
    own = period_ends.c.lineage_id == lineage_id
    with database.reading() as connection:
        ends = connection.execute(select(period_ends).where(own).order_by(period_ends.c.place)).all()
    for end in ends[: max(0, len(ends) - rules.keep_period_ends)]:
        if end.keeps_weights:
            so_far = select(period_ends.c.period).where(own, period_ends.c.place <= end.place)
            held_out = select(cases.c.id).where(cases.c.status == "labelled", cases.c.split == "test")
            with database.reading() as connection:
                case_ids = np.fromiter(connection.scalars(held_out.where(cases.c.period.in_(so_far))), np.int64)
            answers.of(end.version, case_ids)
            answers.keep_only(())
            with database.writing() as connection:
                lease.check(connection)
                releasing = period_ends.update().where(own, period_ends.c.place == end.place)
                connection.execute(releasing.values(keeps_weights=False))
                prune(connection, rules.keep_versions)
