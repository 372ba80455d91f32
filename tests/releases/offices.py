"""Databases of release 1.0, in the states that an office may be in when it upgrades. write_offices.py made them."""

import json
import lzma
import tempfile
from contextlib import closing
from pathlib import Path

from app.database import backup
from app.database.connection import Database
from app.database.opening import locate, migrate

FOLDER = Path(__file__).with_name("1.0-offices")
STATES = sorted(file.name.partition(".")[0] for file in FOLDER.glob("*.json.xz"))


def install(state, url):
    """Make the empty database that office's, still in the schema of 1.0. Returns what 1.0 recorded about it."""
    url, stored = locate(Path(), url), lzma.decompress((FOLDER / f"{state}.sqlite.xz").read_bytes())
    if url.get_backend_name() == "sqlite":
        Path(url.database).parent.mkdir(parents=True, exist_ok=True)
        Path(url.database).write_bytes(stored)
    else:
        with tempfile.TemporaryDirectory() as folder, closing(Database(url)) as database:
            (file := Path(folder, "office")).write_bytes(stored)
            with backup._opened(file, "ro", AssertionError) as source, database.migrating() as target:
                migrate(target, "0001")
                backup._copy(source, target, backup._names(source))
    return json.loads(lzma.decompress((FOLDER / f"{state}.json.xz").read_bytes()))
