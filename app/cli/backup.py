from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from app.cli.options import Store, progress_bar, with_store
from app.errors import Unavailable
from app.wording.message import translatable


@with_store
def backup(file: Annotated[Path, Argument(dir_okay=False, help="Replaced if it exists.")], store: Store) -> None:
    """Write everything into one file, also while the service runs."""
    from app.access import audit
    from app.access.roles import COMMAND_LINE
    from app.database.backup import back_up

    # A backup is what one takes before an upgrade, so it must not be the command that migrates.
    database = store.open(create=False, upgrade=False)
    with progress_bar("Backing up", None):
        back_up(database, file)
    with suppress(Unavailable), database.writing() as connection:  # The backup stands even if the disk is full.
        audit.record(connection, COMMAND_LINE.name, translatable("made a backup"))
    print(f"Wrote {file} ({file.stat().st_size / 1e6:,.1f} MB). It holds the reported texts, so keep it safe.")


@with_store
def restore(file: Annotated[Path, Argument(exists=True, dir_okay=False, help="A backup.")], store: Store) -> None:
    """Fill a new data folder or an empty PostgreSQL database from a backup."""
    from app.access import audit
    from app.access.roles import COMMAND_LINE
    from app.database import backup

    database = store.open()
    with progress_bar("Restoring", None):
        backup.restore(file, database)
    with database.writing() as connection:
        audit.record(connection, COMMAND_LINE.name, translatable("restored a backup"))
    print(
        f"Restored {file}. Repeat any erasures and key revocations that came after it, and enable any webhooks again."
    )
