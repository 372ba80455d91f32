"""Matching the class names in another tool's configuration with those that a version answers with."""

from collections.abc import Collection

from starlette.concurrency import run_in_threadpool

from app.database.connection import Database
from app.labels.classes import Classes
from app.serving.snapshot import Snapshot
from app.text import fold


async def learned_names(database: Database, snapshot: Snapshot, names: Collection[str]) -> dict[str, str]:
    """The snapshot's label for each name that means a class it has learned.

    Only a name that is none of its labels needs the database, which knows the former names.
    """
    labels = {fold(label): label for label in snapshot.labels}
    if labels and any(fold(name) not in labels for name in names):
        labels |= await run_in_threadpool(_all_spellings, database, snapshot)
    return {name: labels[fold(name)] for name in names if fold(name) in labels}


def _all_spellings(database: Database, snapshot: Snapshot) -> dict[str, str]:
    with database.reading() as connection:
        classes = Classes(connection)
    learned = {
        classes.current[int(class_id)]: snapshot.labels[column]
        for class_id, column in zip(snapshot.classifier.classes, snapshot.columns, strict=True)
    }
    return {spelling: learned[class_id] for spelling, class_id in classes.spellings.items() if class_id in learned}
