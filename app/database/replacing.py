"""Writing a file that holds something of the database, so that only its owner can read it and nobody finds half."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.database.connection import Database
from app.errors import CommandError


@contextmanager
def replacing(file: Path, database: Database) -> Iterator[Path]:
    """Yields a new file, which takes the place of `file` and is on disk if the block succeeds."""
    if database.is_sqlite and file.exists() and file.samefile(database.engine.url.database or ""):
        raise CommandError("backup_is_database", "{file} is the database itself. Name another file.", file=file)
    if not file.parent.is_dir():
        raise CommandError(
            "no_backup_folder", "There is no folder {folder}. Make it first, or name another file.", folder=file.parent
        )
    descriptor, name = tempfile.mkstemp(prefix=f"{file.name}.unfinished-", dir=file.parent)
    os.close(descriptor)
    unfinished = Path(name)
    try:
        yield unfinished
        _sync(unfinished, os.O_RDWR)
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)
    with suppress(PermissionError):  # Windows lets nobody open a folder.
        _sync(file.parent, os.O_RDONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
